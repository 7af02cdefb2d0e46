/* When the frame under way began, for the probes that watch a frame before it ends. */
#ifndef DAEMON_PROBES_PROGRESS_H
#define DAEMON_PROBES_PROGRESS_H

#include "daemon/probes/probe.h"

/* Starts as all zero. */
struct progress {
    bool playing;      /* the game is not paused, and is past its start-up */
    uint64_t since_ns; /* on the daemon's clock, and never ahead of it */
    uint64_t last_frame;
    uint64_t resume_ns;
};

/* Call it after each reading. Returns false if the game is playing and still in the same frame. */
bool progress_update(struct progress *progress, const struct probe_host *host, uint64_t now_ns);

#endif
