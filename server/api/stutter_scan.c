#include "server/api/stutter_scan.h"

#include <stdlib.h>

#include "server/api/figures.h"

/* Of all the listed stutters' trends together. */
#define MAX_TREND_DAYS 50000

static const char *const kind_names[] = {
    [STUTTER_NAMED] = "named",
    [STUTTER_UNNAMED] = "unnamed",
    [STUTTER_NO_STACK] = "no_stack",
    [STUTTER_UNEXPLAINED] = "unexplained",
};

void stutter_scan_begin(struct stutter_scan *scan, const struct call *call)
{
    *scan = (struct stutter_scan){0};
    catalog_read(&scan->catalog, call);
    catalog_read_histories(&scan->catalog);
}

static const char *version_text(const struct stutter_scan *scan, struct name name)
{
    const struct version *version = versions_get(&scan->catalog.versions, name.id);
    return version ? version->info.name.text : *name.text ? name.text : OTHER_VERSIONS;
}

static void take_hiccups(void *context, const struct total *total)
{
    struct stutter_scan *scan = context;
    const struct stack_entry *stack = catalog_stack(&scan->catalog, total->names[0].id);
    struct hiccup_sum sum = catalog_total_sum(&scan->catalog, stack, total);
    sum.version = version_text(scan, total->names[1]);
    /* A session may have several stacks of a stutter, so stutter_scan_describe() counts those. */
    sum.sessions = stack ? 0 : total->sessions.all;
    if (stack)
        hiccup_set_add_to(&scan->catalog.set, stack->variant, &sum);
    else
        hiccup_set_add(&scan->catalog.set, &sum);
}

static void take_windows(void *context, const struct total *total)
{
    struct stutter_scan *scan = context;
    struct hiccup_sum sum = total_hiccups(total);
    sum.app = scan->catalog.call->app.name;
    sum.version = version_text(scan, total->names[0]);
    sum.sessions = total->sessions.with_hiccups;
    hiccup_set_add_windows(&scan->catalog.set, &sum);
}

static void take_all(void *context, const struct total *total)
{
    struct stutter_scan *scan = context;
    scan->all = *total;
}

void stutter_scan_run(struct stutter_scan *scan, const struct history *only)
{
    const struct call *call = scan->catalog.call;
    struct mapping stacks = catalog_map_stacks(&scan->catalog, only), versions = {0};
    struct group_key version = versions_key(&scan->catalog.versions, &versions);
    struct grouping groupings[] = {
        {.flags = only ? 0 : TOTAL_PLAYERS, .limit = 1, .take = take_all, .context = scan},
        {.of_hiccups = true,
         .keys = {mapping_key(&stacks, DIMENSION_STACK, only ? ID_DROPPED : ID_OTHER), version},
         .key_count = 2,
         .flags = !only && scan->catalog.lacks_stacks ? TOTAL_SESSIONS : 0,
         .limit = MAX_STACKS + MAX_VERSIONS,
         .take = take_hiccups,
         .context = scan},
        /* This last one is for the unexplained stutter. */
        {.keys = {version},
         .key_count = 1,
         .flags = TOTAL_SESSIONS,
         .limit = MAX_VERSIONS + 1,
         .take = take_windows,
         .context = scan},
    };
    call->queries->add_up(call->snapshot, &call->filter, groupings,
                          COUNT_OF(groupings) - (only ? 1 : 0));
    mapping_free(&versions);
    mapping_free(&stacks);
    scan->stutters =
        stutters_group_by(&scan->catalog.set, scan->catalog.identities, scan->catalog.cache);
}

static void add_labels(struct labels *labels, const struct table *table, uint64_t stutter)
{
    for (size_t i = table_seek(table, stutter);
         i < table->count && table->rows[i].names[0].id == stutter; i++)
        labels_add(labels, table->rows[i].names[1].text, table->rows[i].cell.sums[MEASURE_LOST_MS]);
}

void stutter_scan_describe(struct stutter_scan *scan, struct stutter *const *stutters, size_t count)
{
    const struct catalog *catalog = &scan->catalog;
    uint64_t *groups = catalog_new_groups(catalog);
    for (size_t i = 0; i < count; i++) {
        const struct history *history = catalog_find(catalog, stutters[i]->id);
        if (history)
            groups[history->index] = history->index;
    }
    struct mapping stacks = catalog_map_groups(catalog, groups);
    struct group_key stutter = mapping_key(&stacks, DIMENSION_STACK, ID_DROPPED);
    struct table *tables = scan->tables;
    tables[STUTTER_REACH] =
        (struct table){.grouping.flags = TOTAL_SESSIONS | TOTAL_PLAYERS, GROUP_BY(stutter)};
    tables[STUTTER_DAYS] =
        (struct table){.grouping.limit = MAX_TREND_DAYS, GROUP_BY(stutter, key_of(KEY_DAY))};
    tables[STUTTER_SCENES] = (struct table){GROUP_BY(stutter, key_of(DIMENSION_SCENE))};
    tables[STUTTER_FILES] = (struct table){GROUP_BY(stutter, key_of(DIMENSION_FILE))};
    for (size_t i = 0; i < STUTTER_TABLES; i++)
        tables[i].grouping.of_hiccups = true;
    if (stacks.count > 0)
        tables_read(catalog->call, &catalog->call->filter, tables, STUTTER_TABLES);
    mapping_free(&stacks);
    free(groups);

    for (size_t i = 0; i < count; i++) {
        const struct history *history = catalog_find(catalog, stutters[i]->id);
        const struct total *reach =
            history ? table_find(&tables[STUTTER_REACH], history->index, 0) : NULL;
        if (!reach)
            continue;
        struct stutter_totals *totals = &stutters[i]->totals;
        totals->counted_sessions = reach->sessions.all;
        add_labels(&totals->scenes, &tables[STUTTER_SCENES], history->index);
        add_labels(&totals->files, &tables[STUTTER_FILES], history->index);
    }
}

void stutter_scan_free(struct stutter_scan *scan)
{
    tables_free(scan->tables, STUTTER_TABLES);
    stutters_free(&scan->stutters);
    catalog_free(&scan->catalog);
}

static void add_trend(cJSON *list, const struct table *days, uint64_t stutter)
{
    for (size_t i = table_seek(days, stutter);
         i < days->count && days->rows[i].names[0].id == stutter; i++) {
        struct hiccup_sum sum = total_hiccups(&days->rows[i]);
        cJSON *item = json_add_item(list);
        json_add_day(item, "day", (int32_t)days->rows[i].names[1].id);
        json_add_count(item, "count", sum.count);
        json_add_ms(item, "lost_ms", sum.lost_ns);
    }
}

cJSON *stutter_scan_json(const struct stutter_scan *scan, const struct stutter *stutter)
{
    cJSON *json = stutter_json(stutter);
    char *title = stutter_describe(stutter);
    json_add_text(json, "title", title);
    free(title);
    json_add_text(json, "kind", kind_names[stutter->kind]);

    const struct history *history = catalog_find(&scan->catalog, stutter->id);
    catalog_add_status_json(json, &scan->catalog, history);
    if (!history)
        return json;
    catalog_add_versions_json(json, &scan->catalog, history);
    const struct total *reach = table_find(&scan->tables[STUTTER_REACH], history->index, 0);
    json_add_players(json, reach ? reach : &(struct total){0});
    add_trend(json_add_array(json, "trend"), &scan->tables[STUTTER_DAYS], history->index);
    return json;
}
