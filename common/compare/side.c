#include "common/compare/side.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

#define COLUMN(property) (&event_fields[FIELD_INDEX_##property])

const char *const family_names[FAMILIES] = {
    [FAMILY_CPU] = "cpu", [FAMILY_GPU] = "gpu", [FAMILY_PRESENT] = "present"};

const struct event_field *const histogram_field = COLUMN(frame_time_histogram);
static const struct event_field event_name = {.name = "event"};

#define FAMILY_RULES(family)                                                                \
    [MEASURE_OF(family, PLAYED_S)] = {.sum = COLUMN(total_time),                            \
                                      .when = COLUMN(hiccups_in_thousand_frames)},          \
                        [MEASURE_OF(family, FRAMES)] = {.sum = COLUMN(samples_amount),      \
                                                        .when = COLUMN(mean_frame_time)},   \
                        [MEASURE_OF(family, TOTAL_MS)] = {.sum = COLUMN(mean_frame_time),   \
                                                          .times = COLUMN(samples_amount)}, \
                        [MEASURE_OF(family, HICCUPS)] = {.sum =                             \
                                                             COLUMN(hiccups_in_thousand_frames)}

const struct measure_rule measure_rules[MEASURES] = {
    [MEASURE_PLAYED_S] = {.sum = COLUMN(total_time)},
    [MEASURE_FAMILY_S] = {.sum = COLUMN(total_time), .when = COLUMN(hiccups_in_thousand_frames)},
    [MEASURE_FRAMES] = {.sum = COLUMN(samples_amount)},
    [MEASURE_FINE_FRAMES] = {.sum = COLUMN(samples_amount),
                             .when = COLUMN(frame_time_histogram),
                             .starts = {"5:"}},
    [MEASURE_HICCUPS] = {.sum = COLUMN(hiccups_in_thousand_frames)},
    [MEASURE_LOST_MS] = {.sum = COLUMN(hiccups_excess_time)},
    [MEASURE_HANGS] = {.when = &event_name, .starts = {EVENT_NAME(EVENT_HANG)}},
    [MEASURE_ENDS] = {.when = COLUMN(end_reason), .starts = {"exit", "abnormal"}},
    [MEASURE_ABNORMAL_ENDS] = {.when = COLUMN(end_reason), .starts = {"abnormal"}},
    [MEASURE_CAUSES_S] = {.sum = COLUMN(total_time), .when = COLUMN(hiccups_cause_unknown)},
    [MEASURE_CPU] = {.sum = COLUMN(hiccups_cause_cpu)},
    [MEASURE_SCHEDULER] = {.sum = COLUMN(hiccups_cause_scheduler)},
    [MEASURE_IO] = {.sum = COLUMN(hiccups_cause_io)},
    [MEASURE_BLOCKED] = {.sum = COLUMN(hiccups_cause_blocked)},
    [MEASURE_GPU] = {.sum = COLUMN(hiccups_cause_gpu)},
    [MEASURE_SHADER] = {.sum = COLUMN(hiccups_cause_shader)},
    [MEASURE_UNKNOWN] = {.sum = COLUMN(hiccups_cause_unknown)},
    FAMILY_RULES(FAMILY_CPU),
    FAMILY_RULES(FAMILY_GPU),
    FAMILY_RULES(FAMILY_PRESENT),
};

bool is_counted_event(enum event_type type)
{
    return type == EVENT_SESSION_START || type == EVENT_PERFORMANCE_REPORT ||
           type == EVENT_CUT_REPORT || type == EVENT_HANG || type == EVENT_SESSION_END;
}

bool is_session_column(const char *column)
{
    static const char *const columns[] = {FIELD(system_cpu_model),    FIELD(system_cpu_cores),
                                          FIELD(system_total_memory), FIELD(system_kernel),
                                          FIELD(system_distribution), FIELD(system_architecture)};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (column && !strcmp(column, columns[i]))
            return true;
    return false;
}

bool measure_is_in_parts(enum measure measure)
{
    return measure < MEASURE_FIRST_FAMILY && measure_rules[measure].sum;
}

enum family measure_family(enum family asked, enum measure measure)
{
    if (measure < MEASURE_FIRST_FAMILY)
        return asked;
    return (enum family)((measure - MEASURE_FIRST_FAMILY) / FAMILY_MEASURES);
}

struct field_name family_column(enum family family, const struct event_field *field)
{
    if (!field)
        return (struct field_name){""};
    /* The CPU family has no prefix. */
    return family_field(field->per_family ? family : FAMILY_CPU, field->name);
}

const char *facet_column(const struct question *question, enum facet facet)
{
    static const char *const columns[FACETS] = {
        [FACET_APP] = "context_app_name",
        [FACET_VERSION] = "context_app_version",
        [FACET_THRESHOLD] = FIELD(hiccups_threshold),
        [FACET_SOURCE] = FIELD(source),
        [FACET_CPU_TIME_SOURCE] = FIELD(cpu_time_source),
        [FACET_PRESENT_TIME_SOURCE] = FIELD(present_time_source),
        [FACET_GPU] = "context_gpu_name",
        [FACET_CPU] = FIELD(system_cpu_model),
        [FACET_DEVICE] = "context_device_model",
    };
    return facet == FACET_GROUP ? question->by : columns[facet];
}

void value_counts_add(struct value_counts *counts, const char *value, uint64_t sessions)
{
    counts->entries = array_grow(counts->entries, counts->count, sizeof *counts->entries);
    counts->entries[counts->count++] = (struct value_count){xstrdup(value), sessions};
}

static int by_value(const void *a, const void *b)
{
    return strcmp(((const struct value_count *)a)->value, ((const struct value_count *)b)->value);
}

static int commonest_first(const void *a, const void *b)
{
    const struct value_count *x = a, *y = b;
    return x->sessions == y->sessions ? by_value(a, b) : x->sessions > y->sessions ? -1 : 1;
}

static void value_counts_keep(struct value_counts *counts, size_t count)
{
    while (counts->count > count)
        free(counts->entries[--counts->count].value);
}

void value_counts_finish(struct value_counts *counts)
{
    if (counts->count == 0)
        return;
    struct value_count *entries = counts->entries;
    qsort(entries, counts->count, sizeof *entries, by_value);
    size_t last = 0;
    for (size_t i = 1; i < counts->count; i++) {
        if (by_value(&entries[last], &entries[i]) != 0) {
            entries[++last] = entries[i];
        } else {
            entries[last].sessions += entries[i].sessions;
            free(entries[i].value);
        }
    }
    counts->count = last + 1;
    qsort(entries, counts->count, sizeof *entries, commonest_first);
    value_counts_keep(counts, MAX_FACET_VALUES);
}

uint64_t value_counts_get(const struct value_counts *counts, const char *value)
{
    for (size_t i = 0; i < counts->count; i++)
        if (!strcmp(counts->entries[i].value, value))
            return counts->entries[i].sessions;
    return 0;
}

uint64_t value_counts_total(const struct value_counts *counts)
{
    uint64_t total = 0;
    for (size_t i = 0; i < counts->count; i++)
        total += counts->entries[i].sessions;
    return total;
}

void value_counts_free(struct value_counts *counts)
{
    value_counts_keep(counts, 0);
    free(counts->entries);
    counts->entries = NULL;
}

void cell_add_hiccups(struct cell *cell, const struct hiccup_sum *sum)
{
    cell->sums[MEASURE_HICCUPS] += sum->count * MEASURE_ONE;
    cell->sums[MEASURE_LOST_MS] += sum->lost_ns; /* a ns is a millionth of a ms */
}

void cell_add(struct cell *sum, const struct cell *cell)
{
    for (size_t i = 0; i < MEASURES; i++)
        sum->sums[i] += cell->sums[i];
    histogram_range_add(&sum->frames, &cell->frames);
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
        free(cells->items[i]->frames.counts);
        free(cells->items[i]);
    }
    free(cells->items);
    *cells = (struct cell_list){0};
}

struct variant_name side_add_hiccups(struct side *side, const struct hiccup_sum *sum)
{
    struct variant_name name = {""};
    const struct variant *variant = hiccup_set_add(&side->hiccups, sum);
    if (variant)
        snprintf(name.text, sizeof name.text, "%zu", variant->index);
    return name;
}

uint64_t side_sessions(const struct side *side)
{
    return value_counts_total(&side->facets[FACET_APP]);
}

bool side_is_pooled(const struct side *side)
{
    return side_sessions(side) > MAX_SINGLE_SESSIONS;
}

const char *side_unit_of(const struct side *side, const char *session_id)
{
    size_t length = strlen(session_id);
    return side_is_pooled(side) ? session_id + (length - min_u64(length, POOL_ID_LENGTH))
                                : session_id;
}

void side_free(struct side *side)
{
    for (size_t i = 0; i < FACETS; i++)
        value_counts_free(&side->facets[i]);
    cell_list_free(&side->cells);
    cell_list_free(&side->variant_cells);
    hiccup_set_free(&side->hiccups);
}

struct member {
    const char *unit;
    const struct cell *cell;
};

static int by_unit(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->unit, ((const struct member *)b)->unit);
}

struct cell_list side_units(const struct side *side, const struct cell_list *cells,
                            bool (*wanted)(const void *context, const char *value),
                            const void *context)
{
    struct member *members = xcalloc(cells->count, sizeof *members);
    size_t count = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const struct cell *cell = cells->items[i];
        if (wanted(context, cell->value))
            members[count++] = (struct member){side_unit_of(side, cell->unit), cell};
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

struct value_counts commonest_groups(const struct side sides[2])
{
    struct value_counts groups = {0};
    for (size_t side = 0; side < 2; side++) {
        const struct value_counts *counts = &sides[side].facets[FACET_GROUP];
        for (size_t i = 0; i < counts->count; i++)
            value_counts_add(&groups, counts->entries[i].value, counts->entries[i].sessions);
    }
    value_counts_finish(&groups);
    value_counts_keep(&groups, MAX_GROUPS);
    return groups;
}
