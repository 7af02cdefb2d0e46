/* Makes the links of common/base/binary_links.h for one session. */
#ifndef DAEMON_PROBES_STACKS_BINARIES_H
#define DAEMON_PROBES_STACKS_BINARIES_H

#include "daemon/probes/stacks/unwinder.h"
#include "daemon/sampler/messages.h"

/* Those that one session has linked, as hashes of their ids. All zero is none. */
struct binaries {
    uint64_t linked[16];
    size_t count;
};

/* Makes the link off the loop, unless the session has already made it. */
void binaries_link(struct binaries *binaries, const struct unwinder *unwinder,
                   const struct sampler_binary *binary);

#endif
