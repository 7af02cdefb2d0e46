#include "common/events/coverage.h"

#include "common/events/fields.h"

void coverage_add(struct coverage *coverage, const cJSON *event)
{
    coverage->covered +=
        json_get_count(event, family_field(FAMILY_PRESENT, FIELD(samples_amount)).text);
    if (!json_get(event, FIELD(frames_total)))
        return;
    coverage->total = json_get_count(event, FIELD(frames_total));
    coverage->ended = true;
}

uint64_t coverage_missing(const struct coverage *coverage)
{
    return coverage->total - min_u64(coverage->covered, coverage->total);
}
