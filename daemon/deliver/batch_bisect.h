/*
 * Finds the events that a destination always refuses, so that they do not block the rest. No I/O.
 *
 * A refused batch is halved until a single event is refused. That event is only skipped, because a
 * wrong write key gets the same response. When a later event is accepted, a round ends and all
 * skipped events are sent again. An event that is still refused after enough rounds is rejected.
 */
#ifndef DAEMON_DELIVER_BATCH_BISECT_H
#define DAEMON_DELIVER_BATCH_BISECT_H

#include <limits.h>

#include "common/base/base.h"

/* Rounds for a response that a failing server also gives, so that flakiness loses no event. */
#define BATCH_BISECT_ROUNDS_IF_UNSURE 32
#define BATCH_BISECT_NEVER_REJECT UINT_MAX

/* All zero is a fresh start. */
struct batch_bisect {
    size_t max_events;  /* for the next batch; 0 is no limit */
    int64_t skipped_id; /* the next batch starts after this event; 0 if none was skipped */
    int64_t suspect_id; /* the events up to this one were skipped in the last `rounds` rounds */
    unsigned rounds;
};

enum batch_bisect_step {
    BATCH_BISECT_HALVED,
    BATCH_BISECT_SKIPPED,
    BATCH_BISECT_REJECTED,
};

/* Make the next batch half as large as one of `count` events, or twice as large as the last. */
void batch_bisect_halve(struct batch_bisect *bisect, size_t count);
void batch_bisect_double(struct batch_bisect *bisect);

/* `last_id` is the batch's last event. Returns true if skipped events are due again. */
bool batch_bisect_accepted(struct batch_bisect *bisect, int64_t last_id);
enum batch_bisect_step batch_bisect_refused(struct batch_bisect *bisect, int64_t last_id,
                                            size_t count, unsigned enough_rounds);

#endif
