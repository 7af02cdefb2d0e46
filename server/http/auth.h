/* Finding the key in a request's headers, and logging in to the dashboard. */
#ifndef SERVER_HTTP_AUTH_H
#define SERVER_HTTP_AUTH_H

#include "server/http/request.h"

/*
 * POST /api/v1/login takes {"key": "…"} and sets the cookie, and DELETE clears it. They and GET
 * answer {"logged_in": true, "role": "read", "app": "NAME", "public_url": "…"}, without what does
 * not apply.
 */
extern const struct route login_routes[];

/* Returns false after answering, if the route is not for the request's key. Fills in `key`. */
bool auth_check(struct request *request, struct key *key);

/* The same for a key that the handler has found. `text` may be NULL. */
bool auth_check_key(struct request *request, const char *text, enum role role, struct key *key);

/* The key in a Bearer or Basic header, or NULL. The caller frees it. */
char *auth_key_in_header(const char *authorization);

#endif
