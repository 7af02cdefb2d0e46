/* The frames of one report. */
#ifndef DAEMON_REPORT_WINDOW_H
#define DAEMON_REPORT_WINDOW_H

#include "common/base/buffer.h"
#include "daemon/report/window_hiccups.h"
#include "daemon/report/window_strings.h"

#define WINDOW_MAX_FRAMES 262144U

enum window_end {
    WINDOW_OPEN,
    WINDOW_INTERVAL,
    WINDOW_CUT,        /* with `partial`: a `performance_report` */
    WINDOW_CUT_REPORT, /* without it */
    WINDOW_DISCARDED,
    WINDOW_SESSION_END,
};

struct series {
    uint64_t *ns; /* in the order of adding, until the statistics sort them */
    uint32_t capacity;
    struct proto_family summary;
};

struct window {
    struct series series[FAMILIES];
    uint32_t *gpu_positions; /* of the frame that each GPU time measures */
    struct window_strings strings;
    struct window_hiccups hiccups;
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

static inline bool window_has_frame(const struct window *window, uint64_t id)
{
    return window_frames(window) && id >= window->first_frame && id <= window->last_frame;
}

void window_add(struct window *window, enum family family, uint64_t ns);
/* GPU times come late, and for some frames not at all, so each says which frame it measures. */
void window_add_gpu(struct window *window, uint32_t position, uint64_t ns);
void window_raise_threshold(struct window *window, double threshold_ns);
/* Raising the threshold only marks the counts, since a game can raise it in every frame. */
void window_recount(struct window *window);

/* Adds a later window's frames, and moves its hiccups. The higher threshold holds for all. */
void window_append(struct window *window, struct window *later);

/* Visits the frames whose interval is a hiccup, until the times are sorted. Start with all zero. */
struct hiccup_cursor {
    uint32_t position;
    uint64_t began_ns; /* played in the window before it */
    uint64_t interval_ns;
    enum proto_cause cause;
    const struct window_hiccup *hiccup; /* NULL in a window that 0.1.0 saved */
    uint32_t next_position;
    size_t next_hiccup;
};
bool window_next_hiccup(const struct window *window, struct hiccup_cursor *cursor);

/* A copy for statistics_add(), which has the times but no strings, hiccups or positions. */
struct window *window_copy(const struct window *window);
size_t window_size_bytes(const struct window *window);
void window_free(struct window *window);

#endif
