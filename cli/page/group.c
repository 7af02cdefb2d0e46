#include "cli/page/group.h"

#include <stdlib.h>
#include <string.h>

#include "common/events/histogram.h"

/* Widens the range of slots to include those from `first` to just before `end`. */
static void cover(struct frame_counts *frames, size_t first, size_t end)
{
    if (!frames->counts)
        frames->first_slot = first;
    first = min_u64(first, frames->first_slot);
    end = max_u64(end, frames->first_slot + frames->slot_count);
    if (end - first == frames->slot_count)
        return;
    uint64_t *counts = xcalloc(end - first, sizeof *counts);
    if (frames->counts)
        memcpy(counts + (frames->first_slot - first), frames->counts,
               frames->slot_count * sizeof *counts);
    free(frames->counts);
    *frames = (struct frame_counts){first, end - first, counts};
}

/* A window without such times has "", which adds nothing. */
static void add_frames(struct frame_counts *frames, const char *histogram)
{
    struct histogram_decoded decoded;
    if (histogram_decode(histogram, &decoded) != 0)
        return;
    for (size_t i = 0; i < decoded.size; i++) {
        size_t slot = decoded.entries[i].slot;
        cover(frames, slot, slot + 1);
        frames->counts[slot - frames->first_slot] += decoded.entries[i].count;
    }
}

void group_add(struct group *group, const struct window *window)
{
    group->count++;
    totals_add(&group->totals, &window->totals);
    for (enum family family = 0; family < FAMILIES; family++)
        if (group->has_all_families || family == FAMILY_PRESENT)
            add_frames(&group->frames[family], window->histograms[family]);
}

void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms)
{
    const struct frame_counts *frames = &group->frames[family];
    struct histogram sum = {0};
    for (size_t i = 0; i < frames->slot_count; i++)
        sum.total += sum.counts[frames->first_slot + i] = frames->counts[i];
    for (size_t i = 0; i < count; i++) {
        out_ms[i] = histogram_percentile_ms(&sum, percents[i]);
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
