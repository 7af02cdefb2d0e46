/* The proxy and the CA certificates of a libcurl handle, chosen as docs/delivery.md describes. */
#ifndef COMMON_HTTP_PROXY_H
#define COMMON_HTTP_PROXY_H

#include <curl/curl.h>
#include <stdbool.h>

/* Whether the URL's host is `localhost` or a loopback address. */
bool http_is_loopback(const char *url);

/* `proxy` and `ca_file` may be "", which selects the system's. */
void http_set_proxy_and_trust(CURL *easy, const char *url, const char *proxy, const char *ca_file);

/* Where the CA certificates are. At most one is set; with neither, libcurl's defaults apply. */
struct trust {
    const char *file;
    const char *folder;
};

/*
 * `ca_file` is the config's, or "". The other two are libcurl's built-in paths, or NULL. They may
 * not exist, because a bundled libcurl was built for another distribution.
 */
struct trust trust_find(const char *ca_file, const char *built_in_file,
                        const char *built_in_folder);

#endif
