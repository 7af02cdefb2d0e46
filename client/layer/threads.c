/* The threads that make a frame: which they are, and how long they ran. */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "client/layer/private.h"

/* A shorter call did not block, so reading the thread's CPU clock (a system call) is skipped. */
#define MIN_WAIT_NS 10000

/* These are atomic, because any thread may use them without the layer's lock. */
static _Atomic pthread_t presenter; /* 0 before the first frame */
static _Atomic uint32_t game_tid;   /* 0 unless a helper presents for a thread that is known */
static proto_u64 waited_ns;
static proto_u64 spun_ns; /* the presenter's CPU time within those waits */

/* The state at the start of the current frame. The layer's lock protects it. */
static struct frame_start {
    uint32_t presenter_tid;
    uint32_t main_tid;
    bool presenter_spins;
    uint64_t presenter_cpu_ns;
    uint64_t game_cpu_ns; /* 0 if it could not be read */
} start;

uint32_t threads_own_tid(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool threads_is_presenter(void)
{
    return pthread_equal(presenter, pthread_self());
}

bool threads_is_game_thread(void)
{
    return game_tid && game_tid == threads_own_tid();
}

void threads_forget(void)
{
    presenter = 0;
    game_tid = 0;
}

void threads_enter_wait(struct call *call)
{
    call->by_presenter = threads_is_presenter();
    if (call->by_presenter)
        call->start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void threads_leave_wait(const struct call *call)
{
    if (!call->by_presenter || !threads_is_presenter())
        return;
    uint64_t wait_ns = clock_ns(CLOCK_MONOTONIC) - call->start_ns;
    waited_ns += wait_ns;
    /* Some drivers spin while they wait. */
    if (wait_ns >= MIN_WAIT_NS)
        spun_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - call->start_cpu_ns;
}

/*
 * The CPU clock of another thread of this process, or 0 if there is no such thread. The clock's id
 * is the kernel's encoding, since pthread_getcpuclockid() crashes on a thread that has ended.
 */
static uint64_t cpu_clock_of(uint32_t tid)
{
    const uint32_t per_thread_scheduler_clock = 6;
    struct timespec now;
    if (!tid || clock_gettime((clockid_t)(~tid << 3 | per_thread_scheduler_clock), &now) != 0)
        return 0;
    return timespec_to_ns(now);
}

/* wined3d's command-stream thread busy-waits for up to 100 ms, so its CPU time is not work. */
static bool is_known_to_spin(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return !strcmp(name, "wined3d_cs");
}

static void become_presenter(struct proto_layer *shm)
{
    presenter = pthread_self();
    start.presenter_tid = threads_own_tid();
    start.main_tid = (uint32_t)getpid();
    start.presenter_spins = is_known_to_spin();
    proto_publish(&shm->presenter_spins, start.presenter_spins);
}

static uint64_t elapsed_ns(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

struct frame_work threads_next_frame(struct proto_layer *shm, const struct call *present)
{
    /* CPU time is known only if the same thread presented at both ends of the frame. */
    struct frame_work work = {.measured = threads_is_presenter(), .wait_ns = take_sum(&waited_ns)};
    uint64_t idle_cpu_ns = take_sum(&spun_ns);
    if (!work.measured)
        become_presenter(shm);
    else if (!start.presenter_spins)
        work.cpu_ns = elapsed_ns(start.presenter_cpu_ns + idle_cpu_ns, present->start_cpu_ns);
    start.presenter_cpu_ns = present->start_cpu_ns;

    /* The two threads work side by side, so the busier one sets the pace. */
    uint64_t game_cpu_ns = cpu_clock_of(game_tid);
    if (start.game_cpu_ns && elapsed_ns(start.game_cpu_ns, game_cpu_ns) > work.cpu_ns)
        work.cpu_ns = game_cpu_ns - start.game_cpu_ns;
    if (start.presenter_spins && !(start.game_cpu_ns && game_cpu_ns))
        work.measured = false;

    uint32_t tid = proto_peek(&shm->game_tid);
    if (!tid)
        tid = proto_layer_likely_game_tid(start.presenter_tid, proto_peek(&shm->device_tid),
                                          start.main_tid);
    if (tid == PROTO_LAYER_UNKNOWN_THREAD)
        work.measured = false;
    if (tid == PROTO_LAYER_UNKNOWN_THREAD || tid == start.presenter_tid)
        tid = 0;
    start.game_cpu_ns = tid == game_tid ? game_cpu_ns : cpu_clock_of(tid);
    proto_publish(&game_tid, tid);
    return work;
}
