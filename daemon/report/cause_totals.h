/* The `present_` hiccups of a window, or of a part of it, by cause. */
#ifndef DAEMON_REPORT_CAUSE_TOTALS_H
#define DAEMON_REPORT_CAUSE_TOTALS_H

#include "common/base/json.h"
#include "common/events/fields.h"

struct cause_totals {
    uint64_t counts[PROTO_CAUSES];
    uint64_t ns[PROTO_CAUSES];
};

static inline void cause_totals_add(struct cause_totals *totals, enum proto_cause cause,
                                    uint64_t ns)
{
    totals->counts[cause]++;
    totals->ns[cause] += ns;
}

/* Adds the time of each cause that occurred, and its count; with `zeros`, every cause's count. */
static inline void cause_totals_describe(const struct cause_totals *totals, bool zeros,
                                         cJSON *properties)
{
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        if (totals->counts[cause] || zeros)
            json_add_count(properties, cause_field(cause), totals->counts[cause]);
        if (totals->counts[cause])
            json_add_ms(properties, cause_time_field(cause).text, totals->ns[cause]);
    }
}

#endif
