/*
 * Counts pipeline creation, and decides how much of it held a frame up. Compiler threads often have
 * a low priority, so nothing here takes a lock.
 */
#include "client/layer/private.h"

/* A thread that has recorded commands within so many frames is on the path of the frames. */
#define RECORDING_FRAMES 4

/*
 * A worker's calls with shorter gaps than this are one run. If more presents than a game can queue
 * came during a run's calls, frames do not wait for that worker.
 */
#define RUN_GAP_NS (250 * NS_PER_MS)
#define MAX_QUEUED_PRESENTS 2

/* A frame that waited for a worker ends within this fraction of its length after the worker. */
#define RELEASE_DIVISOR 4

static proto_u64 presents = RECORDING_FRAMES; /* so that a thread's initial 0 is not recent */
static proto_u64 frame_start_ns;

static struct {
    proto_u64 count;
    proto_u64 ns;
} session;

/* Of the calls that ended in the current frame. `ns_by_role` has only the time within it. */
static struct {
    proto_u64 count;
    proto_u64 ns;
    proto_u64 ns_by_role[COMPILER_ROLES];
} frame;

static proto_u32 workers_compiling;
static proto_u64 worker_end_ns;

static _Thread_local struct {
    uint64_t recorded_at; /* a value of `presents` */
    uint64_t entered_at;  /* likewise */
    uint64_t run_presents;
    uint64_t run_end_ns;
} thread;

void pipelines_note_recording(void)
{
    thread.recorded_at = presents;
}

static enum compiler_role role_of_thread(uint64_t now_ns)
{
    if (threads_is_presenter() || threads_is_game_thread())
        return COMPILER_FRAME_THREAD;
    if (presents - thread.recorded_at < RECORDING_FRAMES)
        return COMPILER_RECORDER;
    if (now_ns - thread.run_end_ns > RUN_GAP_NS)
        thread.run_presents = 0;
    return thread.run_presents > MAX_QUEUED_PRESENTS ? COMPILER_BACKGROUND : COMPILER_WORKER;
}

struct call call_enter_pipelines(void)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    enum compiler_role role = role_of_thread(now_ns);
    /* Workers compile while a game idles too, which must not look like a hang in the driver. */
    bool on_path = role == COMPILER_FRAME_THREAD || role == COMPILER_RECORDER;
    struct call call = on_path ? call_enter() : (struct call){.start_ns = now_ns};
    call.role = role;
    thread.entered_at = presents;
    workers_compiling += role == COMPILER_WORKER;
    return call;
}

void pipelines_publish_totals(struct proto_layer *shm)
{
    /* Repeat if another thread added meanwhile: our older totals may have overwritten its own. */
    for (uint64_t count = UINT64_MAX, ns = 0; count != session.count || ns != session.ns;) {
        shm->pipelines = count = session.count;
        shm->pipeline_ns = ns = session.ns;
    }
}

void call_leave_pipelines(const struct call *call, uint32_t count)
{
    uint64_t since_ns = frame_start_ns, now_ns = clock_ns(CLOCK_MONOTONIC);
    session.count += count;
    session.ns += now_ns - call->start_ns;
    frame.count += count;
    frame.ns += now_ns - call->start_ns;
    struct proto_layer *shm = frames_shm();
    if (shm)
        pipelines_publish_totals(shm);

    thread.run_presents += presents - thread.entered_at;
    thread.run_end_ns = now_ns;
    enum compiler_role role = call->role;
    if (role == COMPILER_WORKER && thread.run_presents > MAX_QUEUED_PRESENTS)
        role = COMPILER_BACKGROUND;
    frame.ns_by_role[role] += now_ns - (call->start_ns > since_ns ? call->start_ns : since_ns);
    if (role == COMPILER_WORKER)
        worker_end_ns = now_ns;
    workers_compiling -= call->role == COMPILER_WORKER;
    call_leave(call);
}

void pipelines_forget(void)
{
    session.count = session.ns = 0;
    workers_compiling = 0;
}

struct frame_pipelines pipelines_next_frame(uint64_t now_ns, uint64_t busy_ns)
{
    uint64_t interval_ns = now_ns - atomic_exchange(&frame_start_ns, now_ns), ns[COMPILER_ROLES];
    presents++;
    for (size_t role = 0; role < COMPILER_ROLES; role++)
        ns[role] = take_sum(&frame.ns_by_role[role]);

    /* Another thread's time counts only as far as the frame's own threads were idle. */
    bool released = !workers_compiling && worker_end_ns + interval_ns / RELEASE_DIVISOR >= now_ns;
    uint64_t others_ns = ns[COMPILER_RECORDER] + (released ? ns[COMPILER_WORKER] : 0);
    uint64_t idle_ns = interval_ns > busy_ns ? interval_ns - busy_ns : 0;
    return (struct frame_pipelines){
        .count = (uint32_t)take_sum(&frame.count),
        .ns = take_sum(&frame.ns),
        .stall_ns = ns[COMPILER_FRAME_THREAD] + (others_ns < idle_ns ? others_ns : idle_ns),
    };
}
