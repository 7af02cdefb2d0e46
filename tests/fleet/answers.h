/* All that the API says of the game "game", to hold one store against another. */
#ifndef TESTS_FLEET_ANSWERS_H
#define TESTS_FLEET_ANSWERS_H

#include "tests/support/server_events.h"

/* An object with the status and the answer of each route, by its path. */
json_t *collect_answers(const struct server *server, bool with_filters);

/* Asks for the same paths. Only a count of players that is labelled as an estimate may differ. */
void assert_same_answers(const struct server *server, json_t *expected);

#endif
