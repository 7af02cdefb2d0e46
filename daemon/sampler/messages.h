/*
 * What the daemon and a game's sampler say to each other, over a SOCK_SEQPACKET socket that is the
 * sampler's standard input. Both are the same executable, so these need no version.
 */
#ifndef DAEMON_SAMPLER_MESSAGES_H
#define DAEMON_SAMPLER_MESSAGES_H

#include <sys/types.h>

#include "common/events/stack.h"
#include "daemon/procfs/thread.h"
#include "proto/stacks.h"

/* The sampler's argv[0] and the name of its process. The game's pid and uid follow. */
#define SAMPLER_NAME "hiccup-sampler"

/* Why there is no stack. docs/stacks.md explains each. */
#define STACK_MISSING_REASONS(X)    \
    X(NONE, "")                     \
    X(OFF, "off")                   \
    X(UNSAMPLED, "unsampled")       \
    X(LATE, "late")                 \
    X(KERNEL, "kernel")             \
    X(SCHEDULER, "scheduler")       \
    X(PERF_REFUSED, "perf_refused") \
    X(DENIED, "denied")             \
    X(SCATTERED, "scattered")       \
    X(UNKNOWN_CODE, "unknown_code") \
    X(UNLOADED, "unloaded")         \
    X(BUDGET, "budget")             \
    X(FAILED, "failed")

enum stack_missing {
#define X(name, word) STACK_MISSING_##name,
    STACK_MISSING_REASONS(X)
#undef X
    STACK_MISSING_COUNT,
};

enum sampler_command {
    SAMPLER_SAMPLE,  /* the frame is overdue: look at `tid` now */
    SAMPLER_PREVIEW, /* reply with what the frame's samples show so far, for a `hang` event */
    SAMPLER_BLAME,   /* the frame was a hiccup: stop sampling, and reply */
    SAMPLER_DISCARD, /* the frame was no hiccup: stop sampling */
    SAMPLER_READER,  /* carries the socket of proto/reader.h */
    SAMPLER_TIMER,   /* a struct sampler_timer_request */
};

struct sampler_request {
    enum sampler_command command;
    pid_t tid;
    uint64_t frame;
    uint64_t age_ns; /* of the frame; once it has ended, its interval */
    uint64_t end_ns; /* for a reply: later samples do not count */
    bool past_threshold;
};

/* A sample from the game's own timer. */
struct sampler_timer_request {
    struct sampler_request request;
    struct proto_stack_sample sample;
};

/* A binary of the game's that the stacks name. `id` is "" for none. */
struct sampler_binary {
    char id[STACK_MODULE_ID_SIZE];
    char path[KIB];
};

/* The daemon checks all of it, because the sampler parses what the game controls. */
struct sampler_reply {
    uint64_t frame;
    uint32_t command;
    uint32_t missing;
    struct stack_texts texts;
    char thread[THREAD_NAME_SIZE];
    char holder_thread[THREAD_NAME_SIZE];
    char file[STACK_MAX_LENGTH + 1]; /* relative to the game's folder */
    struct sampler_binary binaries[4];
};

#endif
