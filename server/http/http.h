/*
 * The HTTP server. One thread runs libmicrohttpd and receives requests, and workers run their
 * handlers. Events, uploads and the rest each have workers of their own, so none delays another.
 */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "server/http/request.h"

/* Takes over the listening socket. `routes` ends with NULL. Returns NULL after logging why. */
struct http *http_start(struct store *store, const struct route *const routes[], int listen_fd);

/* Serves until `fd` is readable. */
void http_serve_until(struct http *http, int fd);

/* Answers the requests that have arrived, and closes all connections. */
void http_stop(struct http *http);

#endif
