/*
 * Lets new events past those that got a 403 or a 5xx. No I/O.
 *
 * Such a status may be the endpoint's answer to everything, or a firewall's answer to one event.
 * The events of the failed request are held back, so that newer ones are tried without them, and
 * are sent again in passes, each a round of batch_bisect.h. Nothing is ever set aside.
 *
 * Only an accepted request shows that the endpoint works, so it earns credit for a few failures
 * without back-off. With no credit, each try is one held event, from a different place each time.
 */
#ifndef DAEMON_DELIVER_BYPASS_H
#define DAEMON_DELIVER_BYPASS_H

#include "daemon/deliver/batch_bisect.h"

/*
 * An overloaded endpoint accepts a request now and then, which would earn credit without end. So
 * after this many failures in one pass, each further one is followed by a wait.
 */
#define BYPASS_UNPACED_FAILURES 64

/* All zero holds nothing back. */
struct bypass {
    int64_t first_id, last_id; /* the waiting events up to `last_id` are held */
    unsigned credit;
    unsigned probes;       /* single events tried without credit since `last_id` grew */
    bool some_refused;     /* the endpoint takes events, but not those that are held */
    uint64_t newer_due_ns; /* the back-off of the events that are not held, or 0 */

    /* The pass under way. */
    struct batch_bisect pass;
    unsigned failures; /* of requests that were covered by credit */
    bool resting;      /* between two passes */
    bool still_needed; /* the pass has met a 403 or a 5xx */

    unsigned waits;  /* back-offs in a row */
    uint64_t due_ns; /* when to send held events next */
};

/* The held events to send next: at most `max_events`, or with 0 any number, after that id. */
struct bypass_range {
    int64_t after_id;
    size_t max_events;
};

struct bypass_range bypass_next(const struct bypass *bypass);

/* A request of newer events has failed. With no credit, held and newer events wait that long. */
void bypass_hold(struct bypass *bypass, int64_t first_id, int64_t last_id, uint64_t now_ns,
                 uint64_t held_wait_ns, uint64_t newer_wait_ns);

/* A request was accepted. `held` says whether its events were held ones. */
void bypass_accepted(struct bypass *bypass, bool held, uint64_t now_ns);

enum bypass_wait {
    BYPASS_GO_ON,
    BYPASS_PACE,     /* wait for the shortest delay */
    BYPASS_BACK_OFF, /* wait longer each time */
};

/* A request of held events has failed; with `may_be_firewall`, by a 403 or a 5xx. */
enum bypass_wait bypass_refused(struct bypass *bypass, int64_t last_id, size_t count,
                                bool may_be_firewall);

/* bypass_next() has found no event. Returns true if some are still held, for a later pass. */
bool bypass_end_pass(struct bypass *bypass);

#endif
