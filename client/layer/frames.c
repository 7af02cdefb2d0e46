/* Frame accounting: turns presents into frames, and splits their time into work and waits. */
#include <hiccup.h>

#include "client/layer/interposer.h"
#include "proto/private.h"

/* If the primary window presents nothing for this long, a smaller window may take over. */
#define HANDOVER_NS (2 * NS_PER_S)

/* A shorter call did not block, so reading the thread's CPU clock (a system call) is skipped. */
#define MIN_WAIT_NS 10000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct frames {
    bool tried_session;
    struct proto_layer *shm; /* NULL without a session */
    uint64_t connected_frame;
    uint64_t pipelines;
    uint64_t pipeline_ns;

    /* The primary window. Its context stays when the window is destroyed, as in a resize. */
    const struct window *window;
    struct gpu_context *context;

    /* The current frame, which began with the primary window's last present. */
    pthread_t presenter;
    uint64_t start_ns;
    uint64_t start_cpu_ns; /* the presenter's CPU clock, plus what it spent spinning in waits */
    uint64_t wait_ns;
    uint64_t presenter_pipeline_ns;
    uint64_t worker_pipeline_ns;
    struct proto_layer_frame details;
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
    layer_unlock();
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(layer_lock, layer_unlock, after_fork_in_child);
}

static bool is_presenter(void)
{
    return frames.context && pthread_equal(frames.presenter, pthread_self());
}

static struct call enter(void)
{
    if (frames.shm)
        frames.shm->calls++;
    return (struct call){.shm = frames.shm, .start_ns = clock_ns(CLOCK_MONOTONIC)};
}

struct call call_enter(void)
{
    layer_lock();
    struct call call = enter();
    layer_unlock();
    return call;
}

void call_leave(const struct call *call)
{
    if (call->shm)
        call->shm->calls--;
}

struct call call_enter_wait(void)
{
    layer_lock();
    struct call call = enter();
    call.by_presenter = is_presenter();
    layer_unlock();
    if (call.by_presenter)
        call.start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return call;
}

void call_leave_wait(const struct call *call, struct gpu_context *context)
{
    uint64_t wait_ns = call->by_presenter ? clock_ns(CLOCK_MONOTONIC) - call->start_ns : 0;
    /* Some drivers spin while they wait. */
    uint64_t spun_ns =
        wait_ns >= MIN_WAIT_NS ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - call->start_cpu_ns : 0;
    layer_lock();
    if (is_presenter()) {
        frames.wait_ns += wait_ns;
        frames.start_cpu_ns += spun_ns;
    }
    if (context->collect_gpu_times)
        context->collect_gpu_times(context);
    layer_unlock();
    call_leave(call);
}

static void publish_pipelines(void)
{
    proto_publish(&frames.shm->pipelines, frames.pipelines);
    proto_publish(&frames.shm->pipeline_ns, frames.pipeline_ns);
}

void call_leave_pipelines(const struct call *call, uint32_t count)
{
    layer_lock();
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    frames.pipelines += count;
    frames.pipeline_ns += now_ns - call->start_ns;
    frames.details.pipelines += count;
    frames.details.pipeline_ns += now_ns - call->start_ns;
    if (frames.shm)
        publish_pipelines();
    /* Count only the part of the call that overlaps the current frame. */
    uint64_t since_ns = call->start_ns > frames.start_ns ? call->start_ns : frames.start_ns;
    if (is_presenter())
        frames.presenter_pipeline_ns += now_ns - since_ns;
    else
        frames.worker_pipeline_ns += now_ns - since_ns;
    layer_unlock();
    call_leave(call);
}

/*
 * Runs when a frame ends: after a window takeover, an earlier note would go to the wrong frame.
 * Workers compile all the time, so their time counts only as far as the presenter was idle.
 */
static void note_pipeline_stall(uint64_t interval_ns, uint64_t busy_ns)
{
    uint64_t idle_ns = interval_ns > busy_ns ? interval_ns - busy_ns : 0;
    uint64_t stall_ns = idle_ns < frames.worker_pipeline_ns ? idle_ns : frames.worker_pipeline_ns;
    stall_ns += frames.presenter_pipeline_ns;
    if (stall_ns)
        hiccup_note_stall(HICCUP_CAUSE_SHADER, stall_ns);
}

static void end_frame(const struct call *present, const struct window *window)
{
    uint64_t id = hiccup_private_v1.last_frame() + 1;
    frames.details.present_mode = window->present_mode;
    frames.details.width = window->width;
    frames.details.height = window->height;
    proto_record_write(frames.shm->frames[id % PROTO_LAYER_FRAMES], id, &frames.details,
                       sizeof frames.details);

    /* CPU time is known only if the same thread presented at both ends of the frame. */
    uint64_t interval_ns = present->start_ns - frames.start_ns, cpu_ns = interval_ns;
    bool measured = is_presenter() && present->start_cpu_ns >= frames.start_cpu_ns;
    if (measured && present->start_cpu_ns - frames.start_cpu_ns < interval_ns)
        cpu_ns = present->start_cpu_ns - frames.start_cpu_ns;
    note_pipeline_stall(interval_ns, frames.wait_ns + (measured ? cpu_ns : 0));
    hiccup_private_v1.submit(cpu_ns, interval_ns, frames.wait_ns, present->start_ns,
                             measured ? PROTO_FRAME_CPU_MEASURED : 0);
    if (hiccup_private_v1.connected())
        frames.connected_frame = id;
}

static void begin_frame(const struct call *present, const struct window *window)
{
    if (window->context != frames.context)
        proto_record_write(frames.shm->gpu, present->start_ns, &window->context->description,
                           sizeof window->context->description);
    frames.window = window;
    frames.context = window->context;
    frames.presenter = pthread_self();
    frames.start_ns = present->start_ns;
    frames.start_cpu_ns = present->start_cpu_ns;
    frames.wait_ns = frames.presenter_pipeline_ns = frames.worker_pipeline_ns = 0;
    frames.details = (struct proto_layer_frame){0};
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
    if (continues)
        end_frame(present, window);
    else if (frames.context && frames.context->drop_gpu_time)
        frames.context->drop_gpu_time(frames.context, hiccup_private_v1.last_frame() + 1);
    begin_frame(present, window);
}

struct call call_enter_present(const struct window *window)
{
    layer_lock();
    /* The session starts at the first present, so that launchers and helpers never get one. */
    if (window && !frames.tried_session) {
        frames.tried_session = true;
        frames.shm = session_start();
        if (frames.shm)
            publish_pipelines();
    }
    struct call call = enter();
    if (window && frames.shm) {
        call.start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        count_present(&call, window);
        call.by_presenter = is_presenter();
    }
    layer_unlock();
    return call;
}

/* GPU timing stops after a whole ring of frames without a daemon, since nobody would read it. */
uint64_t frames_id_to_time(const struct gpu_context *context)
{
    uint64_t id = hiccup_private_v1.last_frame() + 1;
    return context == frames.context && id - frames.connected_frame <= PROTO_RING_FRAMES ? id : 0;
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
