/* Polls the daemon's "live" state, and reconnects when the daemon restarts. */
#ifndef CLI_TOP_FEED_H
#define CLI_TOP_FEED_H

#include "cli/query/rpc.h"

struct feed {
    int socket_fd; /* -1 at first */
    /*
     * NULL while no daemon answers. Each game gains "still_s", the time that it has played without
     * a frame, and "held":true while the new window is too short to show and "window" is the last.
     */
    cJSON *live;
    struct buffer why; /* why there is no answer */
    uint64_t asked_ns;
};

/* Asks once, connecting if need be. */
void feed_update(struct feed *feed);

/* The game with that session_id, or NULL. */
cJSON *feed_game(const struct feed *feed, const char *session_id);

void feed_close(struct feed *feed);

#endif
