#include <math.h>

#include "common/compare/comparison.h"

/* How much of a mix may differ beyond what chance alone would move. */
#define MIX_TOLERANCE 0.1
#define VALUES_SHOWN 3

static const struct {
    enum facet facet;
    bool any_difference; /* a value that only one side has is enough */
    const char *subject;
} checks[] = {
    {FACET_APP, true, "The games differ"},
    {FACET_THRESHOLD, true, "The hiccup thresholds (ms) differ"},
    {FACET_SOURCE, true, "The sources differ"},
    {FACET_CPU_TIME_SOURCE, true, "The sources of CPU time differ"},
    {FACET_GPU, false, "The mix of hardware differs, in GPUs"},
    {FACET_CPU, false, "The mix of hardware differs, in CPUs"},
    {FACET_DEVICE, false, "The mix of hardware differs, in devices"},
};

static void warn(struct comparison *comparison, struct buffer *sentence)
{
    json_add_text(comparison->warnings, NULL, buffer_text(sentence));
    buffer_free(sentence);
}

static void add_shares(struct buffer *out, const struct value_counts *counts)
{
    double total = (double)value_counts_total(counts);
    for (size_t i = 0; i < counts->count && i < VALUES_SHOWN; i++) {
        buffer_printf(out, "%s%s", i ? ", " : "", counts->entries[i].value);
        if (counts->count > 1)
            buffer_printf(out, " (%.0f%%)", 100 * (double)counts->entries[i].sessions / total);
    }
    if (counts->count > VALUES_SHOWN)
        buffer_printf(out, " and %zu more", counts->count - VALUES_SHOWN);
}

/* Uses the total variation distance: the share of sessions that would have to change value. */
static bool mixes_differ(const struct value_counts *const mixes[2], bool any_difference)
{
    double totals[2] = {(double)value_counts_total(mixes[0]), (double)value_counts_total(mixes[1])};
    if (totals[0] == 0 || totals[1] == 0)
        return false;
    double distance = 0, by_chance = 0;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < mixes[side]->count; i++) {
            double here = (double)mixes[side]->entries[i].sessions;
            double there = (double)value_counts_get(mixes[!side], mixes[side]->entries[i].value);
            if (there == 0 && any_difference)
                return true;
            if (there > 0 && side == 1)
                continue;
            double share = (here + there) / (totals[0] + totals[1]);
            distance += fabs(here / totals[side] - there / totals[!side]) / 2;
            by_chance += sqrt(share * (1 - share) * (1 / totals[0] + 1 / totals[1]) / (2 * M_PI));
        }
    }
    return distance > by_chance + MIX_TOLERANCE;
}

static void warn_of_side(struct comparison *comparison, size_t side)
{
    struct buffer sentence = {0};
    const struct value_counts *versions = &comparison->sides[side].facets[FACET_VERSION];
    if (versions->count > 1) {
        buffer_printf(&sentence, "%c holds several versions: ", "AB"[side]);
        add_shares(&sentence, versions);
        warn(comparison, &sentence);
    }
    uint64_t uncovered = comparison->sides[side].uncovered_frames;
    if (uncovered > 0) {
        buffer_printf(
            &sentence,
            "%ju frame%s of %c %s not covered by any event, so a hiccup there is not counted",
            (uintmax_t)uncovered, uncovered == 1 ? "" : "s", "AB"[side],
            uncovered == 1 ? "is" : "are");
        warn(comparison, &sentence);
    }
    const struct extent *extent = &comparison->sections[0].extents[side];
    if (extent->fine_frames < extent->frames) {
        buffer_printf(&sentence,
                      "%.3g%% of %c's frames have a coarse histogram or none, so its percentiles "
                      "may be off by more than 1.1%%",
                      100 * (1 - extent->fine_frames / extent->frames), "AB"[side]);
        warn(comparison, &sentence);
    }
}

static void warn_of_mixes(struct comparison *comparison, const char *subject,
                          const struct value_counts *a, const struct value_counts *b,
                          bool any_difference)
{
    if (!mixes_differ((const struct value_counts *[]){a, b}, any_difference))
        return;
    struct buffer sentence = {0};
    buffer_printf(&sentence, "%s: A has ", subject);
    add_shares(&sentence, a);
    buffer_add_text(&sentence, "; B has ");
    add_shares(&sentence, b);
    warn(comparison, &sentence);
}

/* Only a replay has `present_time_source`. Every other session has presented times. */
static void warn_of_displayed_times(struct comparison *comparison)
{
    struct value_counts mixes[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        const struct side *side = &comparison->sides[i];
        uint64_t displayed =
            value_counts_get(&side->facets[FACET_PRESENT_TIME_SOURCE], times_name(true));
        if (displayed > 0)
            value_counts_add(&mixes[i], times_name(true), displayed);
        if (displayed < side_sessions(side))
            value_counts_add(&mixes[i], times_name(false), side_sessions(side) - displayed);
    }
    warn_of_mixes(comparison, "The kinds of interval differ", &mixes[0], &mixes[1], true);
    value_counts_free(&mixes[0]);
    value_counts_free(&mixes[1]);
}

/* Under vsync, the CPU or the GPU can take much longer before the player sees a change. */
static void warn_of_family(struct comparison *comparison, enum family family)
{
    const struct value_counts *sources[2] = {&comparison->sides[0].facets[FACET_CPU_TIME_SOURCE],
                                             &comparison->sides[1].facets[FACET_CPU_TIME_SOURCE]};
    if (family == FAMILY_CPU && mixes_differ(sources, true))
        return;
    const struct section *all = &comparison->sections[0];
    struct buffer sentence = {0};
    for (size_t i = 0; i < METRICS_PER_FAMILY; i++) {
        size_t metric = FAMILY_METRIC(family, i);
        if (all->verdicts[metric] != VERDICT_REGRESSION ||
            all->verdicts[FAMILY_METRIC(comparison->question->family, i)] == VERDICT_REGRESSION)
            continue;
        if (sentence.size == 0)
            buffer_printf(&sentence, "B's %s times are worse:", family_names[family]);
        else
            buffer_add_text(&sentence, ", and");
        const struct estimate *sides = all->findings[metric].sides;
        buffer_printf(&sentence, " %s rose from %.1f to %.1f%s", metrics[metric].label,
                      sides[0].value, sides[1].value, i == 0 ? " ms" : "");
    }
    if (sentence.size == 0)
        return;
    comparison->family_is_worse[family] = true;
    buffer_printf(&sentence, ". Compare them with --family %s", family_names[family]);
    warn(comparison, &sentence);
}

void comparison_warn(struct comparison *comparison)
{
    struct buffer sentence = {0};
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        enum facet facet = checks[i].facet;
        if (facet != FACET_CPU_TIME_SOURCE || comparison->question->family == FAMILY_CPU)
            warn_of_mixes(comparison, checks[i].subject, &comparison->sides[0].facets[facet],
                          &comparison->sides[1].facets[facet], checks[i].any_difference);
    }
    warn_of_displayed_times(comparison);
    warn_of_side(comparison, 0);
    warn_of_side(comparison, 1);
    for (enum family family = 0; family < FAMILIES; family++)
        warn_of_family(comparison, family);
    if (comparison->question->by && comparison->groups.count == 0) {
        buffer_printf(&sentence, "No event has the key %s", comparison->question->by);
        warn(comparison, &sentence);
    }
}
