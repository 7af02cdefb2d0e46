/* The values that the filters can take. */
#include <stdlib.h>
#include <string.h>

#include "server/api/routes.h"
#include "server/api/table.h"
#include "server/api/versions.h"

#define MAX_VALUES 1000
#define DEFAULT_DAYS 30

static int by_text(const void *a, const void *b)
{
    return strcmp((*(struct total *const *)a)->names[0].text,
                  (*(struct total *const *)b)->names[0].text);
}

static void add_values(cJSON *json, const struct call *call)
{
    static const char *const keys[HICCUP_DIMENSIONS] = {"scenes", "devices", "gpus"};
    struct filter days = {.first_day = call->filter.first_day, .last_day = call->filter.last_day};
    if (!call_text(call, "since") && !call_text(call, "until"))
        days.first_day = call->app.last_day - DEFAULT_DAYS + 1;
    struct table played[HICCUP_DIMENSIONS];
    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        played[i] = (struct table){GROUP_BY(key_of(i))};
    tables_read(call, &days, played, HICCUP_DIMENSIONS);

    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++) {
        struct ranking ranking = table_rank(&played[i], MAX_VALUES);
        qsort(ranking.items, ranking.count, sizeof(void *), by_text);
        cJSON *list = json_add_array(json, keys[i]);
        for (size_t k = 0; k < ranking.count; k++)
            json_add_text(list, NULL, ranking.items[k]->names[0].text);
        free(ranking.items);
    }
    tables_free(played, HICCUP_DIMENSIONS);
}

/* Adds the newest MAX_VALUES of those from `first` to just before `end`. */
static void add_versions(cJSON *list, const struct versions *versions, size_t first, size_t end)
{
    for (size_t i = end - (size_t)min_u64(end - first, MAX_VALUES); i < end; i++) {
        const struct version *version = &versions->items[i];
        cJSON *item = json_add_item(list);
        json_add_text(item, "name", version->info.name.text);
        json_add_time(item, "first_seen", version->info.first_run_ms[0]);
        json_add_bool(item, "established", version->established);
    }
}

static cJSON *answer(struct call *call)
{
    cJSON *json = cJSON_CreateObject();
    if (call->app.has_events) {
        json_add_day(json, "first_day", call->app.first_day);
        json_add_day(json, "last_day", call->app.last_day);
    }
    struct versions versions = versions_read(call);
    cJSON *list = json_add_array(json, "versions");
    add_versions(list, &versions, 0, versions.established_count);
    add_versions(list, &versions, versions.established_count, versions.count);
    versions_free(&versions);
    add_values(json, call);
    return json;
}

void get_filters(struct request *request)
{
    call_serve(request, PARAMETERS(DAY_FILTERS), answer);
}
