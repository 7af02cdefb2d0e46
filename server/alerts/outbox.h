/*
 * The alerts that were raised, as documents of the store. One waits in the outbox until its webhook
 * has taken it, and is then kept for good, so that it is not raised again.
 *
 * A record is {"alert": {…}, "attempts": 0}. watcher.c adds when it was tried, and "sent".
 */
#ifndef SERVER_ALERTS_OUTBOX_H
#define SERVER_ALERTS_OUTBOX_H

#include "server/store/store.h"

/* Of one game in 24 hours. A further one is raised later, if its reason still holds. */
#define MAX_ALERTS_PER_DAY 20

/* These two add records to an array. The first takes NULL for every game. */
int outbox_read_waiting(struct store *store, const char *app, cJSON *records);
int outbox_read_all(struct store *store, const char *app, cJSON *records);

/* Puts those of a game's alerts in the outbox that are news. Returns how many, or -errno. */
int outbox_raise(struct store *store, const char *app, const cJSON *alerts, int64_t now_ms);

/* Stores a changed record. One that has "sent" leaves the outbox. */
int outbox_update(struct store *store, const cJSON *record);

#endif
