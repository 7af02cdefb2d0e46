/* The list of stutters. */
#include <string.h>

#include "server/api/figures.h"
#include "server/api/routes.h"
#include "server/api/stutter_scan.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000

static void add_missing_symbols(cJSON *list, struct id_map *listed, const struct stutter *stutter)
{
    struct module_list missing;
    stutter_missing_symbols(stutter, &missing);
    for (size_t i = 0; i < missing.count; i++) {
        /* The cache has each module once. */
        uintptr_t key = (uintptr_t)missing.items[i];
        if (id_map_get(listed, key))
            continue;
        cJSON *item = id_map_put(listed, key, json_add_item(list));
        json_add_text(item, "module", missing.items[i]->module.name);
        json_add_known_text(item, "build_id", missing.items[i]->module.id);
    }
}

/* Returns a bit for each status that the parameter lists, or without it for all. */
static unsigned read_statuses(struct call *call)
{
    const char *text = call_text(call, "status");
    unsigned wanted = text ? 0 : ~0U;
    while (text) {
        size_t length = strcspn(text, ",");
        enum stutter_status status = 0;
        while (status < STATUSES && (strlen(status_names[status]) != length ||
                                     strncmp(text, status_names[status], length) != 0))
            status++;
        if (status == STATUSES)
            call_fail(call, 400,
                      "status must be new, ongoing, resolved or regressed, or several "
                      "of them with commas");
        wanted |= 1U << status;
        text = text[length] ? text + length + 1 : NULL;
    }
    return wanted;
}

static cJSON *answer(struct call *call)
{
    size_t limit = call_number(call, "limit", 1, MAX_LIMIT, DEFAULT_LIMIT);
    unsigned wanted = read_statuses(call);
    if (call->error_status)
        return NULL;
    struct stutter_scan scan;
    stutter_scan_begin(&scan, call);
    stutter_scan_run(&scan, NULL);

    struct stutter *listed[MAX_LIMIT];
    size_t total = 0;
    uint64_t lost_ns = 0;
    for (size_t i = 0; i < scan.stutters.count; i++) {
        struct stutter *stutter = &scan.stutters.items[i];
        lost_ns = add_saturating(lost_ns, stutter->totals.lost_ns);
        const struct history *history = catalog_find(&scan.catalog, stutter->id);
        if (!(wanted & 1U << catalog_status(&scan.catalog, history)))
            continue;
        if (total < limit)
            listed[total] = stutter;
        total++;
    }
    size_t count = (size_t)min_u64(total, limit);
    stutter_scan_describe(&scan, listed, count);

    cJSON *json = cJSON_CreateObject(), *list = json_add_array(json, "stutters");
    cJSON *missing = json_add_array(json, "missing_symbols");
    struct id_map listed_modules = {0};
    for (size_t i = 0; i < count; i++) {
        json_add(list, NULL, stutter_scan_json(&scan, listed[i]));
        add_missing_symbols(missing, &listed_modules, listed[i]);
    }
    json_add_count(json, "total", total);
    json_add_ms(json, "lost_ms", lost_ns);
    json_add_float(json, "played_s", measure_value(&scan.all.cell, MEASURE_PLAYED_S));
    json_add_players(json, &scan.all);
    id_map_free(&listed_modules, NULL);
    stutter_scan_free(&scan);
    return json;
}

void get_stutters(struct request *request)
{
    call_serve(request, PARAMETERS(FILTERS, "limit", "status"), answer);
}
