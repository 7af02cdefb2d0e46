#include "daemon/deliver/bypass.h"

#include <math.h>

/* Enough to halve the largest batch down to one event, and to go on a little from there. */
#define CREDIT 16U
#define MAX_CREDIT 64U

/* Its multiples spread evenly between 0 and 1, however many there are. */
#define GOLDEN_RATIO 0.6180339887

struct bypass_range bypass_next(const struct bypass *bypass)
{
    int64_t skipped_id = bypass->pass.skipped_id;
    if (bypass->credit)
        return (struct bypass_range){skipped_id, bypass->pass.max_events};
    /* The newest event comes first, since what the firewall dislikes may be over. */
    double back = fmod(bypass->probes * GOLDEN_RATIO, 1);
    bool in_pass = skipped_id && skipped_id < bypass->last_id;
    int64_t span = bypass->last_id - (in_pass ? skipped_id : bypass->first_id - 1);
    return (struct bypass_range){bypass->last_id - 1 - (int64_t)(back * (double)span), 1};
}

void bypass_hold(struct bypass *bypass, int64_t first_id, int64_t last_id, uint64_t now_ns,
                 uint64_t held_wait_ns, uint64_t newer_wait_ns)
{
    uint64_t due_ns = bypass->credit ? now_ns : now_ns + held_wait_ns;
    if (!bypass->last_id) {
        *bypass = (struct bypass){.first_id = first_id, .waits = 1, .due_ns = due_ns};
    } else if (first_id != last_id) {
        /* The batch may have good events too. They must not wait for a pass over the older ones. */
        if (bypass->resting) {
            bypass->pass = (struct batch_bisect){.skipped_id = bypass->last_id};
            bypass->resting = false;
        }
        bypass->due_ns = min_u64(bypass->due_ns, due_ns);
        bypass->probes = 0;
    }
    bypass->last_id = last_id;
    bypass->still_needed = true;
    bypass->some_refused = bypass->credit > 0;
    if (bypass->credit)
        bypass->credit--;
    else
        bypass->newer_due_ns = now_ns + newer_wait_ns;
}

void bypass_accepted(struct bypass *bypass, bool held, uint64_t now_ns)
{
    if (!bypass->last_id)
        return;
    bypass->newer_due_ns = 0;
    if (held) {
        batch_bisect_double(&bypass->pass);
        bypass->waits = 0;
        bypass->resting = false;
    }
    bypass->credit = (unsigned)min_u64(bypass->credit + CREDIT, MAX_CREDIT);
    if (!bypass->resting)
        bypass->due_ns = now_ns;
}

enum bypass_wait bypass_refused(struct bypass *bypass, int64_t last_id, size_t count,
                                bool may_be_firewall)
{
    bypass->still_needed |= may_be_firewall;
    if (!bypass->credit) {
        bypass->probes++;
        return BYPASS_BACK_OFF;
    }
    bypass->resting = false;
    bypass->some_refused = true;
    batch_bisect_refused(&bypass->pass, last_id, count, BATCH_BISECT_NEVER_REJECT);
    if (--bypass->credit == 0)
        return BYPASS_BACK_OFF;
    return ++bypass->failures < BYPASS_UNPACED_FAILURES ? BYPASS_GO_ON : BYPASS_PACE;
}

bool bypass_end_pass(struct bypass *bypass)
{
    if (!bypass->pass.skipped_id || !bypass->still_needed) {
        *bypass = (struct bypass){0};
        return false;
    }
    bypass->pass = (struct batch_bisect){0};
    bypass->failures = 0;
    bypass->resting = true;
    bypass->still_needed = false;
    return true;
}
