/*
 * Fills the two sides of `hiccup compare` from rollups. The comparison itself is common/compare's.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare/stutter_changes.h"
#include "server/api/catalog.h"
#include "server/api/routes.h"
#include "server/rollups/share.h"

/* Stands for the values of `by` that get no group. No value can: it is not valid UTF-8. */
#define OTHER_VALUE "\xff"

/* Stutters that the comparison does not examine differ only in their cause and in having a name. */
#define MAX_CLASSES (3 * MAX_STUTTERS_COMPARED + 2)

/* Of one side's histograms. 30 groups of real frames take some 20 MiB, and forged ones far more. */
#define MAX_HISTOGRAM_BYTES ((size_t)40 * MIB)

static const enum dimension facet_dimensions[FACET_GROUP] = {
    [FACET_THRESHOLD] = DIMENSION_THRESHOLD,
    [FACET_SOURCE] = DIMENSION_SOURCE,
    [FACET_CPU_TIME_SOURCE] = DIMENSION_CPU_TIME_SOURCE,
    [FACET_PRESENT_TIME_SOURCE] = DIMENSION_PRESENT_TIME_SOURCE,
    [FACET_GPU] = DIMENSION_GPU,
    [FACET_CPU] = DIMENSION_CPU,
    [FACET_DEVICE] = DIMENSION_DEVICE,
};

/* Counts one side. */
struct counter {
    const struct catalog *catalog;
    struct side *side;
    struct filter filter;
    enum dimension by; /* or DIMENSIONS */

    struct id_map group_ids; /* of the values of `by`, by the hash of their text */
    struct side_stutter {
        const struct history *history; /* NULL if the side lacks it */
        uint64_t lost_ns;
        size_t variant; /* the index of one of its variants in the side */
    } * stutters;       /* of each history */
    const struct value_counts *groups;
    size_t histogram_bytes;
};

/* What a grouping by one facet adds to. */
struct facet_counter {
    struct counter *counter;
    enum facet facet;
};

/* Uncovered frames are known only for the sessions of which the filters keep every event. */
static void take_all(void *context, const struct total *total)
{
    struct counter *counter = context;
    struct side *side = counter->side;
    value_counts_add(&side->facets[FACET_APP], counter->catalog->call->app.name,
                     total->sessions.all);
    value_counts_add(&side->facets[FACET_VERSION], side->name, total->sessions.all);
    side->uncovered_frames = counter->filter.first_day == 0
                                 ? total->sessions.uncovered_frames
                                 : total->sessions.uncovered_frames_if_started;
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        if (counter->filter.names[i])
            side->uncovered_frames = 0;
}

static void take_facet(void *context, const struct total *total)
{
    const struct facet_counter *of = context;
    struct name name = total->names[0];
    if (name.id == 0)
        return;
    value_counts_add(&of->counter->side->facets[of->facet], name.text, total->sessions.all);
    if (of->facet == FACET_GROUP && !id_map_get(&of->counter->group_ids, hash_set_key(name.text))) {
        uint64_t *id = xcalloc(1, sizeof *id);
        *id = name.id;
        id_map_put(&of->counter->group_ids, hash_set_key(name.text), id);
    }
}

static void take_stack(void *context, const struct total *total)
{
    struct counter *counter = context;
    const struct stack_entry *stack = catalog_stack(counter->catalog, total->names[0].id);
    struct hiccup_sum sum = catalog_total_sum(counter->catalog, stack, total);
    sum.version = counter->side->name;
    const struct variant *variant = hiccup_set_add(&counter->side->hiccups, &sum);
    if (!stack || !variant)
        return;
    struct side_stutter *stutter = &counter->stutters[stack->history->index];
    *stutter =
        (struct side_stutter){stack->history, stutter->lost_ns + sum.lost_ns, variant->index};
}

static struct grouping facet_grouping(struct facet_counter *of, enum dimension dimension)
{
    return (struct grouping){.keys = {key_of(dimension)},
                             .key_count = 1,
                             .flags = TOTAL_SESSIONS | TOTAL_ONLY_SESSION_COUNT,
                             .limit = MAX_TABLE_VALUES,
                             .take = take_facet,
                             .context = of};
}

/* Counts what decides the units, the groups and the stutters to examine. */
static void count_facets(struct counter *counter)
{
    const struct call *call = counter->catalog->call;
    struct mapping stacks = catalog_map_stacks(counter->catalog, NULL);
    struct grouping groupings[FACETS] = {
        {.flags = TOTAL_SESSIONS, .limit = 1, .take = take_all, .context = counter},
        {.of_hiccups = true,
         .keys = {mapping_key(&stacks, DIMENSION_STACK, ID_OTHER)},
         .key_count = 1,
         .limit = MAX_STACKS + 1,
         .take = take_stack,
         .context = counter},
    };
    _Static_assert(FACET_THRESHOLD == 2, "the first two facets need no grouping of their own");
    struct facet_counter facets[FACETS];
    for (enum facet facet = FACET_THRESHOLD; facet < FACETS; facet++) {
        facets[facet] = (struct facet_counter){counter, facet};
        groupings[facet] = facet_grouping(
            &facets[facet], facet == FACET_GROUP ? counter->by : facet_dimensions[facet]);
    }
    call->queries->add_up(call->snapshot, &counter->filter, groupings,
                          counter->by == DIMENSIONS ? FACET_GROUP : FACETS);
    for (enum facet facet = 0; facet < FACETS; facet++)
        value_counts_finish(&counter->side->facets[facet]);
    mapping_free(&stacks);
}

static int worst_first(const void *a, const void *b)
{
    const struct side_stutter *x = a, *y = b;
    if (!x->history || !y->history)
        return !x->history - !y->history;
    return x->lost_ns == y->lost_ns  ? strcmp(x->history->id, y->history->id)
           : x->lost_ns > y->lost_ns ? -1
                                     : 1;
}

/* The stutters that the comparison will examine. The list ends with NULL. */
static void find_subjects(const struct counter *b,
                          const struct history *subjects[MAX_STUTTERS_COMPARED + 1])
{
    size_t count = b->catalog->histories.count;
    struct side_stutter *sorted = xcalloc(count, sizeof *sorted);
    memcpy(sorted, b->stutters, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, worst_first);
    for (size_t i = 0; i <= MAX_STUTTERS_COMPARED; i++)
        subjects[i] = i < count && i < MAX_STUTTERS_COMPARED ? sorted[i].history : NULL;
    free(sorted);
}

/* Stutters of one class are alike to the comparison of every subject. It is below MAX_CLASSES. */
static size_t class_of(const struct history *history, const struct history *const *subjects)
{
    size_t same_cause = MAX_STUTTERS_COMPARED;
    for (size_t i = 0; subjects[i]; i++) {
        if (subjects[i] == history)
            return i;
        if (!strcmp(subjects[i]->stack->variant->cause, history->stack->variant->cause))
            same_cause = i;
    }
    return MAX_STUTTERS_COMPARED + 2 * same_cause + (history->kind == STUTTER_NAMED ? 1 : 0);
}

/* Maps each stack to one variant of its class, so that forged stutters cannot multiply cells. */
static struct mapping map_classes(const struct counter *counter,
                                  const struct history *const *subjects)
{
    const struct side_stutter *firsts[MAX_CLASSES] = {0};
    uint64_t *variants = catalog_new_groups(counter->catalog);
    for (size_t i = 0; i < counter->catalog->histories.count; i++) {
        const struct side_stutter *stutter = &counter->stutters[i];
        if (!stutter->history)
            continue;
        const struct side_stutter **first = &firsts[class_of(stutter->history, subjects)];
        if (!*first)
            *first = stutter;
        variants[i] = (*first)->variant;
    }
    struct mapping mapping = catalog_map_groups(counter->catalog, variants);
    free(variants);
    return mapping;
}

/* Maps each value of `by` that has a group to its place among the groups, counted from 1. */
static struct mapping map_groups(const struct counter *counter)
{
    struct mapping mapping = {0};
    mapping_add(&mapping, 0, 0);
    for (size_t i = 0; i < counter->groups->count; i++) {
        const uint64_t *id =
            id_map_get(&counter->group_ids, hash_set_key(counter->groups->entries[i].value));
        if (id)
            mapping_add(&mapping, *id, i + 1);
    }
    return mapping;
}

static void add_cell(const struct side *side, struct cell_list *cells, const struct total *total,
                     const char *value)
{
    char pool[POOL_ID_LENGTH + 1];
    snprintf(pool, sizeof pool, "%02x", (unsigned)(total->names[0].id % POOLS));
    cell_add(cell_list_add(cells, side_is_pooled(side) ? pool : total->names[0].text, value),
             &total->cell);
}

static void take_cell(void *context, const struct total *total)
{
    struct counter *counter = context;
    counter->histogram_bytes += total->cell.frames.slot_count * sizeof *total->cell.frames.counts;
    if (counter->histogram_bytes > MAX_HISTOGRAM_BYTES)
        return;
    uint64_t group = total->names[1].id;
    add_cell(counter->side, &counter->side->cells, total,
             group == 0          ? ""
             : group == ID_OTHER ? OTHER_VALUE
                                 : counter->groups->entries[group - 1].value);
}

static void take_variant_cell(void *context, const struct total *total)
{
    const struct counter *counter = context;
    struct variant_name name;
    snprintf(name.text, sizeof name.text, "%ju", (uintmax_t)total->names[1].id);
    add_cell(counter->side, &counter->side->variant_cells, total, name.text);
}

static void count_cells(struct counter *counter, const struct history *const *subjects)
{
    const struct call *call = counter->catalog->call;
    struct group_key unit = key_of(side_is_pooled(counter->side) ? KEY_POOL : KEY_SESSION);
    struct mapping groups = map_groups(counter), classes = map_classes(counter, subjects);
    struct grouping groupings[] = {
        {.keys = {unit, mapping_key(&groups, counter->by, ID_OTHER)},
         .key_count = counter->by == DIMENSIONS ? 1 : 2,
         .flags = TOTAL_HISTOGRAMS,
         .limit = (size_t)MAX_SINGLE_SESSIONS * (MAX_GROUPS + 2),
         .take = take_cell,
         .context = counter},
        {.of_hiccups = true,
         .keys = {unit, mapping_key(&classes, DIMENSION_STACK, ID_DROPPED)},
         .key_count = 2,
         .limit = (size_t)MAX_SINGLE_SESSIONS * MAX_CLASSES,
         .take = take_variant_cell,
         .context = counter},
    };
    call->queries->add_up(call->snapshot, &counter->filter, groupings, COUNT_OF(groupings));
    mapping_free(&classes);
    mapping_free(&groups);
}

/* Returns false if a side is too large. */
static bool count_sides(struct counter counters[2], const struct side sides[2])
{
    for (size_t i = 0; i < 2; i++)
        count_facets(&counters[i]);
    struct value_counts groups = commonest_groups(sides);
    const struct history *subjects[MAX_STUTTERS_COMPARED + 1];
    find_subjects(&counters[1], subjects);
    bool fits = true;
    for (size_t i = 0; i < 2 && fits; i++) {
        counters[i].groups = &groups;
        count_cells(&counters[i], subjects);
        counters[i].groups = NULL;
        fits = counters[i].histogram_bytes <= MAX_HISTOGRAM_BYTES;
    }
    value_counts_free(&groups);
    return fits;
}

static cJSON *compare(struct call *call, const struct catalog *catalog, enum dimension by,
                      const struct side sides[2])
{
    static const char *const columns[DIMENSIONS + 1] = {
        [DIMENSION_SCENE] = "scene",
        [DIMENSION_DEVICE] = "context_device_model",
        [DIMENSION_GPU] = "context_gpu_name",
    };
    for (size_t i = 0; i < 2; i++)
        if (side_sessions(&sides[i]) == 0)
            return call_fail(call, 404, "no event of version '%.128s' matches", sides[i].name);
    struct question question = {
        .app = call->app.name, .by = columns[by], .family = FAMILY_PRESENT, .stutters = true};
    struct gate gate = {.min_change_percent = DEFAULT_MIN_CHANGE_PERCENT};
    struct comparison *comparison = comparison_make(&question, &gate, sides);
    comparison_find_stutters(comparison, catalog->cache);
    cJSON *json = comparison_json(comparison);
    comparison_free(comparison);
    return json;
}

static cJSON *answer(struct call *call)
{
    struct side sides[2] = {{.name = call_text(call, "a")}, {.name = call_text(call, "b")}};
    enum dimension by = (enum dimension)call_choice(call, "by", dimension_names, DIMENSIONS);
    if (!sides[0].name || !sides[1].name)
        call_fail(call, 400, "a and b must each name a version");
    if (call->error_status)
        return NULL;

    struct catalog catalog;
    catalog_read(&catalog, call);
    struct counter counters[2];
    for (size_t i = 0; i < 2; i++) {
        counters[i] = (struct counter){
            .catalog = &catalog,
            .side = &sides[i],
            .filter = call->filter,
            .by = by,
            .stutters = xcalloc(catalog.histories.count, sizeof(struct side_stutter)),
        };
        counters[i].filter.version = sides[i].name;
    }
    cJSON *json = count_sides(counters, sides)
                      ? compare(call, &catalog, by, sides)
                      : call_fail(call, 400,
                                  "the frame times vary too widely to compare so many groups; "
                                  "leave out by, or add a filter");
    for (size_t i = 0; i < 2; i++) {
        id_map_free(&counters[i].group_ids, free);
        free(counters[i].stutters);
        side_free(&sides[i]);
    }
    catalog_free(&catalog);
    return json;
}

void get_compare(struct request *request)
{
    call_serve(request, PARAMETERS(DAY_FILTERS, NAME_FILTERS, "a", "b", "by"), answer);
}
