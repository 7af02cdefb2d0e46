#include "server/http/router.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

void router_forget(struct request *request)
{
    for (size_t i = 0; i < ROUTE_MAX_PARAMETERS; i++) {
        free(request->parameters[i]);
        request->parameters[i] = NULL;
    }
}

/* Segments are decoded after the path is split, so that a game's name may hold a slash. */
static bool match(const char *pattern, const char *path, char **parameters)
{
    while (*pattern) {
        if (*pattern != '{' && *pattern != '*') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        bool rest = *pattern == '*';
        size_t length = rest ? strlen(path) : strcspn(path, "/");
        char *text = *parameters++ = xprintf("%.*s", (int)length, path);
        size_t decoded = MHD_http_unescape(text);
        if (decoded != strlen(text) || (!rest && !decoded))
            return false;
        path += length;
        pattern += rest ? 1 : strcspn(pattern, "}") + 1;
    }
    return !*path;
}

unsigned router_find(const struct route *const tables[], const char *method, const char *path,
                     struct request *request)
{
    unsigned status = MHD_HTTP_NOT_FOUND;
    if (!strcmp(method, "HEAD"))
        method = "GET";
    for (; *tables; tables++) {
        for (const struct route *route = *tables; route->path; route++) {
            /* A path that a route has for another method is not left to a later wildcard. */
            bool is_wildcard = strchr(route->path, '*');
            bool fits = match(route->path, path, request->parameters);
            if (fits && !strcmp(route->method, method) &&
                (!is_wildcard || status == MHD_HTTP_NOT_FOUND)) {
                request->route = route;
                request->app = request_parameter(request, "app");
                return 0;
            }
            if (fits && !is_wildcard)
                status = MHD_HTTP_METHOD_NOT_ALLOWED;
            router_forget(request);
        }
    }
    return status;
}

const char *request_parameter(const struct request *request, const char *name)
{
    size_t index = 0, length = strlen(name);
    for (const char *at = request->route->path; (at = strpbrk(at, "{*")); at++, index++)
        if (*at == '*' ? !strcmp(name, "*")
                       : !strncmp(at + 1, name, length) && at[length + 1] == '}')
            return request->parameters[index];
    return NULL;
}
