/* Passes a session's frames to its probes, and turns what they find into events. */
#ifndef DAEMON_SESSION_EVENTS_H
#define DAEMON_SESSION_EVENTS_H

#include "daemon/session/session.h"

/* The context of both is the session. */
extern const struct windower_hooks session_window_hooks;
extern const struct probe_services session_probe_services;

/* Whether the session makes no events for now. */
bool session_is_muted(const struct session *session);

/* An event with all that every event of the session has. */
struct event session_new_event(struct session *session, enum event_type type, int64_t unix_ms);

/* Queues `session_start`, the first time that it is called. */
void session_announce(struct session *session);

/* Rereads the game's memory use if the last figure was older than that when this reading began. */
void session_read_memory(struct session *session, uint64_t max_age_ns);

/* Gives later events the player's ids as of that frame, or with UINT64_MAX the latest ones. */
void session_read_ids(struct session *session, uint64_t frame);

/* Adds the game's strings as of that frame and its gauges to `keys`, its memory to `properties`. */
void session_sample(struct session *session, uint64_t frame, cJSON *keys, struct key_totals *totals,
                    cJSON *properties);

#endif
