/* What the parts of `make fleet-bench` share. */
#ifndef TESTS_FLEET_BENCH_H
#define TESTS_FLEET_BENCH_H

#include "tests/support/server_events.h"

/* Seconds of wall time, and of CPU time. */
struct cost {
    double wall_s;
    double shards_s;
    double server_s;
};

/* With a `start` of all zero it gives the totals so far. */
struct cost cost_since(const struct server *server, struct cost start);
void print_cost(const char *label, struct cost cost, const char *remark);

/* Waits until the game's slices have every event, however long that takes. */
void catch_up(const struct server *server, const char *app);

/* The sum of a query's number over the shards. */
double sum_of_shards(const char *query);

void bench_ingest(const struct server *server);

#endif
