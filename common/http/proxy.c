#include "common/http/proxy.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/base.h"

/* Whether OpenSSL can find a certificate there by the hash of its subject. */
static bool is_hashed(const char *path)
{
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = fnmatch("????????.0", entry->d_name, 0) == 0 &&
                faccessat(dirfd(folder), entry->d_name, R_OK, 0) == 0;
    closedir(folder);
    return found;
}

struct trust trust_find(const char *ca_file, const char *built_in_file, const char *built_in_folder)
{
    const char *chosen = *ca_file ? ca_file : getenv("SSL_CERT_FILE");
    if (chosen && *chosen)
        return (struct trust){.file = chosen};

    /* Prefer a folder: OpenSSL loads from it on demand, but keeps a whole bundle in memory. */
    if (is_hashed(built_in_folder))
        return (struct trust){.folder = built_in_folder};

    const char *const bundles[] = {
        built_in_file,
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Arch, SteamOS, NixOS */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* older ones of those */
        "/etc/ssl/ca-bundle.pem",                            /* openSUSE */
        "/etc/ssl/cert.pem",                                 /* Alpine, Void */
    };
    for (size_t i = 0; i < COUNT_OF(bundles); i++)
        if (bundles[i] && access(bundles[i], R_OK) == 0)
            return (struct trust){.file = bundles[i]};
    return (struct trust){0};
}

bool http_is_loopback(const char *url)
{
    char *host = NULL;
    CURLU *parsed = curl_url();
    if (parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    curl_url_cleanup(parsed);

    struct in_addr address;
    bool loopback = host && (!strcasecmp(host, "localhost") || !strcmp(host, "[::1]") ||
                             (inet_pton(AF_INET, host, &address) == 1 &&
                              ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET));
    curl_free(host);
    return loopback;
}

void http_set_proxy_and_trust(CURL *easy, const char *url, const char *proxy, const char *ca_file)
{
    /* By default libcurl takes a proxy from the environment, even for a loopback address. */
    if (*proxy || http_is_loopback(url)) {
        curl_easy_setopt(easy, CURLOPT_PROXY, proxy);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    }

    const curl_version_info_data *library = curl_version_info(CURLVERSION_NOW);
    struct trust trust = trust_find(ca_file, library->cainfo, library->capath);
    if (!trust.file && !trust.folder)
        return;
    curl_easy_setopt(easy, CURLOPT_CAINFO, trust.file);
    curl_easy_setopt(easy, CURLOPT_CAPATH, trust.folder);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, trust.file);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, trust.folder);
}
