/* What is known of each frame of a window whose interval was a hiccup. */
#ifndef DAEMON_REPORT_WINDOW_HICCUPS_H
#define DAEMON_REPORT_WINDOW_HICCUPS_H

#include "common/base/json.h"
#include "common/events/fields.h"

/* Once a window's details take this much memory, further hiccups keep only their cause. */
#define HICCUPS_MAX_DETAIL_BYTES MIB

struct window_hiccup {
    uint64_t frame;
    uint32_t position; /* in the window */
    enum proto_cause cause;
    bool has_stack;
    bool incomplete; /* a probe is still to add to it */

    /* The details, for its `hiccup` event. Both are NULL if there was no room. */
    cJSON *properties;
    cJSON *strings;
};

/* All zero is empty. A hiccup stays listed when the window's threshold rises above it. */
struct window_hiccups {
    struct window_hiccup *items; /* in order */
    size_t count;
    size_t detail_bytes;
};

static inline bool window_hiccups_have_room(const struct window_hiccups *hiccups)
{
    return hiccups->detail_bytes < HICCUPS_MAX_DETAIL_BYTES;
}

/* Appends a hiccup, and takes over its details. */
void window_hiccups_add(struct window_hiccups *hiccups, struct window_hiccup hiccup);

/* NULL if that frame is not listed. */
struct window_hiccup *window_hiccups_find(const struct window_hiccups *hiccups, uint64_t frame);

/* Adds to the properties of one of the hiccups. Takes over `properties`. */
void window_hiccups_describe(struct window_hiccups *hiccups, struct window_hiccup *hiccup,
                             cJSON *properties);

bool window_hiccups_are_complete(const struct window_hiccups *hiccups);

/* Moves those of a later window to the end. Its first frame gets that position. */
void window_hiccups_append(struct window_hiccups *hiccups, struct window_hiccups *later,
                           uint32_t position);

/* As a member of an object, for a checkpoint. */
void window_hiccups_save(const struct window_hiccups *hiccups, cJSON *object);
void window_hiccups_load(struct window_hiccups *hiccups, const cJSON *object);

void window_hiccups_free(struct window_hiccups *hiccups);

#endif
