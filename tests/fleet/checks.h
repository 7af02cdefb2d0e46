/* What must hold on any version of ClickHouse. Each starts from empty tables. */
#ifndef TESTS_FLEET_CHECKS_H
#define TESTS_FLEET_CHECKS_H

#include "tests/support/clickhouse.h"

void export_store(const struct db_server *server, const char *state_dir);

/* Runs `hiccup compare --json` on the server and on the store, with those arguments. */
#define assert_same_answer(server, state_dir, ...) \
    assert_same_answer_to(server, state_dir, ARGV(__VA_ARGS__))
void assert_same_answer_to(const struct db_server *server, const char *state_dir,
                           const char *const arguments[]);

void check_awkward_events(const struct db_server *server);
void check_a_pooled_fleet(const struct db_server *server);

void check_changed_stutters(const struct db_server *server);

void check_decoding_in_sql(const struct db_server *server);
void check_ready_queries(const struct db_server *server);

/*
 * Has a real daemon record games with pauses and scene changes, in the store "store". It then adds
 * a `hiccup` event with a stack, and an old one.
 */
void record_levels(void);

/* Runs a file of config/fleet, and returns the last answer with tabs between its columns. */
typedef const char *query_runner(const void *context, const char *file);
void check_queries_of_levels(query_runner *run, const void *context);
void check_levels(const struct db_server *server);
void check_a_rate_of_zero(const struct db_server *server);

/* Replaces the tables with those of hiccup 0.1.0, uses them, and upgrades them. */
void check_the_upgrade(const struct db_server *servers, size_t count);

/* Leaves 12 events that are new, and 12 that retention must remove. */
void export_old_and_new(const struct db_server *server);

#endif
