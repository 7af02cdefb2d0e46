/* One stutter: when, where and for whom it happens. */
#include <stdlib.h>
#include <string.h>

#include "server/api/examples.h"
#include "server/api/figures.h"
#include "server/api/routes.h"
#include "server/api/stutter_scan.h"

#define MAX_VALUES 30
#define MAX_LISTED_VERSIONS 100

enum {
    BY_VERSION = HICCUP_DIMENSIONS,
    BY_DAY,
    SHARE_KEYS,
};

/* By each key: the stutter's hiccups, and the windows of the versions that could have shown it. */
enum {
    HICCUPS,
    WINDOWS,
    SHARE_TABLES,
};

struct shares {
    struct table tables[SHARE_KEYS * SHARE_TABLES]; /* the second key of each has the id 0 */
};

static const struct table *shares_by(const struct shares *shares, size_t key)
{
    return &shares->tables[key * SHARE_TABLES];
}

static void read_shares(struct shares *shares, const struct catalog *catalog,
                        const struct history *history)
{
    static const enum dimension dimensions[SHARE_KEYS] = {
        DIMENSION_SCENE, DIMENSION_DEVICE, DIMENSION_GPU, DIMENSION_VERSION, KEY_DAY};
    uint64_t *groups = catalog_new_groups(catalog);
    groups[history->index] = 0;
    struct mapping stacks = catalog_map_groups(catalog, groups), versions = {0};
    for (size_t i = 0; i < catalog->versions.count; i++)
        if (catalog_could_show(catalog, history, &catalog->versions.items[i]))
            mapping_add(&versions, catalog->versions.items[i].info.name.id, 0);
    for (size_t i = 0; i < SHARE_KEYS; i++) {
        struct group_key key = key_of(dimensions[i]);
        shares->tables[i * SHARE_TABLES + HICCUPS] =
            (struct table){.grouping.of_hiccups = true,
                           .grouping.flags = TOTAL_SESSIONS,
                           .grouping.limit = MAX_TABLE_VALUES,
                           GROUP_BY(key, mapping_key(&stacks, DIMENSION_STACK, ID_DROPPED))};
        shares->tables[i * SHARE_TABLES + WINDOWS] =
            (struct table){.grouping.limit = MAX_TABLE_VALUES,
                           GROUP_BY(key, mapping_key(&versions, DIMENSION_VERSION, ID_DROPPED))};
    }
    tables_read(catalog->call, &catalog->call->filter, shares->tables, COUNT_OF(shares->tables));
    mapping_free(&versions);
    mapping_free(&stacks);
    free(groups);
}

static void add_share(cJSON *item, const struct table tables[SHARE_TABLES], struct name name)
{
    const struct total *hiccups = table_find(&tables[HICCUPS], name.id, 0);
    const struct total *windows = table_find(&tables[WINDOWS], name.id, 0);
    struct hiccup_sum sum = hiccups ? total_hiccups(hiccups) : (struct hiccup_sum){0};
    double played_s = windows ? measure_value(&windows->cell, MEASURE_PLAYED_S) : 0;
    json_add_known_text(item, "value", name.text);
    json_add_count(item, "count", sum.count);
    json_add_ms(item, "lost_ms", sum.lost_ns);
    json_add_count(item, "sessions", hiccups ? hiccups->sessions.all : 0);
    json_add_float(item, "played_s", played_s);
    if (played_s > 0)
        json_add_float(item, "time_lost_s_per_hour",
                       (double)sum.lost_ns / NS_PER_S / (played_s / 3600));
}

/* The lowest id in either table that is `from` or higher, or ID_DROPPED. */
static uint64_t next_id(const struct table tables[SHARE_TABLES], uint64_t from)
{
    uint64_t id = ID_DROPPED;
    for (const struct table *table = tables; table < tables + SHARE_TABLES; table++) {
        size_t at = table_seek(table, from);
        if (at < table->count)
            id = min_u64(id, table->rows[at].names[0].id);
    }
    return id;
}

static void add_days(cJSON *list, const struct table tables[SHARE_TABLES])
{
    for (uint64_t day = next_id(tables, 0); day != ID_DROPPED; day = next_id(tables, day + 1)) {
        cJSON *item = json_add_item(list);
        json_add_day(item, "day", (int32_t)day);
        add_share(item, tables, (struct name){day, ""});
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct total *x = *(struct total *const *)a, *y = *(struct total *const *)b;
    uint64_t x_ns = x->cell.sums[MEASURE_LOST_MS], y_ns = y->cell.sums[MEASURE_LOST_MS];
    return x_ns == y_ns ? strcmp(x->names[0].text, y->names[0].text) : x_ns > y_ns ? -1 : 1;
}

static void add_values(cJSON *list, const struct table tables[SHARE_TABLES])
{
    const struct table *hiccups = &tables[HICCUPS];
    const struct total **values = xcalloc(hiccups->count, sizeof(void *));
    for (size_t i = 0; i < hiccups->count; i++)
        values[i] = &hiccups->rows[i];
    qsort(values, hiccups->count, sizeof(void *), worst_first);
    for (size_t i = 0; i < hiccups->count && i < MAX_VALUES; i++)
        add_share(json_add_item(list), tables, values[i]->names[0]);
    free(values);
}

/* Among very many versions, those that are not established are left out. */
static void add_versions(cJSON *list, const struct table tables[SHARE_TABLES],
                         const struct versions *versions)
{
    bool are_many = max_u64(tables[HICCUPS].count, tables[WINDOWS].count) > MAX_LISTED_VERSIONS;
    for (size_t i = 0; i < (are_many ? versions->established_count : versions->count); i++) {
        struct name name = versions->items[i].info.name;
        if (next_id(tables, name.id) == name.id)
            add_share(json_add_item(list), tables, name);
    }
}

/* `history` is NULL for the unexplained stutter. */
static cJSON *detail_json(const struct stutter_scan *scan, const struct stutter *stutter,
                          const struct history *history)
{
    static const char *const keys[HICCUP_DIMENSIONS] = {"by_scene", "by_device", "by_gpu"};
    struct shares shares = {0};
    if (history)
        read_shares(&shares, &scan->catalog, history);
    cJSON *json = stutter_scan_json(scan, stutter);
    json_add_float(json, "played_s", measure_value(&scan->all.cell, MEASURE_PLAYED_S));
    add_days(json_add_array(json, "days"), shares_by(&shares, BY_DAY));
    add_versions(json_add_array(json, "by_version"), shares_by(&shares, BY_VERSION),
                 &scan->catalog.versions);
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        add_values(json_add_array(json, keys[i]), shares_by(&shares, i));
    tables_free(shares.tables, COUNT_OF(shares.tables));

    cJSON *files = json_add_array(json, "waited_files");
    for (size_t i = 0; i < stutter->totals.files.count && i < MAX_VALUES; i++) {
        cJSON *item = json_add_item(files);
        json_add_text(item, "value", stutter->totals.files.items[i].text);
        json_add_ms(item, "lost_ms", stutter->totals.files.items[i].lost_ns);
    }
    cJSON *examples = json_add_array(json, "examples");
    if (history)
        examples_add_json(examples, &scan->catalog, history);
    return json;
}

/* For a stutter that the filters leave no hiccup of. */
static cJSON *absent_json(const struct stutter_scan *scan, const struct history *history)
{
    struct hiccup_set set = {0};
    struct hiccup_sum sum = catalog_stack_sum(&scan->catalog, history->stack);
    hiccup_set_add(&set, &sum);
    struct stutters alone = stutters_group(&set, scan->catalog.cache);
    alone.items[0].totals.count = 0;
    cJSON *json = detail_json(scan, &alone.items[0], history);
    stutters_free(&alone);
    hiccup_set_free(&set);
    return json;
}

static cJSON *answer(struct call *call)
{
    const char *id = request_parameter(call->request, "id");
    struct stutter_scan scan;
    stutter_scan_begin(&scan, call);
    const struct history *history = catalog_find(&scan.catalog, id);
    stutter_scan_run(&scan, history);

    struct stutter *stutter = NULL;
    for (size_t i = 0; i < scan.stutters.count; i++)
        if (!strcmp(scan.stutters.items[i].id, id))
            stutter = &scan.stutters.items[i];
    if (stutter)
        stutter_scan_describe(&scan, &stutter, 1);
    cJSON *json = stutter   ? detail_json(&scan, stutter, history)
                  : history ? absent_json(&scan, history)
                            : call_fail(call, 404, NO_SUCH_STUTTER);
    stutter_scan_free(&scan);
    return json;
}

void get_stutter(struct request *request)
{
    call_serve(request, PARAMETERS(FILTERS), answer);
}
