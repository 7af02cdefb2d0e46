/*
 * The HTTP server. One thread runs libmicrohttpd and receives requests, and workers run their
 * handlers. Events, uploads and the rest each have workers of their own, so none delays another.
 */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "server/http/request.h"

/*
 * Each request starts as a copy of `shared`, and `routes` ends with NULL. It takes over the
 * listening socket. Returns NULL after logging why it cannot start.
 */
struct http *http_start(const struct request *shared, const struct route *const routes[],
                        int listen_fd);

/* Serves until `fd` is readable. */
void http_serve_until(struct http *http, int fd);

/* Answers the requests that have arrived, and closes all connections. */
void http_stop(struct http *http);

#endif
