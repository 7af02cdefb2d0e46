/* The frames to measure: a stretch of one stream, by one kind of interval. */
#ifndef CLI_CAPTURE_VIEW_H
#define CLI_CAPTURE_VIEW_H

#include "cli/capture/capture.h"

/* It holds the frames that start in the stretch, so adjacent stretches share none. */
struct capture_view {
    const struct capture *capture;
    const struct capture_stream *stream;
    bool displayed; /* the frames that reached the screen, not those that the game presented */
    uint64_t skip_ns;
    uint64_t duration_ns; /* 0 for all the rest */
};

struct capture_frame {
    uint64_t interval_ns;
    uint64_t cpu_ns; /* these two may be CAPTURE_UNKNOWN */
    uint64_t gpu_ns;
};

/* A generated frame has no CPU time, and a report cannot have CPU times for only some frames. */
static inline bool view_has_cpu(const struct capture_view *view)
{
    return view->stream->has_cpu && !(view->displayed && view->stream->generated);
}

/* Visits the frames in order. Returns 0, -errno, or the first non-zero from `visit`. */
int view_each(const struct capture_view *view,
              int (*visit)(void *context, const struct capture_frame *frame), void *context);

/* What the stretch holds. */
struct view_counts {
    uint64_t frames;    /* that view_each() visits */
    uint64_t rendered;  /* by the game */
    uint64_t dropped;   /* rendered, but never on the screen */
    uint64_t generated; /* by frame generation */
    uint64_t untimed;   /* on the screen, for a time that the capture does not give */
    uint64_t lack_cpu;  /* of `frames`, in a view that has CPU times */
    uint64_t stream_ns; /* the length of the whole stream */
};

/* Returns 0 or -errno. */
int view_count(const struct capture_view *view, struct view_counts *out);

#endif
