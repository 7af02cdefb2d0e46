/* Reading the game's own keys and the player's ids from shared memory. */
#ifndef DAEMON_SESSION_KEYS_H
#define DAEMON_SESSION_KEYS_H

#include "common/base/json.h"
#include "proto/session.h"

/* The daemon's own copy of the names and types. */
struct keys {
    const struct proto_session *shm;
    const char *app;
    uint32_t count;
    uint32_t refusals_logged;
    struct key {
        char name[PROTO_KEY_SIZE];
        enum proto_key_type type; /* 0 for a key that is ignored */
    } known[PROTO_KEYS];
};

struct key_totals {
    uint32_t count;
    uint64_t bytes[PROTO_KEYS];
};

/* Copies the keys that the game has added, and logs each refused key once. */
void keys_refresh(struct keys *keys);

/* The strings in force at that frame. One that the game's log no longer holds is left out. */
void keys_add_strings(const struct keys *keys, uint64_t frame, cJSON *out);

/*
 * One string at that frame, with "" for one that was not set. Returns false if the game's log no
 * longer tells. Either answer holds before text->until_frame, for frames that have ended by now.
 */
bool keys_string_at(const struct keys *keys, uint32_t index, uint64_t frame,
                    struct proto_text *text);

/* The gauges as they are now. The counters go to `totals`. */
void keys_add_gauges(const struct keys *keys, cJSON *out, struct key_totals *totals);

/* How much each counter has grown. */
void keys_add_counters(const struct keys *keys, const struct key_totals *before,
                       const struct key_totals *now, cJSON *out);

/* One of PROTO_TEXT_*_ID at that frame. Leaves `out` as it was while the game is changing it. */
void keys_read_id(const struct keys *keys, unsigned index, uint64_t frame,
                  char out[PROTO_TEXT_SIZE]);

#endif
