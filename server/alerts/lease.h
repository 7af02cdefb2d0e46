/*
 * Chooses one of the servers that share a store to check for alerts and to post them. It needs no
 * compare-and-swap: a server writes its name, and acts only if the name is still there at its next
 * turn. If two act all the same, an alert is posted twice under one id.
 */
#ifndef SERVER_ALERTS_LEASE_H
#define SERVER_ALERTS_LEASE_H

#include "server/store/store.h"

/* Another server takes over this long after the holder has last renewed it. */
#define LEASE_MS (5 * INT64_C(60000))

/* Renews the lease and returns true if `name` has it. Otherwise applies for it, if it is free. */
bool lease_hold(struct store *store, const char *name, int64_t now_ms);

/* Frees it if `name` has it. */
void lease_release(struct store *store, const char *name);

#endif
