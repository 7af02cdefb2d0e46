/*
 * Making slices from entries. Anyone can send events, and so make this work as large as they like.
 * Each game's work is therefore apart from the others', and is done in steps of a bounded size.
 */
#ifndef SERVER_STORE_CLICKHOUSE_ROLLUP_H
#define SERVER_STORE_CLICKHOUSE_ROLLUP_H

#include "server/store/clickhouse/private.h"

/*
 * Makes the slices of each session of the game that changed before the call. It leaves a shard as
 * it is if none of those changes is `max_lag` old. If that takes more than `request_timeout` it
 * fails the link, and the next call goes on from there.
 */
void rollup_for_screen(struct store *store, struct link *link, const char *app);

/* The same without a lag and without a time limit. */
void rollup_finish(struct store *store, struct link *link, const char *app);

/* Gives each game that is behind a turn. Returns 1 if more is left, 0, or -errno. */
int rollup_in_background(struct store *store);

/* Waits until the statements that are making the game's slices have ended, on every server. */
void rollup_await(struct link *link, const char *app);

void rollups_free(struct store *store);

#endif
