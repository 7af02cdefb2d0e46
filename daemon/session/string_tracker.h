/* Tells each window what the game's strings were at each of its frames. */
#ifndef DAEMON_SESSION_STRING_TRACKER_H
#define DAEMON_SESSION_STRING_TRACKER_H

#include "daemon/report/frame.h"
#include "daemon/report/window_strings.h"
#include "daemon/session/keys.h"

/* The frames at which the strings must be looked up again. */
struct string_tracker {
    uint64_t due[PROTO_KEYS];
    uint64_t first_due;
};

/* Call it before each reading of the ring, because the game may have changed a string since. */
void string_tracker_reset(struct string_tracker *tracker);

/* For each frame that enters a window, with that window's strings. */
void string_tracker_add_frame(struct string_tracker *tracker, const struct keys *keys,
                              const struct frame *frame, struct window_strings *strings);

#endif
