/* The daemon's "live" answers, kept steady from one to the next and across its restarts. */
#ifndef CLI_TOP_FEED_H
#define CLI_TOP_FEED_H

#include "cli/query/remote.h"

struct feed {
    int socket_fd; /* -1 at first */
    /*
     * NULL while no daemon answers. Each game also has "still_s", the time that it has been playing
     * without a frame, and "held":true while its "window" is the last one that was worth showing.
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
