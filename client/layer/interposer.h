/*
 * What any interposer in an unmodified game needs, whatever its graphics API: the session and the
 * frame accounting. The interposer brackets the game's calls with call_enter*() and call_leave*().
 */
#ifndef CLIENT_LAYER_INTERPOSER_H
#define CLIENT_LAYER_INTERPOSER_H

#include "client/base.h"
#include "proto/layer.h"

#pragma GCC visibility push(hidden)

/* A Vulkan device or an OpenGL context. The callbacks run under the lock, and may be NULL. */
struct gpu_context {
    struct proto_gpu_device description;
    void (*collect_gpu_times)(struct gpu_context *context);             /* after each wait */
    void (*drop_gpu_time)(struct gpu_context *context, uint64_t frame); /* of a discarded frame */
};

/* A swapchain or a drawable. Only the presents of one window, the primary one, count as frames. */
struct window {
    struct gpu_context *context;
    uint64_t surface; /* identifies the window on screen, also across a resize */
    uint32_t width;
    uint32_t height;
    uint32_t present_mode; /* as in struct proto_layer_frame */
};

static inline uint64_t window_area(const struct window *window)
{
    return (uint64_t)window->width * window->height;
}

/* One intercepted call, from entering the interposer to leaving it. */
struct call {
    struct proto_layer *shm;
    uint64_t start_ns;
    uint64_t start_cpu_ns;
    bool by_presenter;
};

/* Guards the interposer's state too. Never hold it while waiting for the GPU, display or daemon. */
void layer_lock(void);
void layer_unlock(void);

/* These take the lock. Leave a wait or a present with call_leave_wait(). */
struct call call_enter(void);
struct call call_enter_wait(void);
/* Ends the frame if `window` is the primary one. Pass NULL for an unknown window. */
struct call call_enter_present(const struct window *window);
void call_leave(const struct call *call);
void call_leave_wait(const struct call *call, struct gpu_context *context);
/* Instead of call_leave(), for a call that created `count` pipelines. */
void call_leave_pipelines(const struct call *call, uint32_t count);

/* The caller holds the lock. Returns the id of the frame to time on this context, or 0 for none. */
uint64_t frames_id_to_time(const struct gpu_context *context);
/* The caller holds the lock, and is about to free the window or the context. */
void frames_forget_window(const struct window *window);
void frames_forget_context(const struct gpu_context *context);

/* session.c. Returns the memory shared with the daemon's probe, or NULL without a session. */
struct proto_layer *session_start(void);

#pragma GCC visibility pop
#endif
