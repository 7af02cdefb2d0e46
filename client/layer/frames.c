/* Frame accounting: turns presents into frames, and splits their time into work and waits. */
#include <hiccup.h>

#include "client/layer/private.h"
#include "proto/private.h"

/* If the primary window presents nothing for this long, a smaller window may take over. */
#define HANDOVER_NS (2 * NS_PER_S)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic unsigned suspensions;

/* Written under the lock. Any thread may read the atomic members without it. */
static struct frames {
    bool tried_session;
    struct proto_layer *_Atomic shm; /* NULL without a session */
    proto_u64 connected_frame;
    uint64_t skip_until_ns;

    /* The primary window. Its context stays when the window is destroyed, as in a resize. */
    const struct window *window;
    struct gpu_context *_Atomic context;
    uint64_t start_ns; /* of the current frame: the primary window's last present */
} frames;

void layer_lock(void)
{
    pthread_mutex_lock(&lock);
}

void layer_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child inherits neither the session nor its memory. If it presents, it starts its own. */
static void after_fork_in_child(void)
{
    frames = (struct frames){0};
    threads_forget();
    pipelines_forget();
    layer_unlock();
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(layer_lock, layer_unlock, after_fork_in_child);
}

struct proto_layer *frames_shm(void)
{
    return frames.shm;
}

struct call call_enter(void)
{
    struct call call = {.shm = frames.shm, .start_ns = clock_ns(CLOCK_MONOTONIC)};
    if (call.shm)
        call.shm->calls++;
    return call;
}

static void mark_display_wait(struct call *call)
{
    call->waits_for_display = true;
    if (call->shm)
        call->shm->display_calls++;
}

void call_leave(const struct call *call)
{
    if (!call->shm)
        return;
    call->shm->calls--;
    if (call->waits_for_display)
        call->shm->display_calls--;
}

struct call call_enter_wait(void)
{
    struct call call = call_enter();
    threads_enter_wait(&call);
    return call;
}

struct call call_enter_display_wait(void)
{
    struct call call = call_enter_wait();
    mark_display_wait(&call);
    return call;
}

void call_leave_wait(const struct call *call, struct gpu_context *context)
{
    threads_leave_wait(call);
    if (call->by_presenter && context && context->collect_gpu_times)
        context->collect_gpu_times(context);
    call_leave(call);
}

static void end_frame(const struct call *present, const struct window *window,
                      struct frame_work work, struct frame_pipelines pipelines)
{
    uint64_t id = hiccup_private_v1.last_frame() + 1;
    struct proto_layer_frame details = {
        .pipeline_ns = pipelines.ns,
        .pipelines = pipelines.count,
        .present_mode = window->present_mode,
        .width = window->width,
        .height = window->height,
    };
    proto_record_write(frames.shm->frames[id % PROTO_LAYER_FRAMES], id, &details, sizeof details);
    if (pipelines.stall_ns)
        hiccup_note_stall(HICCUP_CAUSE_SHADER, pipelines.stall_ns);

    uint64_t interval_ns = present->start_ns - frames.start_ns;
    uint64_t cpu_ns = work.measured && work.cpu_ns < interval_ns ? work.cpu_ns : interval_ns;
    hiccup_private_v1.submit(cpu_ns, interval_ns, work.wait_ns, present->start_ns,
                             work.measured ? PROTO_FRAME_CPU_MEASURED : 0);
    if (hiccup_private_v1.connected())
        proto_publish(&frames.connected_frame, id);
}

static void switch_context(struct gpu_context *context, uint64_t now_ns)
{
    proto_record_write(frames.shm->gpu, now_ns, &context->description, sizeof context->description);
    proto_publish(&frames.shm->device_tid, context->creator_tid);
    frames.context = context;
}

/* Counting every window's presents would multiply the frame rate, so only the largest counts. */
static void count_present(const struct call *present, const struct window *window)
{
    const struct window *primary = frames.window;
    bool continues =
        window->context == frames.context && (!primary || window->surface == primary->surface);
    bool takes_over = !primary || window_area(window) > window_area(primary) ||
                      present->start_ns - frames.start_ns > HANDOVER_NS;
    if (!continues && !takes_over)
        return;
    /* A takeover discards the current frame. The new window's first frame reuses its id. */
    struct gpu_context *context = frames.context;
    if (!continues && context && context->drop_gpu_time)
        context->drop_gpu_time(context, hiccup_private_v1.last_frame() + 1);
    if (window->context != context)
        switch_context(window->context, present->start_ns);
    struct frame_work work = threads_next_frame(frames.shm, present);
    struct frame_pipelines pipelines =
        pipelines_next_frame(present->start_ns, work.wait_ns + work.cpu_ns);
    if (continues)
        end_frame(present, window, work, pipelines);
    frames.window = window;
    frames.start_ns = present->start_ns;
}

static void start_session(void)
{
    frames.tried_session = true;
    frames.shm = session_start();
    frames.skip_until_ns = clock_ns(CLOCK_MONOTONIC) + session_skip_ns();
    if (frames.shm)
        pipelines_publish_totals(frames.shm);
}

struct call call_enter_present(const struct window *window)
{
    layer_lock();
    if (suspensions)
        window = NULL;
    /* The session starts at the first present, so that launchers and helpers never get one. */
    if (window && !frames.tried_session)
        start_session();
    struct call call = call_enter();
    mark_display_wait(&call);
    if (window && frames.shm && call.start_ns >= frames.skip_until_ns) {
        call.start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        count_present(&call, window);
        call.by_presenter = threads_is_presenter();
    }
    layer_unlock();
    return call;
}

void frames_suspend(void)
{
    layer_lock();
    suspensions++;
    /* A session that stayed open without frames would report a hang. */
    if (frames.shm) {
        frames.shm = NULL;
        frames.tried_session = false;
        frames_forget_context(frames.context);
        threads_forget();
        hiccup_shutdown();
    }
    layer_unlock();
}

void frames_resume(void)
{
    suspensions--;
}

bool frames_suspended(void)
{
    return suspensions;
}

/* GPU timing stops after a whole ring of frames without a daemon, since nobody would read it. */
uint64_t frames_id_to_time(const struct gpu_context *context)
{
    uint64_t id = hiccup_private_v1.last_frame() + 1;
    return context == frames.context && id <= frames.connected_frame + PROTO_RING_FRAMES ? id : 0;
}

const struct window *frames_primary_window(void)
{
    return frames.window;
}

void frames_forget_window(const struct window *window)
{
    if (window == frames.window)
        frames.window = NULL;
}

void frames_forget_context(const struct gpu_context *context)
{
    if (context != frames.context)
        return;
    frames.context = NULL;
    frames.window = NULL;
}
