/*
 * hiccup_allow_stacks(). The call only records the game's wish. The frame thread acts on it, and
 * only as far as the daemon asks: where perf works, no signal handler is ever installed.
 */
#include <hiccup.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "client/core/client.h"

/* It is ignored by default, so one that arrives after exec() or dlclose() does no harm. */
#define TIMER_SIGNAL SIGURG

/* A fiber's stack may have no room for a signal frame. The game's own handlers may use this too. */
#define SIGNAL_STACK_BYTES ((size_t)256 * 1024)

/*
 * The timer can expire within a crash handler, so a signal stack must hold two signal frames and
 * this much for both handlers. Like Breakpad and LLVM, we replace one that is smaller.
 */
#define HANDLERS_STACK_BYTES ((size_t)20 * 1024)
#define USUAL_SIGNAL_FRAME_BYTES 4096

/* Each thread that has had the timer keeps its signal stack. */
#define MAX_TIMER_THREADS 16

#define CHUNK_BYTES 4096

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

/* Fills in the registers by DWARF number, and returns sp. */
static uintptr_t read_registers(const mcontext_t *context, uint64_t *out)
{
#if defined(__x86_64__) || defined(__i386__)
#ifdef __x86_64__
    static const uint8_t order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const size_t sp = 7;
#else
    static const uint8_t order[] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP,
                                    REG_EBP, REG_ESI, REG_EDI, REG_EIP};
    const size_t sp = 4;
#endif
    for (size_t i = 0; i < COUNT_OF(order); i++)
        out[i] = (uintptr_t)context->gregs[order[i]];
    return (uintptr_t)out[sp];
#elif defined(__aarch64__)
    for (size_t i = 0; i < COUNT_OF(context->regs); i++)
        out[i] = context->regs[i];
    out[32] = context->pc;
    return out[31] = context->sp;
#else
    (void)context;
    return out[0] = 0;
#endif
}

/* The kernel does the copy and stops at the first page that is not readable, so nothing faults. */
static uint32_t copy_stack(int tid, uintptr_t sp, uint8_t out[PROTO_STACK_BYTES])
{
    struct iovec to = {out, PROTO_STACK_BYTES}, from[PROTO_STACK_BYTES / CHUNK_BYTES + 1];
    for (size_t i = 0; i < COUNT_OF(from); i++) {
        size_t length = CHUNK_BYTES - sp % CHUNK_BYTES;
        from[i] = (struct iovec){(void *)sp, length}; // NOLINT(performance-no-int-to-ptr)
        sp += length;
    }
    /* By the thread's id: the process's id has no memory once the main thread has exited. */
    long copied = syscall(SYS_process_vm_readv, tid, &to, 1L, from, COUNT_OF(from), 0L);
    return copied < 0 ? 0 : (uint32_t)copied;
}

/* Raw system calls, because before glibc 2.34 the timer functions needed librt. 0 disarms it. */
static void arm_timer(const struct stack_state *state, uint64_t cpu_ns)
{
    long period_and_delay[] = {0, 0, (long)(cpu_ns / NS_PER_S), (long)(cpu_ns % NS_PER_S)};
    syscall(SYS_timer_settime, state->timer, 0, period_and_delay, NULL);
}

/*
 * Not through the vDSO, which makes a system call of its own for a thread's clock. If the signal
 * has interrupted Windows code, Wine 11.5 and later trap any system call from outside libc.
 */
static uint64_t kernel_clock_ns(clockid_t clock)
{
    long time[2] = {0};
    syscall(SYS_clock_gettime, clock, time);
    return (uint64_t)time[0] * NS_PER_S + (uint64_t)time[1];
}

static void take_sample(struct stack_state *state, uint64_t frame, const ucontext_t *context)
{
    struct proto_stacks *shared = state->shared;
    /* Unlike a load, this keeps the writes to the slot from passing the store of the last count. */
    uint64_t count = atomic_fetch_add(&shared->count, 0), now_ns = kernel_clock_ns(CLOCK_MONOTONIC);
    /* The kernel checks the timer only at its ticks, so a period is often longer than we asked. */
    uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t ran_ns = state->stall_ns ? cpu_ns - state->sampled_cpu_ns : PROTO_STACK_PERIOD_NS;
    state->sampled_cpu_ns = cpu_ns;
    state->stall_ns += ran_ns;
    uint64_t period_ns = proto_stack_period_ns(state->stall_ns);

    struct proto_stack_sample *sample = &shared->samples[count % PROTO_STACK_SAMPLES];
    sample->frame = frame;
    sample->time_ns = now_ns;
    sample->period_ns = ran_ns <= 3 * period_ns ? ran_ns : period_ns;
    sample->tid = (uint32_t)state->timer_tid;
    uintptr_t sp = read_registers(&context->uc_mcontext, sample->registers);
    sample->stack_bytes = copy_stack(state->timer_tid, sp, sample->stack);
    proto_publish(&shared->count, count + 1);
    arm_timer(state, period_ns);
}

/* A timer of CPU time expires only while its thread runs, so this interrupts no blocking call. */
static void on_timer(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    int saved_errno = errno;
    struct stack_state *state = &client_get()->stacks;
    const struct session *session = client_get()->current;
    if (info->si_code == SI_TIMER && session && is_playing(session->play) && state->timer_tid &&
        proto_peek(&state->shared->timer_wanted))
        take_sample(state, proto_peek(&session->shm->game.head) + 1, context);
    errno = saved_errno;
}

static bool has_our_handler(const struct sigaction *action)
{
    return action->sa_flags & SA_SIGINFO && action->sa_sigaction == on_timer;
}

/* A signal that the thread blocks would stay pending, and end its next ppoll() or sigwait(). */
static bool signal_is_free(void)
{
    struct sigaction action;
    sigset_t blocked;
    return sigaction(TIMER_SIGNAL, NULL, &action) == 0 &&
           (action.sa_handler == SIG_DFL || has_our_handler(&action)) &&
           pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, TIMER_SIGNAL);
}

static bool has_large_signal_stack(void)
{
    stack_t stack;
    size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
    frame_bytes = frame_bytes ? frame_bytes : USUAL_SIGNAL_FRAME_BYTES;
    return sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE) &&
           stack.ss_size >= 2 * frame_bytes + HANDLERS_STACK_BYTES;
}

static bool is_under_wine(void)
{
    static const char *const loaders[] = {"wine", "wine64", "wine-preloader", "wine64-preloader"};
    const char *path = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    const char *slash = path ? strrchr(path, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(loaders); i++)
        if (!strcmp(slash + 1, loaders[i]))
            return true;
    return false;
}

static bool add_signal_stack(void)
{
    /* Wine's signal handlers find their thread's data by the address of its signal stack. */
    if (is_under_wine())
        return false;
    size_t guard_bytes = (size_t)getpagesize(), size = guard_bytes + SIGNAL_STACK_BYTES;
    char *memory = map_over(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1);
    if (memory == MAP_FAILED)
        return false;
    stack_t stack = {.ss_sp = memory + guard_bytes, .ss_size = SIGNAL_STACK_BYTES};
    if (mprotect(memory, guard_bytes, PROT_NONE) == 0 && sigaltstack(&stack, NULL) == 0)
        return true;
    munmap(memory, size);
    return false;
}

static void delete_timer(struct stack_state *state)
{
    if (atomic_exchange(&state->timer_tid, 0))
        syscall(SYS_timer_delete, state->timer);
}

/* Gives the timer to the calling thread, for as long as the game leaves the signal to us. */
static void check_timer(struct stack_state *state, int tid)
{
    bool free = signal_is_free(), has_stack = has_large_signal_stack();
    if (!free || !has_stack || state->timer_tid != tid)
        delete_timer(state);
    if (!free || state->timer_tid ||
        (!has_stack && (state->signal_stacks++ >= MAX_TIMER_THREADS || !add_signal_stack())))
        return;

    struct sigaction action = {.sa_sigaction = on_timer,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    event._sigev_un._tid = tid;
    /* The game's own signals wait until the handler has returned. */
    sigfillset(&action.sa_mask);
    if (sigaction(TIMER_SIGNAL, &action, NULL) == 0 &&
        syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &state->timer) == 0)
        state->timer_tid = tid;
}

/* Restarts the timer for the frame that begins now. Returns whether there is one. */
static bool tend_timer(struct stack_state *state, const struct proto_session *shm, uint64_t now_ns)
{
    uint64_t threshold_ns = proto_peek(&shm->feedback.threshold_ns);
    if (!(state->allowed & HICCUP_STACKS_TIMER) || !proto_peek(&state->shared->timer_wanted)) {
        delete_timer(state);
        return false;
    }
    if (now_ns >= state->next_check_ns) {
        state->next_check_ns = now_ns + NS_PER_S;
        check_timer(state, (int)syscall(SYS_gettid));
    }
    state->stall_ns = 0;
    if (state->timer_tid)
        arm_timer(state, threshold_ns / 2);
    return state->timer_tid;
}

static void tend_ptracer(struct stack_state *state)
{
    /* Wine has named wineserver, which needs that for ReadProcessMemory() and debug registers. */
    bool allowed = state->allowed & HICCUP_STACKS_PTRACER && !is_under_wine();
    uint32_t daemon = allowed ? proto_peek(&state->shared->daemon_pid) : 0;
    /* 0 would remove a ptracer that the game has named, and -1 would admit every process. */
    if (daemon != state->ptracer && daemon > 0 && daemon <= INT32_MAX)
        prctl(PR_SET_PTRACER, (unsigned long)daemon);
    state->ptracer = daemon;
}

bool stacks_tend(const struct session *session, uint64_t now_ns)
{
    struct stack_state *state = &client_get()->stacks;
    if (!state->shared && !state->allowed)
        return false;
    struct caller caller = caller_save();
    if (!state->shared) {
        state->shared = addon_share(PROTO_ADDON_STACKS, sizeof *state->shared);
        state->answer_due_ns = now_ns + NS_PER_S;
    }
    bool every_frame = false;
    if (state->shared) {
        tend_ptracer(state);
        every_frame = tend_timer(state, session->shm, now_ns) || now_ns < state->answer_due_ns;
    }
    caller_restore(caller);
    return every_frame;
}

void stacks_start(void)
{
    const char *timer = secure_getenv(PROTO_STACKS_ENV_TIMER);
    if (timer && !strcmp(timer, "1"))
        client_get()->stacks.allowed |= HICCUP_STACKS_TIMER;
}

void stacks_unload(void)
{
    struct sigaction action;
    if (!client_get()->stacks.shared)
        return;
    client_get()->stacks.allowed = 0;
    delete_timer(&client_get()->stacks);
    if (sigaction(TIMER_SIGNAL, NULL, &action) == 0 && has_our_handler(&action))
        sigaction(TIMER_SIGNAL, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

int hiccup_allow_stacks(unsigned how)
{
    if (how & ~(unsigned)(HICCUP_STACKS_TIMER | HICCUP_STACKS_PTRACER))
        return -EINVAL;
    bool busy = how & HICCUP_STACKS_TIMER && !signal_is_free();
    client_get()->stacks.allowed |= busy ? how & ~(unsigned)HICCUP_STACKS_TIMER : how;

    /* This is the frame thread. Let its next frame act on the change. */
    struct session *session = session_acquire();
    if (session) {
        session->clock.next_check_ns = 0;
        session_release(session);
    }
    return busy ? -EBUSY : 0;
}
