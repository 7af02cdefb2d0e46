/* What the tests of hiccup-server's store on ClickHouse share. */
#ifndef TESTS_FLEET_STORES_H
#define TESTS_FLEET_STORES_H

#include "tests/support/server_events.h"

#define GAME "/api/v1/apps/game/"
#define COMMAND(...) RUN(HICCUP_SERVER, "--data", SERVER_DATA, __VA_ARGS__)
#define COMMAND_OK(...) RUN_OK(HICCUP_SERVER, "--data", SERVER_DATA, __VA_ARGS__)

/* From here on, the test's servers use two shards or chDB instead of SQLite. */
void use_clickhouse(bool on_chdb);
size_t shard_count(void);

/* The sum of the numbers that a query gives on each shard. */
int64_t sum_of_shards(const char *query);
/* Runs an ALTER TABLE on each shard, and waits until it has taken effect. */
void alter_shards(const char *statement);

/* A report that is its own session. */
const char *event_on(const char *id, int days_ago);

#endif
