/* What this machine lets the calling process do to take other processes' stacks. */
#ifndef COMMON_BASE_STACK_ACCESS_H
#define COMMON_BASE_STACK_ACCESS_H

#include <sys/types.h>

#include "common/base/json.h"

/* Whether it may use perf at all. It opens no event, so it does not block. */
bool stack_access_has_perf(void);

/* Whether it may look into the processes of that user. */
bool stack_access_covers(uid_t uid);

/* Whether Yama lets it read only the processes that it has started or that name it as ptracer. */
bool stack_access_needs_ptracer(void);

/*
 * Adds "stacks" to a daemon's status for that user. Its "running" and "sleeping" say whether such
 * threads can be sampled: "yes", "other_user", "perf_refused", "launched_only" (Yama's ptrace_scope
 * is 1) or "ptrace_refused".
 */
void stack_access_describe(uid_t uid, cJSON *status);

#endif
