/* Finding a request's route. */
#ifndef SERVER_HTTP_ROUTER_H
#define SERVER_HTTP_ROUTER_H

#include "server/http/request.h"

/*
 * Sets the request's route, parameters and app from the first route that fits. `tables` ends with
 * NULL, and `path` is still percent-encoded. Returns 0, or the status 404 or 405.
 */
unsigned router_find(const struct route *const tables[], const char *method, const char *path,
                     struct request *request);

/* Frees the parameters. */
void router_forget(struct request *request);

#endif
