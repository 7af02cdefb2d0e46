/* What /proc tells any user of a game's frame thread. */
#ifndef DAEMON_PROCFS_THREAD_H
#define DAEMON_PROCFS_THREAD_H

#include <sys/types.h>

#include "common/base/base.h"

/* A stretch of a thread's life. For the rest of it, the thread was asleep. */
struct thread_times {
    uint64_t total_ns;
    uint64_t running_ns;
    uint64_t queued_ns; /* runnable, without a core */
};

enum thread_state {
    THREAD_UNSEEN, /* it has ended, or /proc hides it */
    THREAD_RUNNABLE,
    THREAD_SLEEPING,
    THREAD_ON_DISK, /* in an uninterruptible sleep, to be exact */
    THREAD_STOPPED,
};

struct thread {
    pid_t pid;
    uint32_t own_tid; /* as the game knows it */
    pid_t tid;        /* in the daemon's PID namespace; 0 if it was not found */
    int times_fd;     /* -1 until the first thread_read_times */
    uint64_t next_search_ns;
};

void thread_init(struct thread *thread, pid_t pid);
void thread_close(struct thread *thread);

/* Switches to the thread that the game knows by that id. True if the thread has changed. */
bool thread_follow(struct thread *thread, uint32_t own_tid, uint64_t now_ns);

/* Sets the running and queued time since the thread began. False if they cannot be read. */
bool thread_read_times(struct thread *thread, struct thread_times *times);

enum thread_state thread_read_state(const struct thread *thread);
uint64_t thread_read_major_faults(const struct thread *thread);

/* Whether a debugger is attached, or the process is writing a core dump. */
bool thread_is_debugged(const struct thread *thread);

#endif
