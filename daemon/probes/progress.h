/* Since when a game has been at its present frame, for the probes that watch one in the making. */
#ifndef DAEMON_PROBES_PROGRESS_H
#define DAEMON_PROBES_PROGRESS_H

#include "daemon/probes/probe.h"

/* Starts as all zero. */
struct progress {
    bool playing;      /* it is not paused, and is past its start-up */
    uint64_t since_ns; /* on the daemon's clock, and never ahead of it */
    uint64_t last_frame;
    uint64_t resume_ns;
};

/* Call it after each reading. True unless the game is playing, and at the same frame as before. */
bool progress_follow(struct progress *progress, const struct probe_host *host, uint64_t now_ns);

#endif
