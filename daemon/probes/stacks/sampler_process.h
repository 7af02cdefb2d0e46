/* The daemon's end of one sampler. Nothing here waits for the process. */
#ifndef DAEMON_PROBES_STACKS_SAMPLER_PROCESS_H
#define DAEMON_PROBES_STACKS_SAMPLER_PROCESS_H

#include "daemon/probes/stacks/unwinder.h"
#include "daemon/sampler/messages.h"

#define MAX_SAMPLERS 16

struct sampler_process;

/* `reply` has been checked. NULL means that the process has failed: call sampler_process_stop(). */
typedef void sampler_reply_fn(void *context, const struct sampler_reply *reply);

/* Returns 0, -EUSERS while there are MAX_SAMPLERS, or another -errno. */
int sampler_process_start(struct sampler_process **out, struct unwinder *unwinder, pid_t game,
                          uid_t uid, sampler_reply_fn *on_reply, void *context);

/* There is no callback after this. The process is freed once it has exited. */
void sampler_process_stop(struct sampler_process *sampler, bool kill);

/* `fd` may be -1. Returns 0 or -errno: -EAGAIN if the sampler is far behind. */
int sampler_process_send(struct sampler_process *sampler, const void *request, size_t size, int fd);

/* Whether a packet of that size would leave room for the requests that must not be lost. */
bool sampler_process_has_room(const struct sampler_process *sampler, size_t size);

/* At the daemon's end: gives stopped samplers a moment to exit, and frees them. */
void sampler_processes_reap(struct list *samplers);

#endif
