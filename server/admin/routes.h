/* The handlers that admin.c lists. */
#ifndef SERVER_ADMIN_ROUTES_H
#define SERVER_ADMIN_ROUTES_H

#include "server/admin/admin.h"

/* Returns false after answering that there is no such game, or that the store has failed. */
bool admin_require_game(struct request *request);

void get_public_settings(struct request *request);
void get_settings(struct request *request);
void put_settings(struct request *request);
void post_forget(struct request *request);

#endif
