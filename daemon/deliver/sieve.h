/*
 * Finds the events that a destination will never take, and lets the others past them. Pure.
 *
 * A refused batch is halved until one event is refused alone. That one is passed over, because a
 * wrong key can look the same. Once a later event was accepted it gets another try, and only if it
 * is then refused alone again is it set aside.
 */
#ifndef DAEMON_DELIVER_SIEVE_H
#define DAEMON_DELIVER_SIEVE_H

#include "daemon/base/base.h"

/* All zero is a fresh start. */
struct sieve {
    size_t max_events;   /* for the next batch; 0 is no limit */
    int64_t passed_id;   /* the next batch starts after this event; 0 when none was passed over */
    int64_t last_try_id; /* the events up to this one are on their last try */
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
enum sieve_step sieve_refused(struct sieve *sieve, int64_t last_id, size_t count);

#endif
