/*
 * The store on the ClickHouse shards of the setting `shards`, which any number of servers may
 * share. docs/fleet.md explains it to operators, and config/fleet/server.sql lists the tables.
 *
 * ClickHouse has no transactions, so each step is safe to repeat instead. commit.c inserts every
 * event as it comes, copies too, and notes which sessions changed. rollup.c then makes those
 * sessions' slices again from scratch, with each event once. Screens add up the slices.
 */
#ifndef SERVER_STORE_CLICKHOUSE_CLICKHOUSE_H
#define SERVER_STORE_CLICKHOUSE_CLICKHOUSE_H

#include "server/store/store.h"

/* Returns NULL after logging why not. */
struct store *clickhouse_store_open(const struct settings *settings);

/* These return 0, or -errno after logging the cause. Each is safe to repeat. */

/* Makes the tables on every shard, or upgrades them. */
int clickhouse_store_set_up(const struct settings *settings);

/* Copies all of a SQLite store that no server is using. */
int clickhouse_store_move_in(struct store *store, struct store *sqlite, uint64_t *events);

/* Calls `take` with each event that `hiccup export` has stored, until it returns an error. */
int clickhouse_store_each_exported(struct store *store,
                                   int (*take)(void *context, const char *app, const char *json),
                                   void *context);

/* As add_batch(), for those events: it leaves hiccup.events as it is. */
int clickhouse_store_add_exported(struct store *store, struct batch *batch);

#endif
