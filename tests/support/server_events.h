/* Events as text, for tests of the server's collector. Nobody need free the results. */
#ifndef TESTS_SUPPORT_SERVER_EVENTS_H
#define TESTS_SUPPORT_SERVER_EVENTS_H

#include "tests/support/server_rig.h"

/* A small, valid report of 900 frames with one hiccup. `changes` is JSON to merge in, or NULL. */
const char *event_text(const char *message_id, const char *changes);

/* The time that many ms from now. */
const char *time_text(int64_t from_now_ms);

/* Posts calls, which are separated by commas, as a batch. */
struct server_reply server_post(const struct server *server, const char *key, const char *calls);

int64_t server_event_count(void);

/* A number in a game's overview. */
int64_t server_figure(const struct server *server, const char *app, const char *name);

/* Whether the store has an event whose JSON holds that text. */
bool server_has_text(const char *text);

#endif
