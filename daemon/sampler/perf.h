/*
 * Samples of a running thread, from perf. The kernel copies the thread's registers and stack in a
 * timer interrupt, and only while the thread runs in user space, so no system call is disturbed.
 */
#ifndef DAEMON_SAMPLER_PERF_H
#define DAEMON_SAMPLER_PERF_H

#include <sys/types.h>

#include "daemon/unwind/snapshot.h"

struct perf {
    int fd; /* -1 while closed; readable when the ring is half full */
    pid_t pid;
    struct perf_event_mmap_page *ring;
    uint64_t period_ns;
};

/*
 * The kernel takes over 10 ms to open a machine's first event. This opens one that counts nothing,
 * for the life of the process, so that perf_open() is quick.
 */
void perf_warm_up(void);

/* Starts to sample at each `period_ns` of the thread's CPU time. Returns 0 or -errno. */
int perf_open(struct perf *perf, pid_t pid, pid_t tid, uint64_t period_ns);
void perf_set_period(struct perf *perf, uint64_t period_ns);
void perf_close(struct perf *perf);

/* Takes the oldest sample, which is valid until the next call. False if there is none. */
bool perf_next(struct perf *perf, struct snapshot *snapshot, uint64_t *time_ns);

#endif
