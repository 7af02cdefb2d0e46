#include "common/compare/stutter_changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One side, seen from one stutter of B. */
struct view {
    const struct side *side;
    struct cell_list units;        /* of all its windows */
    const struct stutter **owners; /* the stutter of each variant */
    const struct stutter *subject;
};

static bool is_any(const void *context, const char *value)
{
    (void)context, (void)value;
    return true;
}

static struct view view_of(const struct side *side, const struct stutters *stutters)
{
    struct view view = {
        .side = side,
        .units = side_units(side, &side->cells, is_any, NULL),
        .owners = xcalloc(side->hiccups.variant_count, sizeof(void *)),
    };
    for (size_t i = 0; i < stutters->count; i++)
        for (size_t j = 0; j < stutters->items[i].variant_count; j++)
            view.owners[stutters->items[i].variants[j]->index] = &stutters->items[i];
    return view;
}

static const struct stutter *owner_of(const struct view *view, const char *value)
{
    return view->owners[strtoul(value, NULL, 10)];
}

static bool is_subject(const void *context, const char *value)
{
    const struct view *view = context;
    return !strcmp(owner_of(view, value)->id, view->subject->id);
}

/* Different ids prove nothing where a stack or its symbols are missing. */
static bool is_surely_another(const void *context, const char *value)
{
    const struct view *view = context;
    const struct stutter *stutter = owner_of(view, value);
    if (strcmp(stutter->cause, view->subject->cause) != 0)
        return true;
    return stutter->kind == STUTTER_NAMED && view->subject->kind == STUTTER_NAMED &&
           !is_subject(view, value);
}

/*
 * Returns the side's units with either the hiccups that are `wanted`, or
 * with `rest` all that their windows count besides those.
 */
static struct cell_list select_hiccups(const struct view *view,
                                       bool (*wanted)(const void *, const char *), bool rest)
{
    static const enum measure measures[] = {MEASURE_HICCUPS, MEASURE_LOST_MS};
    struct cell_list chosen = side_units(view->side, &view->side->variant_cells, wanted, view);
    struct cell_list units = {0};
    /* Both lists are sorted by unit. */
    for (size_t i = 0, at = 0; i < view->units.count; i++) {
        const struct cell *all = view->units.items[i];
        while (at < chosen.count && strcmp(chosen.items[at]->unit, all->unit) < 0)
            at++;
        bool found = at < chosen.count && !strcmp(chosen.items[at]->unit, all->unit);
        struct cell *unit = cell_list_add(&units, all->unit, "");
        for (size_t j = 0; j < COUNT_OF(measures); j++) {
            uint64_t sum = found ? chosen.items[at]->sums[measures[j]] : 0;
            uint64_t total = all->sums[measures[j]];
            unit->sums[measures[j]] = rest ? total - min_u64(total, sum) : sum;
        }
        /* The test leaves out the time lost to other stutters, or a big one would hide the rest. */
        uint64_t played = unit->sums[MEASURE_PLAYED_S] = all->sums[MEASURE_FAMILY_S];
        uint64_t lost = all->sums[MEASURE_LOST_MS];
        uint64_t others_s = (lost - min_u64(lost, unit->sums[MEASURE_LOST_MS])) / 1000;
        unit->sums[MEASURE_FAMILY_S] = played - min_u64(played, others_s);
    }
    cell_list_free(&chosen);
    return units;
}

/* Frees the units. */
static struct stutter_rate rate_of(struct cell_list units)
{
    double count = 0, lost_s = 0, hours = 0;
    for (size_t i = 0; i < units.count; i++) {
        count += (double)units.items[i]->sums[MEASURE_HICCUPS] / MEASURE_ONE;
        lost_s += (double)units.items[i]->sums[MEASURE_LOST_MS] / MEASURE_ONE / 1000;
        hours += (double)units.items[i]->sums[MEASURE_PLAYED_S] / MEASURE_ONE / 3600;
    }
    cell_list_free(&units);
    return (struct stutter_rate){(uint64_t)llround(count), count / hours, lost_s / hours};
}

/* Holds B's stutter against all of A's hiccups that could be the same one. */
static bool is_new_or_worse(const struct view views[2], const struct draws *draws,
                            const struct gate *gate, struct stutter_change *change)
{
    struct cell_list units[2] = {select_hiccups(&views[0], is_surely_another, true),
                                 select_hiccups(&views[1], is_subject, false)};
    struct finding findings[HICCUP_METRICS];
    metrics_estimate_hiccups(units, draws, findings);
    cell_list_free(&units[0]);
    change->sides[0] = rate_of(select_hiccups(&views[0], is_subject, false));
    change->sides[1] = rate_of(units[1]);
    change->is_new = change->sides[0].count == 0;

    change->verdict = verdict_of(&findings[METRIC_HICCUPS], gate);
    if (verdict_of(&findings[METRIC_TIME_LOST], gate) == VERDICT_REGRESSION)
        change->verdict = VERDICT_REGRESSION;
    if (change->verdict == VERDICT_TOO_LITTLE_DATA)
        return change->is_new && findings[METRIC_HICCUPS].change_percent.value > 100;
    return change->verdict == VERDICT_REGRESSION;
}

static void warn_of_unexplained(struct comparison *comparison, const struct view *view, char name)
{
    uint64_t count = rate_of(select_hiccups(view, is_any, true)).count;
    if (count == 0)
        return;
    char *sentence =
        xprintf("%ju hiccup%s of %c %s no hiccup event, which may hide a new stutter",
                (uintmax_t)count, count == 1 ? "" : "s", name, count == 1 ? "has" : "have");
    json_add_text(comparison->warnings, NULL, sentence);
    free(sentence);
}

void comparison_find_stutters(struct comparison *comparison, struct symbol_cache *cache)
{
    struct stutter_changes *changes = comparison->stutters = xcalloc(1, sizeof *changes);
    struct view views[2];
    for (size_t i = 0; i < 2; i++) {
        changes->sides[i] = stutters_group(&comparison->sides[i].hiccups, cache);
        views[i] = view_of(&comparison->sides[i], &changes->sides[i]);
        warn_of_unexplained(comparison, &views[i], "AB"[i]);
    }
    struct draws *draws = draws_new(views[0].units.count, views[1].units.count);
    for (size_t i = 0; i < changes->sides[1].count && i < MAX_STUTTERS_COMPARED; i++) {
        struct stutter_change change = {.stutter = &changes->sides[1].items[i]};
        views[0].subject = views[1].subject = change.stutter;
        if (is_new_or_worse(views, draws, comparison->gate, &change))
            changes->items[changes->count++] = change;
    }
    draws_free(draws);
    for (size_t i = 0; i < 2; i++) {
        cell_list_free(&views[i].units);
        free(views[i].owners);
    }
}

void stutter_changes_free(struct stutter_changes *changes)
{
    if (!changes)
        return;
    stutters_free(&changes->sides[0]);
    stutters_free(&changes->sides[1]);
    free(changes);
}
