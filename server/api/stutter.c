/* One stutter: when, where and for whom it happens. */
#include <stdlib.h>
#include <string.h>

#include "server/api/routes.h"
#include "server/api/stutter_scan.h"

#define MAX_VALUES 30
#define MAX_VERSIONS 100
#define MAX_EXAMPLES 10

/* The stutter's hiccups on one day or with one value, and the time that all played there. */
struct share {
    struct name name;
    uint64_t count;
    uint64_t lost_ns;
    uint64_t sessions;
    uint64_t last_session;
    uint64_t played; /* a sum of a cell */
};

struct example {
    uint64_t key; /* 0 in a free place */
    char *id;
    int64_t started_ms;
    const char *version;
    const char *device;
    const char *gpu;
    uint64_t count;
    uint64_t lost_ns;
    uint64_t worst_ns;
};

enum {
    BY_VERSION = HICCUP_DIMENSIONS,
    BY_DAY,
    SHARE_KEYS,
};

struct detail {
    const struct catalog *catalog;
    const struct history *history; /* NULL for the unexplained stutter */
    struct id_map shares[SHARE_KEYS];
    struct example examples[MAX_EXAMPLES + 1]; /* the worst first, and then the latest session */
};

static void find_shares(struct detail *detail, const struct session_info *session, int32_t day,
                        const struct name *names, struct share *shares[SHARE_KEYS])
{
    for (size_t i = 0; i < SHARE_KEYS; i++) {
        struct name name = i == BY_DAY       ? (struct name){(uint64_t)day, ""}
                           : i == BY_VERSION ? session->version
                                             : names[i];
        shares[i] = id_map_get(&detail->shares[i], name.id);
        if (!shares[i]) {
            shares[i] = id_map_put(&detail->shares[i], name.id, xcalloc(1, sizeof *shares[i]));
            shares[i]->name = name;
        }
    }
}

static void watch_slice(void *context, const struct slice *slice)
{
    struct detail *detail = context;
    const struct version *version =
        versions_get(&detail->catalog->versions, slice->session->version.id);
    if (!version || !catalog_could_show(detail->catalog, detail->history, version))
        return;
    struct share *shares[SHARE_KEYS];
    find_shares(detail, slice->session, slice->day, slice->names, shares);
    for (size_t i = 0; i < SHARE_KEYS; i++)
        shares[i]->played += slice->amounts.cell.sums[MEASURE_PLAYED_S];
}

static int worst_example_first(const void *a, const void *b)
{
    const struct example *x = a, *y = b;
    if (!x->key || !y->key)
        return !x->key - !y->key;
    return x->lost_ns == y->lost_ns ? strcmp(x->id, y->id) : x->lost_ns > y->lost_ns ? -1 : 1;
}

/* Gives the latest session its place, and frees the last one. */
static void rank_examples(struct detail *detail)
{
    qsort(detail->examples, MAX_EXAMPLES + 1, sizeof *detail->examples, worst_example_first);
    free(detail->examples[MAX_EXAMPLES].id);
    detail->examples[MAX_EXAMPLES] = (struct example){0};
}

static void add_to_example(struct detail *detail, const struct hiccup_slice *slice)
{
    const struct session_info *session = slice->session;
    struct example *example = &detail->examples[MAX_EXAMPLES];
    if (example->key != session->key) {
        rank_examples(detail);
        *example = (struct example){
            .key = session->key,
            .id = xstrdup(session->id),
            .started_ms = session->started_ms,
            .version = session->version.text,
        };
    }
    if (slice->names[DIMENSION_DEVICE].id)
        example->device = slice->names[DIMENSION_DEVICE].text;
    if (slice->names[DIMENSION_GPU].id)
        example->gpu = slice->names[DIMENSION_GPU].text;
    example->count += slice->count;
    example->lost_ns += slice->lost_ns;
    example->worst_ns = max_u64(example->worst_ns, slice->worst_ns);
}

static void watch_hiccups(void *context, const struct hiccup_slice *slice,
                          const struct history *history)
{
    struct detail *detail = context;
    if (history != detail->history)
        return;
    struct share *shares[SHARE_KEYS];
    find_shares(detail, slice->session, slice->day, slice->names, shares);
    for (size_t i = 0; i < SHARE_KEYS; i++) {
        shares[i]->count += slice->count;
        shares[i]->lost_ns = add_saturating(shares[i]->lost_ns, slice->lost_ns);
        shares[i]->sessions += shares[i]->last_session != slice->session->key;
        shares[i]->last_session = slice->session->key;
    }
    add_to_example(detail, slice);
}

static void add_share(cJSON *item, const struct share *share)
{
    json_add_known_text(item, "value", share->name.text);
    json_add_count(item, "count", share->count);
    json_add_ms(item, "lost_ms", share->lost_ns);
    json_add_count(item, "sessions", share->sessions);
    double played_s = (double)share->played / MEASURE_ONE;
    json_add_float(item, "played_s", played_s);
    if (played_s > 0)
        json_add_float(item, "time_lost_s_per_hour",
                       (double)share->lost_ns / NS_PER_S / (played_s / 3600));
}

static int oldest_first(const void *a, const void *b)
{
    const struct share *x = a, *y = b;
    return (x->name.id > y->name.id) - (x->name.id < y->name.id);
}

static int worst_first(const void *a, const void *b)
{
    const struct share *x = a, *y = b;
    return x->lost_ns == y->lost_ns  ? strcmp(x->name.text, y->name.text)
           : x->lost_ns > y->lost_ns ? -1
                                     : 1;
}

/* The caller frees the array. */
static struct share *sorted(const struct id_map *map, int (*order)(const void *, const void *))
{
    struct share *shares = xcalloc(map->count, sizeof *shares);
    for (size_t i = 0, count = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            shares[count++] = *(struct share *)map->slots[i].value;
    qsort(shares, map->count, sizeof *shares, order);
    return shares;
}

static void add_days(cJSON *list, const struct id_map *map)
{
    struct share *days = sorted(map, oldest_first);
    for (size_t i = 0; i < map->count; i++) {
        cJSON *item = json_add_item(list);
        json_add_day(item, "day", (int32_t)days[i].name.id);
        add_share(item, &days[i]);
    }
    free(days);
}

static void add_values(cJSON *list, const struct id_map *map)
{
    struct share *values = sorted(map, worst_first);
    for (size_t i = 0; i < map->count && i < MAX_VALUES; i++)
        if (values[i].count > 0)
            add_share(json_add_item(list), &values[i]);
    free(values);
}

/* Among very many versions, those that are not established are left out. */
static void add_versions(cJSON *list, const struct id_map *map, const struct versions *versions)
{
    size_t count = map->count > MAX_VERSIONS ? versions->established_count : versions->count;
    for (size_t i = 0; i < count; i++) {
        const struct share *share = id_map_get(map, versions->items[i].info.name.id);
        if (share)
            add_share(json_add_item(list), share);
    }
}

static void add_examples(cJSON *list, const struct example *examples)
{
    for (const struct example *example = examples; example->key; example++) {
        cJSON *item = json_add_item(list);
        json_add_text(item, "id", example->id);
        json_add_time(item, "started", example->started_ms);
        json_add_known_text(item, "version", example->version);
        json_add_text(item, "device", example->device);
        json_add_text(item, "gpu", example->gpu);
        json_add_count(item, "count", example->count);
        json_add_ms(item, "lost_ms", example->lost_ns);
        json_add_ms(item, "worst_ms", example->worst_ns);
    }
}

static cJSON *detail_json(const struct stutter_scan *scan, const struct stutter *stutter,
                          const struct detail *detail)
{
    static const char *const keys[HICCUP_DIMENSIONS] = {"by_scene", "by_device", "by_gpu"};
    cJSON *json = stutter_scan_json(scan, stutter);
    json_add_float(json, "played_s", (double)scan->played / MEASURE_ONE);
    add_days(json_add_array(json, "days"), &detail->shares[BY_DAY]);
    add_versions(json_add_array(json, "by_version"), &detail->shares[BY_VERSION],
                 &scan->catalog.versions);
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        add_values(json_add_array(json, keys[i]), &detail->shares[i]);

    cJSON *files = json_add_array(json, "files");
    for (size_t i = 0; i < stutter->totals.files.count && i < MAX_VALUES; i++) {
        cJSON *item = json_add_item(files);
        json_add_text(item, "value", stutter->totals.files.items[i].text);
        json_add_ms(item, "lost_ms", stutter->totals.files.items[i].lost_ns);
    }
    add_examples(json_add_array(json, "examples"), detail->examples);
    return json;
}

/* For a stutter that the filters leave no hiccup of. */
static cJSON *absent_json(const struct stutter_scan *scan, const struct detail *detail)
{
    struct hiccup_set set = {0};
    struct hiccup_sum sum = catalog_stack_sum(&scan->catalog, detail->history->stack);
    hiccup_set_add(&set, &sum);
    struct stutters alone = stutters_group(&set, scan->catalog.cache);
    alone.items[0].totals.count = 0;
    cJSON *json = detail_json(scan, &alone.items[0], detail);
    stutters_free(&alone);
    hiccup_set_free(&set);
    return json;
}

static cJSON *answer(struct call *call)
{
    const char *id = request_parameter(call->request, "id");
    struct stutter_scan scan;
    stutter_scan_begin(&scan, call);
    struct detail detail = {.catalog = &scan.catalog, .history = catalog_find(&scan.catalog, id)};
    if (detail.history) {
        scan.watch_slice = watch_slice;
        scan.watch_hiccups = watch_hiccups;
        scan.context = &detail;
    }
    stutter_scan_run(&scan, detail.history ? SCAN_SCENES : 0);
    rank_examples(&detail);

    cJSON *json = NULL;
    for (size_t i = 0; i < scan.stutters.count && !json; i++)
        if (!strcmp(scan.stutters.items[i].id, id))
            json = detail_json(&scan, &scan.stutters.items[i], &detail);
    if (!json)
        json = detail.history ? absent_json(&scan, &detail) : call_fail(call, 404, NO_SUCH_STUTTER);

    for (size_t i = 0; i < SHARE_KEYS; i++)
        id_map_free(&detail.shares[i], free);
    for (size_t i = 0; i < MAX_EXAMPLES; i++)
        free(detail.examples[i].id);
    stutter_scan_free(&scan);
    return json;
}

void get_stutter(struct request *request)
{
    call_serve(request, NULL, answer);
}
