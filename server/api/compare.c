/*
 * Fills the two sides of `hiccup compare` from rollups. The comparison itself is common/compare's.
 */
#include <stdlib.h>
#include <string.h>

#include "common/compare/stutter_changes.h"
#include "server/api/catalog.h"
#include "server/api/routes.h"

/* Stands for the values of `by` that get no group. No value can: it is not valid UTF-8. */
#define OTHER_VALUE "\xff"
#define OTHER_ID UINT64_MAX
#define POOLS (1U << 4 * POOL_ID_LENGTH)

static const struct {
    enum facet facet;
    enum dimension dimension;
} facet_dimensions[] = {
    {FACET_THRESHOLD, DIMENSION_THRESHOLD},
    {FACET_SOURCE, DIMENSION_SOURCE},
    {FACET_CPU_TIME_SOURCE, DIMENSION_CPU_TIME_SOURCE},
    {FACET_PRESENT_TIME_SOURCE, DIMENSION_PRESENT_TIME_SOURCE},
    {FACET_GPU, DIMENSION_GPU},
    {FACET_CPU, DIMENSION_CPU},
    {FACET_DEVICE, DIMENSION_DEVICE},
};

struct facet_value {
    const char *text;
    uint64_t sessions;
    uint64_t last_session;
    bool has_group;
};

/* A session, or a pool of them. The side owns the cells. */
struct unit {
    char *name;
    struct id_map cells;         /* by the value of `by` */
    struct id_map variant_cells; /* by stutter */
};

/* Counts one side. */
struct counter {
    const struct catalog *catalog;
    struct side *side;
    struct filter filter;
    enum dimension by; /* or DIMENSIONS */

    struct id_map facets[FACETS];
    uint64_t sessions;
    struct session_coverage {
        uint64_t key;
        uint64_t covered;
        uint64_t total;
        bool has_start;
    } latest;

    struct id_map units;
    const struct variant **variants;    /* of each stack */
    struct variant_name *variant_names; /* one of each stutter */
};

static void count_facet(struct counter *counter, enum facet facet, struct name name)
{
    if (name.id == 0)
        return;
    struct facet_value *value = id_map_get(&counter->facets[facet], name.id);
    if (!value)
        value = id_map_put(&counter->facets[facet], name.id, xcalloc(1, sizeof *value));
    value->text = name.text;
    value->sessions += value->last_session != counter->latest.key;
    value->last_session = counter->latest.key;
}

/* Only a session that the filters keep whole can be held against the game's own count. */
static void close_session(struct counter *counter)
{
    const struct session_coverage *session = &counter->latest;
    bool is_whole = session->has_start || counter->filter.first_day == 0;
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        is_whole &= !counter->filter.names[i];
    if (is_whole)
        counter->side->uncovered_frames +=
            session->total - min_u64(session->total, session->covered);
}

static void count_session(void *context, const struct slice *slice)
{
    struct counter *counter = context;
    if (counter->latest.key != slice->session->key) {
        close_session(counter);
        counter->latest = (struct session_coverage){.key = slice->session->key};
        counter->sessions++;
    }
    counter->latest.covered += slice->amounts.cell.sums[MEASURE_FRAMES] / MEASURE_ONE;
    counter->latest.total = max_u64(counter->latest.total, slice->amounts.frames_total);
    counter->latest.has_start |= slice->amounts.has_start;
    for (size_t i = 0; i < COUNT_OF(facet_dimensions); i++)
        count_facet(counter, facet_dimensions[i].facet,
                    slice->names[facet_dimensions[i].dimension]);
    if (counter->by != DIMENSIONS)
        count_facet(counter, FACET_GROUP, slice->names[counter->by]);
}

static void finish_facets(struct counter *counter)
{
    struct value_counts *counts = counter->side->facets;
    close_session(counter);
    value_counts_add(&counts[FACET_APP], counter->catalog->call->app.name, counter->sessions);
    value_counts_add(&counts[FACET_VERSION], counter->side->name, counter->sessions);
    for (size_t facet = 0; facet < FACETS; facet++) {
        for (size_t i = 0; i < counter->facets[facet].capacity; i++) {
            const struct facet_value *value = counter->facets[facet].slots[i].value;
            if (value)
                value_counts_add(&counts[facet], value->text, value->sessions);
        }
        value_counts_finish(&counts[facet]);
    }
}

/* An id that is no UUID gets one of the same pools, so that forged ids cannot multiply them. */
static uint64_t pool_of(const char *session_id)
{
    size_t length = strlen(session_id);
    const char *end = session_id + length - min_u64(length, POOL_ID_LENGTH);
    if (strspn(end, "0123456789abcdef") == POOL_ID_LENGTH)
        return strtoul(end, NULL, 16);
    return hash_set_key(end) % POOLS;
}

/*
 * Once the side is known to be pooled, its sessions go straight into their pools, which bounds the
 * cells. side_units() adds the earlier ones to those.
 */
static struct unit *unit_of(struct counter *counter, const struct session_info *session)
{
    bool is_pooled = counter->sessions > MAX_SINGLE_SESSIONS;
    uint64_t key = is_pooled ? pool_of(session->id) : POOLS + session->key;
    struct unit *unit = id_map_get(&counter->units, key);
    if (unit)
        return unit;
    unit = id_map_put(&counter->units, key, xcalloc(1, sizeof *unit));
    unit->name = is_pooled ? xprintf("%02x", (unsigned)key) : xstrdup(session->id);
    return unit;
}

static void count_cell(void *context, const struct slice *slice)
{
    struct counter *counter = context;
    struct name value =
        counter->by == DIMENSIONS ? (struct name){0, ""} : slice->names[counter->by];
    const struct facet_value *counted = id_map_get(&counter->facets[FACET_GROUP], value.id);
    if (counted && !counted->has_group)
        value = (struct name){OTHER_ID, OTHER_VALUE};

    struct unit *unit = unit_of(counter, slice->session);
    struct cell *cell = id_map_get(&unit->cells, value.id);
    if (!cell)
        cell = id_map_put(&unit->cells, value.id,
                          cell_list_add(&counter->side->cells, unit->name, value.text));
    cell_add(cell, &slice->amounts.cell);
}

static void count_session_and_cell(void *context, const struct slice *slice)
{
    count_session(context, slice);
    count_cell(context, slice);
}

/* The comparison asks only which stutter a cell is of, so all of a stutter's variants share one. */
static void count_hiccups(void *context, const struct hiccup_slice *slice)
{
    struct counter *counter = context;
    const struct stack_entry *stack = catalog_stack(counter->catalog, slice->stack_id);
    struct hiccup_sum sum = catalog_slice_sum(counter->catalog, stack, slice);
    struct hiccup_set *set = &counter->side->hiccups;
    if (!stack) {
        hiccup_set_add(set, &sum);
        return;
    }
    /* It shows no stutter's sessions, scenes or files. */
    sum.session_id = sum.scene = sum.file = NULL;
    size_t stutter = stack->history->index;
    if (counter->variants[stack->index]) {
        hiccup_set_add_to(set, counter->variants[stack->index], &sum);
    } else {
        counter->variant_names[stutter] = side_add_hiccups(counter->side, &sum);
        counter->variants[stack->index] =
            set->variants[strtoul(counter->variant_names[stutter].text, NULL, 10)];
    }

    struct unit *unit = unit_of(counter, slice->session);
    struct cell *cell = id_map_get(&unit->variant_cells, stutter);
    if (!cell)
        cell = id_map_put(&unit->variant_cells, stutter,
                          cell_list_add(&counter->side->variant_cells, unit->name,
                                        counter->variant_names[stutter].text));
    cell_add_hiccups(cell, &sum);
}

static void scan(struct counter *counter, enum scan_flags flags,
                 void (*take)(void *, const struct slice *))
{
    const struct call *call = counter->catalog->call;
    if (counter->by == DIMENSION_SCENE)
        flags |= SCAN_SCENES;
    call->queries->each_slice(call->snapshot, &counter->filter, flags, take, counter);
}

static void choose_groups(struct counter *counter, const struct value_counts *groups)
{
    const struct id_map *values = &counter->facets[FACET_GROUP];
    for (size_t i = 0; i < values->capacity; i++) {
        struct facet_value *value = values->slots[i].value;
        if (value)
            value->has_group = value_counts_get(groups, value->text) > 0;
    }
}

/* With `by`, the cells need a second scan, since both sides' sessions decide the groups. */
static void count_sides(struct counter counters[2], const struct side sides[2])
{
    const struct call *call = counters[0].catalog->call;
    bool has_groups = counters[0].by != DIMENSIONS;
    for (size_t i = 0; i < 2; i++) {
        scan(&counters[i], SCAN_ALL_NAMES | (has_groups ? 0 : SCAN_HISTOGRAMS),
             has_groups ? count_session : count_session_and_cell);
        finish_facets(&counters[i]);
    }
    struct value_counts groups = commonest_groups(sides);
    for (size_t i = 0; i < 2; i++) {
        if (has_groups) {
            choose_groups(&counters[i], &groups);
            scan(&counters[i], SCAN_HISTOGRAMS, count_cell);
        }
        call->queries->each_hiccup_slice(call->snapshot, &counters[i].filter, count_hiccups,
                                         &counters[i]);
    }
    value_counts_free(&groups);
}

static void free_unit(void *item)
{
    struct unit *unit = item;
    id_map_free(&unit->cells, NULL);
    id_map_free(&unit->variant_cells, NULL);
    free(unit->name);
    free(unit);
}

static void counter_free(struct counter *counter)
{
    for (size_t i = 0; i < FACETS; i++)
        id_map_free(&counter->facets[i], free);
    id_map_free(&counter->units, free_unit);
    free(counter->variants);
    free(counter->variant_names);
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
            .variants = xcalloc(catalog.stacks.count, sizeof(void *)),
            .variant_names = xcalloc(catalog.histories.count, sizeof(struct variant_name)),
        };
        counters[i].filter.version = sides[i].name;
    }
    count_sides(counters, sides);
    cJSON *json = compare(call, &catalog, by, sides);
    for (size_t i = 0; i < 2; i++) {
        counter_free(&counters[i]);
        side_free(&sides[i]);
    }
    catalog_free(&catalog);
    return json;
}

void get_compare(struct request *request)
{
    call_serve(request, (const char *[]){"a", "b", "by", NULL}, answer);
}
