#include "cli/compare/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

const char *const tally_events[] = {"performance_report", "session_start", "session_end", "hang",
                                    NULL};

const struct measure_rule measure_rules[MEASURES] = {
    [MEASURE_PLAYED_S] = {.sum = "total_time"},
    [MEASURE_FAMILY_S] = {.sum = "total_time", .when = "*hiccups_in_thousand_frames"},
    [MEASURE_FRAMES] = {.sum = "*samples_amount"},
    [MEASURE_FINE_FRAMES] = {.sum = "*samples_amount", .when = HISTOGRAM_COLUMN, .starts = {"5:"}},
    [MEASURE_HICCUPS] = {.sum = "*hiccups_in_thousand_frames"},
    [MEASURE_LOST_MS] = {.sum = "*hiccups_excess_time"},
    [MEASURE_HANGS] = {.when = "event", .starts = {"hang"}},
    [MEASURE_ENDS] = {.when = "end_reason", .starts = {"exit", "abnormal"}},
    [MEASURE_ABNORMAL_ENDS] = {.when = "end_reason", .starts = {"abnormal"}},
    [MEASURE_CAUSES_S] = {.sum = "total_time", .when = "hiccups_cause_unknown"},
    [MEASURE_CPU] = {.sum = "hiccups_cause_cpu"},
    [MEASURE_SCHEDULER] = {.sum = "hiccups_cause_scheduler"},
    [MEASURE_IO] = {.sum = "hiccups_cause_io"},
    [MEASURE_BLOCKED] = {.sum = "hiccups_cause_blocked"},
    [MEASURE_GPU] = {.sum = "hiccups_cause_gpu"},
    [MEASURE_SHADER] = {.sum = "hiccups_cause_shader"},
    [MEASURE_UNKNOWN] = {.sum = "hiccups_cause_unknown"},
};

bool tally_is_session_column(const char *column)
{
    static const char *const columns[] = {"system_cpu_model",    "system_cpu_cores",
                                          "system_total_memory", "system_kernel",
                                          "system_distribution", "system_architecture"};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (column && !strcmp(column, columns[i]))
            return true;
    return false;
}

const char *tally_column(const struct question *question, const char *name,
                         char out[COLUMN_NAME_SIZE])
{
    if (name[0] != '*')
        return name;
    snprintf(out, COLUMN_NAME_SIZE, "%s%s", question->family->prefix, name + 1);
    return out;
}

const char *facet_column(const struct question *question, enum facet facet)
{
    static const char *const columns[FACETS] = {
        [FACET_APP] = "context_app_name",
        [FACET_VERSION] = "context_app_version",
        [FACET_THRESHOLD] = "hiccups_threshold",
        [FACET_SOURCE] = "source",
        [FACET_CPU_TIME_SOURCE] = "cpu_time_source",
        [FACET_GPU] = "context_gpu_name",
        [FACET_CPU] = "system_cpu_model",
        [FACET_DEVICE] = "context_device_model",
    };
    if (facet == FACET_CPU_TIME_SOURCE && *question->family->prefix)
        return NULL;
    return facet == FACET_GROUP ? question->by : columns[facet];
}

void census_add(struct census *census, const char *value, uint64_t sessions)
{
    census->entries = array_grow(census->entries, census->count, sizeof *census->entries);
    census->entries[census->count++] = (struct census_entry){xstrdup(value), sessions};
}

static int by_value(const void *a, const void *b)
{
    return strcmp(((const struct census_entry *)a)->value, ((const struct census_entry *)b)->value);
}

static int commonest_first(const void *a, const void *b)
{
    const struct census_entry *x = a, *y = b;
    return x->sessions == y->sessions ? by_value(a, b) : x->sessions > y->sessions ? -1 : 1;
}

static void census_keep(struct census *census, size_t count)
{
    while (census->count > count)
        free(census->entries[--census->count].value);
}

void census_finish(struct census *census)
{
    if (census->count == 0)
        return;
    struct census_entry *entries = census->entries;
    qsort(entries, census->count, sizeof *entries, by_value);
    size_t last = 0;
    for (size_t i = 1; i < census->count; i++) {
        if (by_value(&entries[last], &entries[i]) != 0) {
            entries[++last] = entries[i];
        } else {
            entries[last].sessions += entries[i].sessions;
            free(entries[i].value);
        }
    }
    census->count = last + 1;
    qsort(entries, census->count, sizeof *entries, commonest_first);
    census_keep(census, CENSUS_MAX_VALUES);
}

uint64_t census_sessions(const struct census *census, const char *value)
{
    for (size_t i = 0; i < census->count; i++)
        if (!strcmp(census->entries[i].value, value))
            return census->entries[i].sessions;
    return 0;
}

uint64_t census_total(const struct census *census)
{
    uint64_t total = 0;
    for (size_t i = 0; i < census->count; i++)
        total += census->entries[i].sessions;
    return total;
}

void census_free(struct census *census)
{
    census_keep(census, 0);
    free(census->entries);
    census->entries = NULL;
}

/* Widens the cell's range of slots to include those from `first` to just before `end`. */
static void cell_cover(struct cell *cell, size_t first, size_t end)
{
    if (cell->slot_count == 0)
        cell->first_slot = first;
    first = (size_t)min_u64(first, cell->first_slot);
    end = (size_t)max_u64(end, cell->first_slot + cell->slot_count);
    if (end - first == cell->slot_count)
        return;
    uint64_t *counts = xcalloc(end - first, sizeof *counts);
    if (cell->counts)
        memcpy(counts + (cell->first_slot - first), cell->counts,
               cell->slot_count * sizeof *counts);
    free(cell->counts);
    cell->counts = counts;
    cell->first_slot = first;
    cell->slot_count = end - first;
}

void cell_add_frames(struct cell *cell, size_t slot, uint64_t count)
{
    cell_cover(cell, slot, slot + 1);
    cell->counts[slot - cell->first_slot] += count;
}

static void cell_add(struct cell *sum, const struct cell *cell)
{
    for (size_t i = 0; i < MEASURES; i++)
        sum->sums[i] += cell->sums[i];
    if (cell->slot_count > 0)
        cell_cover(sum, cell->first_slot, cell->first_slot + cell->slot_count);
    for (size_t i = 0; i < cell->slot_count; i++)
        cell_add_frames(sum, cell->first_slot + i, cell->counts[i]);
}

struct cell *cell_list_add(struct cell_list *cells, const char *unit, const char *value)
{
    struct cell *cell = xcalloc(1, sizeof *cell);
    cell->unit = xstrdup(unit);
    cell->value = xstrdup(value);
    cells->items = array_grow(cells->items, cells->count, sizeof(struct cell *));
    return cells->items[cells->count++] = cell;
}

void cell_list_free(struct cell_list *cells)
{
    for (size_t i = 0; i < cells->count; i++) {
        free(cells->items[i]->unit);
        free(cells->items[i]->value);
        free(cells->items[i]->counts);
        free(cells->items[i]);
    }
    free(cells->items);
    *cells = (struct cell_list){0};
}

uint64_t side_sessions(const struct side *side)
{
    return census_total(&side->census[FACET_APP]);
}

bool side_is_pooled(const struct side *side)
{
    return side_sessions(side) > MAX_SINGLE_SESSIONS;
}

void side_free(struct side *side)
{
    for (size_t i = 0; i < FACETS; i++)
        census_free(&side->census[i]);
    cell_list_free(&side->cells);
}

struct member {
    const char *unit;
    const struct cell *cell;
};

static int by_unit(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->unit, ((const struct member *)b)->unit);
}

struct cell_list side_units(const struct side *side,
                            bool (*wanted)(const void *context, const char *value),
                            const void *context)
{
    struct member *members = xcalloc(side->cells.count, sizeof *members);
    size_t count = 0;
    size_t id_length = side_is_pooled(side) ? POOL_ID_LENGTH : SIZE_MAX;
    for (size_t i = 0; i < side->cells.count; i++) {
        const struct cell *cell = side->cells.items[i];
        size_t length = strlen(cell->unit);
        if (wanted(context, cell->value))
            members[count++] =
                (struct member){cell->unit + (length - min_u64(length, id_length)), cell};
    }
    qsort(members, count, sizeof *members, by_unit);

    struct cell_list units = {0};
    struct cell *unit = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!unit || strcmp(unit->unit, members[i].unit) != 0)
            unit = cell_list_add(&units, members[i].unit, "");
        cell_add(unit, members[i].cell);
    }
    free(members);
    return units;
}

struct census tally_groups(const struct side sides[2])
{
    struct census groups = {0};
    for (size_t side = 0; side < 2; side++) {
        const struct census *census = &sides[side].census[FACET_GROUP];
        for (size_t i = 0; i < census->count; i++)
            census_add(&groups, census->entries[i].value, census->entries[i].sessions);
    }
    census_finish(&groups);
    census_keep(&groups, MAX_GROUPS);
    return groups;
}
