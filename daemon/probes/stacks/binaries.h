/*
 * Events hold no folders, so the daemon leaves a link STATE_DIR/modules/BUILD_ID to each binary of
 * a game that a stack has named. `hiccup stutters` finds symbols through them on this machine.
 */
#ifndef DAEMON_PROBES_STACKS_BINARIES_H
#define DAEMON_PROBES_STACKS_BINARIES_H

#include "daemon/probes/stacks/unwinder.h"
#include "daemon/sampler/messages.h"

/* Those that one session has linked, as hashes of their ids. All zero is none. */
struct binaries {
    uint64_t linked[16];
    size_t count;
};

/* Makes the link off the loop, and removes the oldest if there are too many. */
void binaries_link(struct binaries *binaries, const struct unwinder *unwinder,
                   const struct sampler_binary *binary);

#endif
