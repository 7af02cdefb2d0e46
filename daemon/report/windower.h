/*
 * Sorts one session's frames into windows. The boundaries depend only on the frames, not on when
 * they are read.
 *
 * A window closes when it is full or is cut. It is finished once its last frame has settled, which
 * means that the frame has its GPU time or is too old to get one.
 */
#ifndef DAEMON_REPORT_WINDOWER_H
#define DAEMON_REPORT_WINDOWER_H

#include "daemon/report/frame.h"
#include "daemon/report/settings.h"
#include "daemon/report/window.h"

struct windower_hooks {
    bool (*gpu_time)(void *context, uint64_t id, uint64_t *gpu_ns);
    /* Optional. Asked of each hiccup: true counts the frame as invalid. */
    bool (*excludes_frame)(void *context, const struct frame *frame);
    void (*frame_added)(void *context, const struct frame *frame);
    void (*frame_settled)(void *context, const struct frame *frame);
    void (*window_closed)(void *context, struct window *window);
    /* Called in order, and takes over the window. Only a session's last window can be empty. */
    void (*window_finished)(void *context, struct window *window);
};

#define WINDOWER_UNSETTLED 32U

struct windower {
    const struct windower_hooks *hooks;
    void *context; /* for the hooks */
    const struct report_config *config;
    uint64_t position; /* the id of the last frame that was added or lost */
    uint32_t cuts;
    struct window *open;
    struct window *oldest_closed;
    struct window *newest_closed;

    struct unsettled_frame {
        struct frame frame;
        struct window *window;
    } unsettled[WINDOWER_UNSETTLED];
    unsigned unsettled_begin;
    unsigned unsettled_end;
};

/* Resumes after `accounted` frames and those in `open`. Takes over `open`, which may be NULL. */
void windower_init(struct windower *windower, const struct windower_hooks *hooks, void *context,
                   const struct report_config *config, uint64_t accounted, uint32_t cuts,
                   struct window *open);
/* Every closed window must be finished by now. */
void windower_free(struct windower *windower);

/* Adds the next frame, or counts the next `count` frames as lost. */
void windower_add(struct windower *windower, const struct proto_frame *slot);
void windower_lose(struct windower *windower, uint64_t count);

/* Cuts the open window if the game's count of cuts has grown. */
void windower_cut(struct windower *windower, uint32_t cuts);

/* Closes the open window, which must have a frame, so that it is never reported. */
void windower_discard(struct windower *windower);

/* Asks again for the GPU times that are missing. Call it before adding frames. */
void windower_collect(struct windower *windower);

/* Stops waiting for the GPU times of frames up to that id. */
void windower_expire(struct windower *windower, uint64_t through_id);

/* The same for the frames of a `cut_report`, unless an earlier report still waits. */
void windower_expire_cut_reports(struct windower *windower);

/* The unfinished window that has that frame, or NULL. */
struct window *windower_find(const struct windower *windower, uint64_t id);

/* Closes and finishes everything; the open window ends the session. */
void windower_end(struct windower *windower);

double hiccup_threshold_ns(const struct report_config *config, double target_fps);

#endif
