/* What must hold on any version of ClickHouse. Each starts from empty tables. */
#ifndef TESTS_FLEET_CHECKS_H
#define TESTS_FLEET_CHECKS_H

#include "tests/fleet/servers.h"

void export_store(const struct server *server, const char *state_dir);

/* Runs `hiccup compare --json` on the server and on the store, with those arguments. */
#define assert_same_answer(server, state_dir, ...) \
    assert_same_answer_to(server, state_dir, ARGV(__VA_ARGS__))
void assert_same_answer_to(const struct server *server, const char *state_dir,
                           const char *const arguments[]);

void check_awkward_events(const struct server *server);
void check_a_pooled_fleet(const struct server *server);

void check_decoding_in_sql(const struct server *server);
void check_ready_queries(const struct server *server);

/* Leaves 12 events that are new, and 12 that retention must remove. */
void export_old_and_new(const struct server *server);

#endif
