/* The proxy and the CA certificates of a libcurl handle, chosen as docs/delivery.md describes. */
#ifndef COMMON_HTTP_PROXY_H
#define COMMON_HTTP_PROXY_H

#include <curl/curl.h>

/* `proxy` and `ca_file` may be "", which selects the system's. */
void http_set_proxy_and_trust(CURL *easy, const char *url, const char *proxy, const char *ca_file);

#endif
