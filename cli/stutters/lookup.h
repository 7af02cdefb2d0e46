/*
 * Runs a task that needs symbols in a child process, so that the caller never waits longer than it
 * chooses. A large debug file takes seconds to read.
 */
#ifndef CLI_STUTTERS_LOOKUP_H
#define CLI_STUTTERS_LOOKUP_H

#include <sys/types.h>

#include "cli/stutters/local_symbols.h"

/* All zero is idle. */
struct lookup {
    pid_t child;
    int answer_fd;
    struct buffer answer;
};

/* Returns its result, which the caller deletes. */
typedef cJSON *lookup_task(const void *input, struct symbol_cache *cache);

/*
 * `symbols` must not be open: the child opens its copy, without debuginfod. If no child can start,
 * the lookup stays idle.
 */
void lookup_start(struct lookup *lookup, struct local_symbols *symbols, lookup_task *task,
                  const void *input);

/* Gives the task the lowest priority, so that it takes no time from a game. */
void lookup_yield(const struct lookup *lookup);

static inline bool lookup_is_busy(const struct lookup *lookup)
{
    return lookup->child > 0;
}

/*
 * Waits at most that long for the result, which the caller deletes. Returns NULL if the task goes
 * on, and also if it failed. Only in the first case is the lookup still busy.
 */
cJSON *lookup_wait(struct lookup *lookup, uint64_t timeout_ns);

/* Kills the task. It leaves a zombie rather than wait, so call it only shortly before exit. */
void lookup_abandon(struct lookup *lookup);

/* The task's result without any symbols, at once and in this process. */
cJSON *lookup_without_symbols(lookup_task *task, const void *input);

#endif
