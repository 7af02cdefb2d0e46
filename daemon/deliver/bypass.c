#include "daemon/deliver/bypass.h"

#include <math.h>

#include "daemon/deliver/batch.h"

/* Enough to halve the largest batch down to one event, and to go on a little from there. */
#define CREDIT 16U
#define MAX_CREDIT 64U

/* Its multiples spread evenly between 0 and 1, however many there are. */
#define GOLDEN_RATIO 0.6180339887

struct bypass_range bypass_next(const struct bypass *bypass)
{
    if (bypass->credit)
        return (struct bypass_range){bypass->refused_id, bypass->max_events};
    /* The newest event comes first, since what the firewall dislikes may be over. */
    double back = fmod(bypass->probes * GOLDEN_RATIO, 1);
    bool in_pass = bypass->refused_id && bypass->refused_id < bypass->last_id;
    int64_t span = bypass->last_id - (in_pass ? bypass->refused_id : bypass->first_id - 1);
    return (struct bypass_range){bypass->last_id - 1 - (int64_t)(back * (double)span), 1};
}

void bypass_hold(struct bypass *bypass, int64_t first_id, int64_t last_id, uint64_t now_ns,
                 uint64_t wait_ns)
{
    uint64_t due_ns = bypass->credit ? now_ns : now_ns + wait_ns;
    if (!bypass->last_id) {
        *bypass = (struct bypass){.first_id = first_id, .waits = 1, .due_ns = due_ns};
    } else if (first_id != last_id) {
        /* The batch may have good events too. They must not wait for a pass over the older ones. */
        if (bypass->resting) {
            bypass->refused_id = bypass->last_id;
            bypass->max_events = 0;
            bypass->resting = false;
        }
        bypass->due_ns = min_u64(bypass->due_ns, due_ns);
        bypass->probes = 0;
    }
    bypass->last_id = last_id;
    bypass->still_needed = true;
    bypass->credit -= bypass->credit > 0;
}

void bypass_accepted(struct bypass *bypass, bool held, uint64_t now_ns)
{
    if (!bypass->last_id)
        return;
    if (held) {
        bypass->max_events = bypass->max_events < BATCH_MAX_EVENTS ? 2 * bypass->max_events : 0;
        bypass->waits = 0;
        bypass->resting = false;
    }
    bypass->credit = (unsigned)min_u64(bypass->credit + CREDIT, MAX_CREDIT);
    if (!bypass->resting)
        bypass->due_ns = now_ns;
}

enum bypass_wait bypass_refused(struct bypass *bypass, int64_t last_id, size_t count)
{
    if (!bypass->credit) {
        bypass->probes++;
        return BYPASS_BACK_OFF;
    }
    bypass->resting = false;
    bypass->max_events = count > 1 ? count / 2 : 1;
    if (count == 1)
        bypass->refused_id = last_id;
    if (--bypass->credit == 0)
        return BYPASS_BACK_OFF;
    return ++bypass->failures < BYPASS_UNPACED_FAILURES ? BYPASS_GO_ON : BYPASS_PACE;
}

bool bypass_end_pass(struct bypass *bypass)
{
    if (!bypass->refused_id || !bypass->still_needed) {
        *bypass = (struct bypass){0};
        return false;
    }
    bypass->refused_id = 0;
    bypass->max_events = 0;
    bypass->failures = 0;
    bypass->resting = true;
    bypass->still_needed = false;
    return true;
}
