/* The daemon's side of hiccup_allow_stacks(); see proto/stacks.h. */
#ifndef DAEMON_PROBES_STACKS_OPT_IN_H
#define DAEMON_PROBES_STACKS_OPT_IN_H

#include "daemon/probes/stacks/sampler_process.h"
#include "daemon/procfs/thread.h"

/* All zero is a game that has not opted in, for which the functions do nothing. */
struct opt_in {
    struct proto_stacks *memory;
    uint32_t ptracer;     /* our pid if the game can and must name it, or else 0 */
    uint64_t relayed;     /* of the timer's samples */
    struct thread thread; /* of the last sample */
};

void opt_in_open(struct opt_in *opt_in, struct proto_stacks *memory, pid_t game);
void opt_in_close(struct opt_in *opt_in);

/* Asks the game for the timer and the ptracer slot, but only while its sampler needs them. */
void opt_in_ask(struct opt_in *opt_in, bool sampling, bool has_perf);

/* Passes on the timer's new samples of that frame. One that the sampler has no room for is lost. */
void opt_in_relay(struct opt_in *opt_in, uint64_t frame, struct sampler_process *sampler);

#endif
