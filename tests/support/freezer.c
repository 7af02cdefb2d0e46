#include "tests/support/freezer.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <ucontext.h>

static struct {
    void (*call)(void);
    unsigned steps;
    volatile unsigned steps_left;
    volatile bool inside;
    pthread_t thread;
    sem_t stopped, thawed;
} frozen;

#ifdef __x86_64__
/* While this flag is set, the processor raises SIGTRAP after each instruction. */
#define TRAP_FLAG 0x100

static void on_trap(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    if (frozen.steps_left) {
        frozen.steps_left--;
        *flags |= TRAP_FLAG;
        return;
    }
    *flags &= ~TRAP_FLAG;
    sem_post(&frozen.stopped);
    sem_wait(&frozen.thawed);
}

void freezer_prepare(void)
{
    test_needs_plain_build();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
}

static void start_stepping(void)
{
    __asm__ volatile("int3" ::: "memory");
}
#else
void freezer_prepare(void)
{
    test_skip("steps a thread with the trap flag of x86-64");
}

static void start_stepping(void)
{
}
#endif

static void *step_into_call(void *unused)
{
    start_stepping();
    frozen.call();
    frozen.inside = false;
    frozen.steps_left = 0;
    return unused;
}

void freeze(void (*call)(void), unsigned steps)
{
    frozen.call = call;
    frozen.steps = frozen.steps_left = steps;
    frozen.inside = true;
    sem_init(&frozen.stopped, 0, 0);
    sem_init(&frozen.thawed, 0, 0);
    EXPECT(pthread_create(&frozen.thread, NULL, step_into_call, NULL) == 0);
    sem_wait(&frozen.stopped);
}

bool thaw(void)
{
    bool inside = frozen.inside;
    sem_post(&frozen.thawed);
    pthread_join(frozen.thread, NULL);
    return inside;
}

unsigned frozen_steps(void)
{
    return frozen.steps;
}
