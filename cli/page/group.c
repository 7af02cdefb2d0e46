#include "cli/page/group.h"

#include <stdlib.h>

void group_add(struct group *group, const struct window *window)
{
    group->count++;
    totals_add(&group->totals, &window->totals);
    /* A window without such times has "", which adds nothing. */
    for (enum family family = 0; family < FAMILIES; family++)
        if (group->has_all_families || family == FAMILY_PRESENT)
            histogram_range_merge(&group->frames[family], window->histograms[family]);
}

void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms)
{
    for (size_t i = 0; i < count; i++) {
        out_ms[i] = histogram_range_percentile_ms(&group->frames[family], percents[i]);
        /* The middle of the last bucket can lie above the slowest frame. */
        if (family == FAMILY_PRESENT && out_ms[i] > group->totals.worst_ms)
            out_ms[i] = group->totals.worst_ms;
    }
}

void group_free(struct group *group)
{
    free(group->name);
    for (enum family family = 0; family < FAMILIES; family++)
        free(group->frames[family].counts);
}
