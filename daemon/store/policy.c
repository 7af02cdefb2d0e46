#include "daemon/store/policy.h"

#include "common/base/hash.h"

/* With SplitMix64's finalizer, so that ids such as "player-17" spread evenly too. */
static uint64_t hash(const char *text)
{
    uint64_t bits = hash_text(text);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

bool policy_in_sample(const char *anonymous_id, double rate)
{
    return (double)(hash(anonymous_id) >> 11) * 0x1p-53 < rate;
}

bool policy_under_cap(uint64_t events_today, uint64_t cap, bool urgent)
{
    if (!cap)
        return true;
    uint64_t kept_for_urgent = cap > 1 ? (cap - 1) / 10 + 1 : 0;
    return events_today < (urgent ? cap : cap - kept_for_urgent);
}

bool policy_under_minor_cap(uint64_t minor_events_today, uint64_t cap)
{
    return !cap || minor_events_today < cap / 4;
}
