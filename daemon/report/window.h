/* The frames of one report. */
#ifndef DAEMON_REPORT_WINDOW_H
#define DAEMON_REPORT_WINDOW_H

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/events/fields.h"

#define WINDOW_MAX_FRAMES 262144U

enum window_end {
    WINDOW_OPEN,
    WINDOW_INTERVAL,
    WINDOW_CUT,
    WINDOW_DISCARDED,
    WINDOW_SESSION_END,
};

struct series {
    uint64_t *ns; /* in no particular order */
    uint32_t capacity;
    struct proto_family summary;
};

struct window {
    struct series series[FAMILIES];
    double threshold_ns; /* the highest that applied to any of its frames */
    bool counts_stale;   /* the hiccup counts are from a lower threshold */
    bool cpu_measured;
    uint64_t first_frame;
    uint64_t last_frame;
    enum window_end end;

    /* Frames since the previous window that belong to no window. */
    uint64_t lost;
    uint64_t invalid;

    void *attachment; /* for the hooks of windower.h */
    struct window *next;
};

static inline uint32_t window_frames(const struct window *window)
{
    return window->series[FAMILY_PRESENT].summary.frames;
}

static inline uint64_t window_played_ns(const struct window *window)
{
    return window->series[FAMILY_PRESENT].summary.sum_ns;
}

void window_add(struct window *window, enum family family, uint64_t ns);
void window_raise_threshold(struct window *window, double threshold_ns);
/* Raising the threshold only marks the counts, since a game can raise it in every frame. */
void window_recount(struct window *window);

struct window *window_copy(const struct window *window);
size_t window_size_bytes(const struct window *window);
void window_free(struct window *window);

/* For a checkpoint. Loading returns NULL for bytes that saving did not write. */
void window_save(const struct window *window, struct buffer *out);
struct window *window_load(const void *bytes, size_t size);

#endif
