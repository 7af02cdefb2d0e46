#include "common/compare/stutter_changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One side, seen from one stutter of B. */
struct view {
    const struct stutters *stutters;
    struct cell_list units; /* of all its windows */
    const struct stutter *subject;

    /* The side's variant cells, looked up once for all subjects. */
    struct loss {
        size_t unit;    /* its index */
        size_t stutter; /* likewise */
        const struct cell *cell;
    } * losses;
    size_t loss_count;
};

static bool is_any_value(const void *context, const char *value)
{
    (void)context, (void)value;
    return true;
}

static int by_unit(const void *unit, const void *item)
{
    return strcmp(unit, (*(struct cell *const *)item)->unit);
}

static struct view view_of(const struct side *side, const struct stutters *stutters)
{
    struct view view = {
        .stutters = stutters,
        .units = side_units(side, &side->cells, is_any_value, NULL),
        .losses = xcalloc(side->variant_cells.count, sizeof *view.losses),
    };
    size_t *owners = xcalloc(side->hiccups.variant_count, sizeof *owners);
    for (size_t i = 0; i < stutters->count; i++)
        for (size_t j = 0; j < stutters->items[i].variant_count; j++)
            owners[stutters->items[i].variants[j]->index] = i;
    for (size_t i = 0; i < side->variant_cells.count && view.units.count > 0; i++) {
        const struct cell *cell = side->variant_cells.items[i];
        struct cell **unit = bsearch(side_unit_of(side, cell->unit), view.units.items,
                                     view.units.count, sizeof(void *), by_unit);
        if (unit)
            view.losses[view.loss_count++] = (struct loss){
                (size_t)(unit - view.units.items), owners[strtoul(cell->value, NULL, 10)], cell};
    }
    free(owners);
    return view;
}

static bool is_any(const struct stutter *stutter, const struct stutter *subject)
{
    (void)stutter, (void)subject;
    return true;
}

static bool is_subject(const struct stutter *stutter, const struct stutter *subject)
{
    return !strcmp(stutter->id, subject->id);
}

/* Different ids prove nothing where a stack or its symbols are missing. */
static bool is_surely_another(const struct stutter *stutter, const struct stutter *subject)
{
    if (strcmp(stutter->cause, subject->cause) != 0)
        return true;
    return stutter->kind == STUTTER_NAMED && subject->kind == STUTTER_NAMED &&
           !is_subject(stutter, subject);
}

/*
 * Returns the side's units, counting only the hiccups of the stutters that are `wanted`. With
 * `rest`, it counts all the other hiccups of the units' windows instead.
 */
static struct cell_list
select_hiccups(const struct view *view,
               bool (*wanted)(const struct stutter *, const struct stutter *), bool rest)
{
    static const enum measure measures[] = {MEASURE_HICCUPS, MEASURE_LOST_MS};
    bool *is_wanted = xcalloc(view->stutters->count, sizeof *is_wanted);
    for (size_t i = 0; i < view->stutters->count; i++)
        is_wanted[i] = wanted(&view->stutters->items[i], view->subject);
    struct cell_list units = {0};
    for (size_t i = 0; i < view->units.count; i++)
        cell_list_add(&units, view->units.items[i]->unit, "");
    for (const struct loss *loss = view->losses; loss < view->losses + view->loss_count; loss++)
        for (size_t j = 0; j < COUNT_OF(measures) && is_wanted[loss->stutter]; j++)
            units.items[loss->unit]->sums[measures[j]] += loss->cell->sums[measures[j]];
    free(is_wanted);

    for (size_t i = 0; i < units.count; i++) {
        const struct cell *all = view->units.items[i];
        struct cell *unit = units.items[i];
        for (size_t j = 0; j < COUNT_OF(measures) && rest; j++) {
            uint64_t total = all->sums[measures[j]];
            unit->sums[measures[j]] = total - min_u64(total, unit->sums[measures[j]]);
        }
        /* The test leaves out the time lost to other stutters, or a big one would hide the rest. */
        uint64_t played = unit->sums[MEASURE_PLAYED_S] = all->sums[MEASURE_FAMILY_S];
        uint64_t lost = all->sums[MEASURE_LOST_MS];
        uint64_t others_s = (lost - min_u64(lost, unit->sums[MEASURE_LOST_MS])) / 1000;
        unit->sums[MEASURE_FAMILY_S] = played - min_u64(played, others_s);
    }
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

/* Compares B's stutter with all of A's hiccups that could be the same one. */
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
        free(views[i].losses);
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
