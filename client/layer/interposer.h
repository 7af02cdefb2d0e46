/*
 * What any interposer in an unmodified game needs, whatever its graphics API: the session and the
 * frame accounting. The interposer brackets the game's calls with call_enter*() and call_leave*().
 */
#ifndef CLIENT_LAYER_INTERPOSER_H
#define CLIENT_LAYER_INTERPOSER_H

#include "client/base.h"
#include "proto/layer.h"

#pragma GCC visibility push(hidden)

/* A Vulkan device or an OpenGL context. The callbacks must not wait for a lock, and may be NULL. */
struct gpu_context {
    struct proto_gpu_device description;
    uint32_t creator_tid; /* threads_own_tid() of the thread that created it */
    void (*collect_gpu_times)(struct gpu_context *context); /* after each wait of the presenter */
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

/* How a thread that creates pipelines relates to the frames. */
enum compiler_role {
    COMPILER_FRAME_THREAD, /* the presenter, or the game thread for which it presents */
    COMPILER_RECORDER,     /* it records the frames' commands */
    COMPILER_WORKER,       /* a frame may be waiting for it */
    COMPILER_BACKGROUND,   /* frames go on while it works */
    COMPILER_ROLES,
};

/* One intercepted call, from entering the interposer to leaving it. */
struct call {
    struct proto_layer *shm;
    uint64_t start_ns;
    uint64_t start_cpu_ns;
    bool by_presenter;
    bool waits_for_display;
    enum compiler_role role;
};

/*
 * Guards windows and the current frame. A present sleeps on it, so only a present and the creation
 * or destruction of a window or context may take it: any other call may come from a thread of low
 * priority. Never hold it while waiting for the GPU, display or daemon.
 */
void layer_lock(void);
void layer_unlock(void);

/* These take no lock. Leave a wait or a present with call_leave_wait(); its context may be NULL. */
struct call call_enter(void);
struct call call_enter_wait(void);
/* For a wait that lasts as long as the compositor likes, as when the window is hidden. */
struct call call_enter_display_wait(void);
struct call call_enter_pipelines(void);
void call_leave(const struct call *call);
void call_leave_wait(const struct call *call, struct gpu_context *context);
void call_leave_pipelines(const struct call *call, uint32_t count);

/* Takes the lock. Ends the frame if `window` is the primary one; NULL is an unknown window. */
struct call call_enter_present(const struct window *window);

/* Says that the calling thread records commands, so that frames wait for its pipelines. */
void pipelines_note_recording(void);
uint32_t threads_own_tid(void);

/* Returns the id of the frame to time on this context, or 0 for none. */
uint64_t frames_id_to_time(const struct gpu_context *context);
/* The caller holds the lock. NULL if there is none. */
const struct window *frames_primary_window(void);
/* The caller holds the lock, and is about to free the window or the context. */
void frames_forget_window(const struct window *window);
void frames_forget_context(const struct gpu_context *context);

/* Ends the session. Once each suspension has had its resume, a present starts a new one. */
void frames_suspend(void);
void frames_resume(void);
bool frames_suspended(void);

#pragma GCC visibility pop
#endif
