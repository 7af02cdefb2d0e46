#include "tests/support/stalls.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

#define CROWD 6

static void spin_until(uint64_t end_ns)
{
    while (monotonic_ns() < end_ns)
        continue;
}

void stall_spinning(uint64_t ns)
{
    spin_until(monotonic_ns() + ns);
}

void stall_sleeping(uint64_t ns)
{
    usleep((useconds_t)(ns / 1000));
}

struct holder {
    pthread_mutex_t mutex;
    pthread_barrier_t held;
    uint64_t end_ns;
};

static void *hold(void *context)
{
    struct holder *holder = context;
    pthread_mutex_lock(&holder->mutex);
    pthread_barrier_wait(&holder->held);
    spin_until(holder->end_ns);
    pthread_mutex_unlock(&holder->mutex);
    return NULL;
}

void stall_on_mutex(uint64_t ns)
{
    struct holder holder = {.mutex = PTHREAD_MUTEX_INITIALIZER, .end_ns = monotonic_ns() + ns};
    pthread_t thread;
    pthread_barrier_init(&holder.held, NULL, 2);
    if (pthread_create(&thread, NULL, hold, &holder) != 0)
        test_fail("cannot start a thread");
    pthread_barrier_wait(&holder.held);
    pthread_mutex_lock(&holder.mutex);
    pthread_mutex_unlock(&holder.mutex);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&holder.held);
}

static void hog(void *end_ns)
{
    spin_until(*(uint64_t *)end_ns);
    _exit(EXIT_SUCCESS);
}

void stall_in_crowd(uint64_t ns)
{
    uint64_t end_ns = monotonic_ns() + ns;
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_getaffinity(0, sizeof before, &before);
    sched_setaffinity(0, sizeof one, &one);
    pid_t crowd[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = process_fork(hog, &end_ns);
    spin_until(end_ns);
    sched_setaffinity(0, sizeof before, &before);
    for (size_t i = 0; i < CROWD; i++)
        process_wait(crowd[i]);
}

void stall_on_disk(uint64_t ns)
{
    /* Small writes to a fast disk are over so soon that waking up takes longer. */
    static char block[4 * MIB];
    uint64_t end_ns = monotonic_ns() + ns;
    char path[] = BUILD_DIR "/stall-XXXXXX";
    int fd = mkostemp(path, O_CLOEXEC);
    unlink(path);
    while (monotonic_ns() < end_ns)
        if (pwrite(fd, block, sizeof block, 0) < 0 || fsync(fd) != 0)
            test_fail("cannot write %s: %s", path, strerror(errno));
    close(fd);
}
