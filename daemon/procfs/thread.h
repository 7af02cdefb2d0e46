/* What /proc tells any user of a game's threads. */
#ifndef DAEMON_PROCFS_THREAD_H
#define DAEMON_PROCFS_THREAD_H

#include <sys/types.h>

#include "common/base/base.h"

/* A stretch of a thread's life. For the rest of it, the thread was asleep. */
struct thread_times {
    uint64_t total_ns;
    uint64_t running_ns;
    uint64_t queued_ns; /* runnable, without a core */
    uint64_t switches;  /* how often it was given a core */
};

enum thread_state {
    THREAD_UNSEEN, /* it has ended, or /proc hides it */
    THREAD_RUNNABLE,
    THREAD_SLEEPING,
    THREAD_ON_DISK, /* in an uninterruptible sleep, to be exact */
    THREAD_STOPPED,
};

#define THREAD_NAME_SIZE 16

/* A search or a list covers no more of a process's threads, since each costs a file to read. */
#define THREAD_MAX_LISTED 512

struct thread_status {
    uint32_t own_tid;
    enum thread_state state;
    uint64_t sleeps; /* voluntary context switches since the thread began */
    bool rasterizes; /* it belongs to Mesa's software GPU */
};

static inline bool thread_is_active(enum thread_state state)
{
    return state == THREAD_RUNNABLE || state == THREAD_ON_DISK;
}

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

/* Returns how many of the process's threads it found. */
size_t thread_list(pid_t pid, pid_t tids[THREAD_MAX_LISTED]);

/* All zero if the thread has ended or is hidden. It costs twice as much as thread_read_state(). */
struct thread_status thread_read_status(pid_t pid, pid_t tid);

/* False, with an empty name, if the thread has ended or is hidden. It need not be valid UTF-8. */
bool thread_read_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE]);

/* Sets all but `total_ns`, since the thread began. False if they cannot be read. */
bool thread_read_times(struct thread *thread, struct thread_times *times);

/* The same for a thread that is read seldom. All zero if they cannot be read. */
struct thread_times thread_read_times_once(pid_t pid, pid_t tid);

enum thread_state thread_read_state(const struct thread *thread);
uint64_t thread_read_major_faults(const struct thread *thread);

/* Whether a debugger is attached, or the process is writing a core dump. */
bool thread_is_debugged(const struct thread *thread);

#endif
