#include "server/metrics/games.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "server/alerts/outbox.h"
#include "server/api/figures.h"
#include "server/api/table.h"
#include "server/api/versions.h"
#include "server/base/counters.h"

#define MAX_AGE_NS (60 * NS_PER_S)
/* Of a game. Anyone can make up versions, and each costs Prometheus a series for each figure. */
#define LISTED_VERSIONS 5

struct game_gauges {
    pthread_mutex_t lock;
    struct counters *counters; /* NULL until the first scrape */
    uint64_t read_ns;
    bool is_being_read;
};

/* Each as the API names it, with the factor that gives Prometheus's unit. */
static const struct {
    const char *name;
    double factor;
} figures[HEADLINES] = {
    [HEADLINE_SESSIONS] = {"sessions", 1},
    [HEADLINE_PLAYED] = {"played_s", 1},
    [HEADLINE_HICCUPS] = {"hiccups_per_hour", 1},
    [HEADLINE_LOST_TIME] = {"time_lost_s_per_hour", 1.0 / 3600},
    [HEADLINE_SLOW_SESSIONS] = {"slow_sessions_percent", 0.01},
    [HEADLINE_HANGS] = {"hangs_per_hour", 1},
    [HEADLINE_ABNORMAL_ENDS] = {"abnormal_ends_percent", 0.01},
    [HEADLINE_P50] = {"p50_ms", 1e-3},
    [HEADLINE_P99] = {"p99_ms", 1e-3},
};

struct game_gauges *game_gauges_new(void)
{
    struct game_gauges *gauges = xcalloc(1, sizeof *gauges);
    pthread_mutex_init(&gauges->lock, NULL);
    return gauges;
}

void game_gauges_free(struct game_gauges *gauges)
{
    if (gauges->counters)
        counters_free(gauges->counters);
    free(gauges);
}

static void set_headlines(struct counters *counters, enum counter first, const char *const labels[],
                          const struct total *total)
{
    cJSON *json = cJSON_CreateObject();
    figures_add_json(json, total);
    for (enum headline i = 0; i < HEADLINES; i++) {
        double value = json_get_number(json, figures[i].name, NAN);
        if (!isnan(value))
            counters_set(counters, (enum counter)(first + (unsigned)i), labels,
                         value * figures[i].factor);
    }
    cJSON_Delete(json);
}

/* The established versions that were played longest. */
static void set_versions(struct counters *counters, const char *app, const struct table *table,
                         const struct versions *versions)
{
    struct ranking ranking = table_rank(table, table->count);
    for (size_t i = 0, count = 0; i < ranking.count && count < LISTED_VERSIONS; i++) {
        const struct version *version = versions_get(versions, ranking.items[i]->names[0].id);
        if (!version || !version->established)
            continue;
        set_headlines(counters, GAUGE_FIRST_OF_VERSION, LABELS(app, version->info.name.text),
                      ranking.items[i]);
        count++;
    }
    free(ranking.items);
}

static void read_game(struct request *request, const char *app, struct counters *counters)
{
    int32_t today = (int32_t)(unix_ms() / MS_PER_DAY);
    struct call call = {.request = request,
                        .queries = request->store->queries,
                        .filter = {.first_day = today - 1, .last_day = today}};
    if (call.queries->begin(request->store, app, &call.snapshot, &call.app) != 0)
        return;
    struct table tables[] = {
        {.grouping.flags = TOTAL_FIGURES},
        {GROUP_BY(key_of(DIMENSION_VERSION)), .grouping.flags = TOTAL_FIGURES},
    };
    tables_read(&call, &call.filter, tables, COUNT_OF(tables));
    struct versions versions = versions_read(&call);
    struct counters *found = counters_new();
    set_headlines(found, GAUGE_FIRST_OF_GAME, LABELS(app), table_sum(&tables[0]));
    set_versions(found, app, &tables[1], &versions);
    versions_free(&versions);
    tables_free(tables, COUNT_OF(tables));

    /* After an error, the figures may lack a part of the sessions. */
    if (call.queries->end(call.snapshot) == 0)
        counters_merge(counters, found);
    counters_free(found);
}

static void count_waiting_alerts(struct store *store, const char *app, struct counters *counters)
{
    cJSON *records = cJSON_CreateArray();
    if (has_webhook(settings_alerts(store->settings, app)) &&
        outbox_read_waiting(store, app, records) == 0)
        counters_set(counters, GAUGE_ALERTS_WAITING, LABELS(app), cJSON_GetArraySize(records));
    cJSON_Delete(records);
}

static void take_app(void *names, const struct app_info *app)
{
    json_add_text(names, NULL, app->name);
}

static struct counters *read_games(struct request *request)
{
    struct counters *counters = counters_new();
    cJSON *names = cJSON_CreateArray();
    request->store->queries->each_app(request->store, take_app, names);
    for (const cJSON *name = names->child; name; name = name->next) {
        read_game(request, name->valuestring, counters);
        count_waiting_alerts(request->store, name->valuestring, counters);
    }
    cJSON_Delete(names);
    return counters;
}

/* While one scrape reads the store, others get the earlier figures and keep no worker waiting. */
void game_gauges_print(struct request *request, const char *app, struct buffer *out)
{
    struct game_gauges *gauges = request->game_gauges;
    pthread_mutex_lock(&gauges->lock);
    if (!gauges->is_being_read &&
        (!gauges->counters || monotonic_ns() - gauges->read_ns >= MAX_AGE_NS)) {
        gauges->is_being_read = true;
        pthread_mutex_unlock(&gauges->lock);
        struct counters *fresh = read_games(request);
        pthread_mutex_lock(&gauges->lock);
        if (gauges->counters)
            counters_free(gauges->counters);
        gauges->counters = fresh;
        gauges->read_ns = monotonic_ns();
        gauges->is_being_read = false;
    }
    if (gauges->counters)
        counters_print(gauges->counters, app, out);
    pthread_mutex_unlock(&gauges->lock);
}
