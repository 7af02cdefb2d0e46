/*
 * Finds the events that a destination will never take, and lets the others past them. Pure.
 *
 * A refused batch is halved until one event is refused alone. That one is passed over, because a
 * wrong key can look the same. The acceptance of a later event ends a round, and all that were
 * passed over are offered again. One is set aside only if it is still refused after enough rounds.
 */
#ifndef DAEMON_DELIVER_BATCH_BISECT_H
#define DAEMON_DELIVER_BATCH_BISECT_H

#include "common/base/base.h"

/* For an answer that a failing server gives too. One that mostly fails must not lose an event. */
#define SIEVE_ROUNDS_IF_UNSURE 32

/* All zero is a fresh start. */
struct sieve {
    size_t max_events;  /* for the next batch; 0 is no limit */
    int64_t passed_id;  /* the next batch starts after this event; 0 when none was passed over */
    int64_t suspect_id; /* the events up to this one were passed over in each of the last... */
    unsigned rounds;    /* ...this many rounds */
};

enum sieve_step {
    SIEVE_HALVED,
    SIEVE_PASSED_OVER,
    SIEVE_SET_ASIDE,
};

/* Makes the next batch half as large as one of `count` events. */
void sieve_halve(struct sieve *sieve, size_t count);

/* Each takes the batch's last id. True if events that were passed over are now due again. */
bool sieve_accepted(struct sieve *sieve, int64_t last_id);
enum sieve_step sieve_refused(struct sieve *sieve, int64_t last_id, size_t count,
                              unsigned enough_rounds);

#endif
