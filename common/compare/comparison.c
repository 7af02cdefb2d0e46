#include "common/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare/stutter_changes.h"

enum verdict verdict_of(const struct finding *finding, const struct gate *gate)
{
    const struct estimate *change = &finding->change_percent;
    if (isnan(change->low))
        return VERDICT_TOO_LITTLE_DATA;
    if (change->low > 0 && change->value >= gate->min_change_percent)
        return VERDICT_REGRESSION;
    if (change->high < 0 && change->value <= -gate->min_change_percent)
        return VERDICT_IMPROVEMENT;
    return VERDICT_NO_CHANGE;
}

struct selection {
    const struct section *section;
    const struct value_counts *groups;
};

static bool is_selected(const void *context, const char *value)
{
    const struct selection *selection = context;
    if (selection->section->kind == SECTION_OTHER)
        return *value && value_counts_get(selection->groups, value) == 0;
    return selection->section->kind == SECTION_ALL || !strcmp(value, selection->section->value);
}

static struct extent extent_of(const struct cell_list *units)
{
    struct extent extent = {0};
    for (size_t i = 0; i < units->count; i++) {
        const uint64_t *sums = units->items[i]->sums;
        extent.hours += (double)sums[MEASURE_PLAYED_S] / MEASURE_ONE / 3600;
        extent.frames += (double)sums[MEASURE_FRAMES] / MEASURE_ONE;
        extent.fine_frames += (double)sums[MEASURE_FINE_FRAMES] / MEASURE_ONE;
    }
    return extent;
}

/* A group needs activity to be shown, or session_start alone would make one for "no scene". */
static bool has_activity(const struct cell_list *units)
{
    for (size_t i = 0; i < units->count; i++) {
        const uint64_t *sums = units->items[i]->sums;
        if (sums[MEASURE_PLAYED_S] || sums[MEASURE_HANGS] || sums[MEASURE_ABNORMAL_ENDS])
            return true;
    }
    return false;
}

static void add_section(struct comparison *comparison, enum section_kind kind, const char *value)
{
    struct section *section = &comparison->sections[comparison->section_count];
    *section = (struct section){.kind = kind, .value = value};
    struct cell_list units[2];
    for (size_t i = 0; i < 2; i++) {
        const struct side *side = &comparison->sides[i];
        units[i] = side_units(side, &side->cells, is_selected,
                              &(struct selection){section, &comparison->groups});
        section->extents[i] = extent_of(&units[i]);
        section->extents[i].sessions = kind == SECTION_ALL
                                           ? side_sessions(side)
                                           : value_counts_get(&side->facets[FACET_GROUP], value);
    }

    if (kind == SECTION_ALL || has_activity(&units[0]) || has_activity(&units[1])) {
        metrics_estimate(units, kind == SECTION_ALL, section->findings);
        for (size_t i = 0; i < ALL_METRICS; i++)
            section->verdicts[i] = verdict_of(&section->findings[i], comparison->gate);
        comparison->section_count++;
    }
    cell_list_free(&units[0]);
    cell_list_free(&units[1]);
}

/* Changes in causes and groups do not decide the verdict: among so many, one is worse by chance. */
static void judge(struct comparison *comparison)
{
    const struct section *all = &comparison->sections[0];
    const struct gate *gate = comparison->gate;
    for (size_t i = 0; i < METRICS; i++) {
        enum verdict verdict = i < METRIC_FIRST_CAUSE ? all->verdicts[i] : VERDICT_NO_CHANGE;
        if (verdict == VERDICT_TOO_LITTLE_DATA && i != METRIC_HICCUPS)
            verdict = VERDICT_NO_CHANGE;

        double b = all->findings[i].sides[1].value;
        comparison->over_budget[i] = gate->has_budget[i] && b > gate->budgets[i];
        if (comparison->over_budget[i])
            verdict = VERDICT_REGRESSION;
        else if (gate->has_budget[i] && isnan(b))
            verdict = VERDICT_TOO_LITTLE_DATA;
        if (verdict > comparison->verdict)
            comparison->verdict = verdict;
    }
}

struct comparison *comparison_make(const struct question *question, const struct gate *gate,
                                   const struct side sides[2])
{
    struct comparison *comparison = xcalloc(1, sizeof *comparison);
    comparison->question = question;
    comparison->gate = gate;
    comparison->sides = sides;
    comparison->groups = commonest_groups(sides);
    comparison->warnings = cJSON_CreateArray();

    add_section(comparison, SECTION_ALL, "");
    for (size_t i = 0; i < comparison->groups.count; i++)
        add_section(comparison, SECTION_VALUE, comparison->groups.entries[i].value);
    if (comparison->groups.count > 0) {
        add_section(comparison, SECTION_OTHER, "");
        add_section(comparison, SECTION_NONE, "");
    }
    judge(comparison);
    comparison_warn(comparison);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    stutter_changes_free(comparison->stutters);
    cJSON_Delete(comparison->warnings);
    value_counts_free(&comparison->groups);
    free(comparison);
}
