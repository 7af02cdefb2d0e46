/* How much of the store one game may fill, so that its public key cannot stop other games. */
#ifndef SERVER_COLLECT_QUOTA_H
#define SERVER_COLLECT_QUOTA_H

#include "server/store/store.h"

/* Logs why, if it is. A store that cannot tell gives false. */
bool quota_is_used_up(struct store *store, const char *app);

#endif
