/* A game's totals, by day and by version. */
#include <math.h>
#include <stdlib.h>

#include "server/api/estimates.h"
#include "server/api/figures.h"
#include "server/api/routes.h"
#include "server/api/table.h"
#include "server/api/versions.h"

#define MAX_LISTED_VERSIONS 100
/* Of the days in all the versions' series. The dashboard draws four, so as many always have one. */
#define MAX_VERSION_DAYS 5000
#define MIN_SERIES 4

enum {
    ALL,
    BY_DAY,
    BY_RATE,
    BY_VERSION,
    BY_VERSION_AND_DAY,
    TABLES,
};

static void add_day(cJSON *list, const struct total *total, size_t key)
{
    cJSON *item = json_add_item(list);
    json_add_day(item, "day", (int32_t)total->names[key].id);
    figures_add_json(item, total);
}

static void add_versions(cJSON *list, const struct versions *versions, const struct table *tables)
{
    const struct table *series = &tables[BY_VERSION_AND_DAY];
    for (size_t i = 0; i < versions->count; i++) {
        const struct version *version = &versions->items[i];
        struct name name = version->info.name;
        const struct total *total = table_find(&tables[BY_VERSION], name.id, 0);
        if (!total)
            continue;
        cJSON *item = json_add_item(list);
        json_add_text(item, "version", name.text);
        json_add_bool(item, "established", version->established);
        figures_add_json(item, total);
        cJSON *days = json_add_array(item, "days");
        for (size_t at = table_seek(series, name.id);
             at < series->count && series->rows[at].names[0].id == name.id; at++)
            add_day(days, &series->rows[at], 1);
    }
}

static size_t series_limit(const struct call *call)
{
    const struct filter *filter = &call->filter;
    double days = fmin(filter->last_day, call->app.last_day) -
                  fmax(filter->first_day, call->app.first_day) + 1;
    return (size_t)fmax(MIN_SERIES, MAX_VERSION_DAYS / fmax(days, 1));
}

/*
 * Lists the versions that were played longest. Of those, the newest established ones get a series
 * first, and then the newest of the others.
 */
static void choose_versions(const struct call *call, const struct versions *versions,
                            struct mapping *listed, struct mapping *with_series)
{
    struct table played = {GROUP_BY(key_of(DIMENSION_VERSION))};
    tables_read(call, &call->filter, &played, 1);
    struct ranking ranking = table_rank(&played, MAX_LISTED_VERSIONS);
    struct id_map chosen = {0};
    mapping_add(listed, 0, 0);
    for (size_t i = 0; i < ranking.count; i++) {
        uint64_t id = ranking.items[i]->names[0].id;
        mapping_add(listed, id, id);
        id_map_put(&chosen, id, listed);
    }
    for (size_t i = 1; i <= versions->count && with_series->count < series_limit(call); i++) {
        size_t at = (versions->count + versions->established_count - i) % versions->count;
        uint64_t id = versions->items[at].info.name.id;
        if (id_map_get(&chosen, id))
            mapping_add(with_series, id, id);
    }
    id_map_free(&chosen, NULL);
    free(ranking.items);
    tables_free(&played, 1);
}

static cJSON *answer(struct call *call)
{
    struct table tables[TABLES] = {
        [ALL] = {.grouping.flags = TOTAL_FIGURES | TOTAL_PLAYERS},
        [BY_DAY] = {.grouping.flags = TOTAL_FIGURES, GROUP_BY(key_of(KEY_DAY))},
        [BY_RATE] = {.grouping.flags = TOTAL_SESSIONS, GROUP_BY(key_of(DIMENSION_SAMPLE_RATE))},
        [BY_VERSION] = {.grouping.flags = TOTAL_FIGURES, GROUP_BY(key_of(DIMENSION_VERSION))},
        [BY_VERSION_AND_DAY] = {.grouping.flags = TOTAL_FIGURES,
                                GROUP_BY(key_of(DIMENSION_VERSION), key_of(KEY_DAY))},
    };
    struct versions versions = versions_read(call);
    struct mapping listed = {0}, with_series = {0};
    if (versions.count > min_u64(MAX_LISTED_VERSIONS, series_limit(call))) {
        choose_versions(call, &versions, &listed, &with_series);
        tables[BY_VERSION].grouping.keys[0] = mapping_key(&listed, DIMENSION_VERSION, ID_DROPPED);
        tables[BY_VERSION_AND_DAY].grouping.keys[0] =
            mapping_key(&with_series, DIMENSION_VERSION, ID_DROPPED);
    }
    tables_read(call, &call->filter, tables, TABLES);

    const struct total *all = table_sum(&tables[ALL]);
    cJSON *json = cJSON_CreateObject();
    figures_add_json(json, all);
    json_add_players(json, all);
    figures_add_causes(json, all);
    estimates_add_json(json, call, all, &tables[BY_RATE]);
    cJSON *days = json_add_array(json, "days");
    for (size_t i = 0; i < tables[BY_DAY].count; i++)
        add_day(days, &tables[BY_DAY].rows[i], 0);
    add_versions(json_add_array(json, "versions"), &versions, tables);

    tables_free(tables, TABLES);
    mapping_free(&with_series);
    mapping_free(&listed);
    versions_free(&versions);
    return json;
}

void get_overview(struct request *request)
{
    call_serve(request, PARAMETERS(FILTERS), answer);
}
