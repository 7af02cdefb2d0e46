#include "common/http/proxy.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#include "common/http/trust.h"

static bool is_loopback(const char *url)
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
    if (*proxy || is_loopback(url)) {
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
