/* When a session's hiccups, hangs and scenes were, in played time, as exactly as its events say. */
#ifndef CLI_PAGE_MOMENTS_H
#define CLI_PAGE_MOMENTS_H

#include "cli/page/window.h"
#include "common/events/parts.h"

/* A hang, or the longest hiccup of a `hiccup` event or of a window. */
struct mark {
    bool is_hang;
    double from_s, to_s; /* it began between these; `to_s` is infinite if no window followed */
    double ms;           /* for a hang, until it was reported */
    double count;        /* of the hiccups that it is the longest of */
    enum proto_cause cause;
    char *scene, *zone; /* "" where unknown */
};

static inline bool mark_is_exact(const struct mark *mark)
{
    return mark->from_s == mark->to_s;
}

/* Time in one scene, or in several whose order is not known. */
struct stretch {
    double from_s, to_s;
    char *scene;
};

/* All zero is empty. Add a session's events in the order in which they were stored. */
struct moments {
    struct mark *marks;
    size_t mark_count;
    struct stretch *stretches;
    size_t stretch_count;

    size_t first_new_mark; /* since the last window */
};

void moments_add_hiccup(struct moments *moments, const cJSON *properties);

/* `played_s` is where the last window ended. */
void moments_add_hang(struct moments *moments, const cJSON *properties, double played_s);

/* `scenes` is the window split by scene. */
void moments_add_window(struct moments *moments, const struct window *window,
                        const cJSON *properties, const struct parts *scenes);

/* For a session that ended frozen, after its last window. */
void moments_end_in_hang(struct moments *moments, double played_s);

/* Puts the hangs first, and then the longest hiccups. Nothing can be added afterwards. */
void moments_sort(struct moments *moments);

void moments_free(struct moments *moments);

#endif
