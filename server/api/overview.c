/* A game's totals, by day and by version. */
#include <math.h>
#include <stdlib.h>

#include "server/api/groups.h"
#include "server/api/routes.h"
#include "server/api/versions.h"

#define MAX_VERSIONS 100
/* Of the days in all the versions' series. The dashboard draws four, so as many always have one. */
#define MAX_VERSION_DAYS 5000
#define MIN_SERIES 4

/* A sample_rate that fewer sessions have may be forged. */
#define ENOUGH_SESSIONS 5
/* Rates are rounded to a step, which bounds their number and the estimates. */
#define RATE_STEPS 100000

/* What came with one sample_rate. */
struct sample {
    double rate;
    uint64_t sessions;
    double sums[MEASURE_FIRST_FAMILY];
};

struct overview {
    struct figures all;
    struct distinct players;
    struct groups days;
    struct groups versions;       /* their parts are days */
    const struct ranking *chosen; /* of the versions; NULL keeps all */
    struct id_map with_series;    /* those of the chosen that get their days */
    struct id_map samples;        /* by their rate in steps */
};

static struct sample *sample_of(struct overview *overview, double rate)
{
    uint64_t steps = max_u64(1, (uint64_t)llround(rate * RATE_STEPS));
    struct sample *sample = id_map_get(&overview->samples, steps);
    if (sample)
        return sample;
    sample = id_map_put(&overview->samples, steps, xcalloc(1, sizeof *sample));
    sample->rate = (double)steps / RATE_STEPS;
    return sample;
}

static void take_slice(void *context, const struct slice *slice)
{
    struct overview *overview = context;
    const struct session_info *session = slice->session;
    struct sample *sample = sample_of(overview, session->sample_rate);
    if (overview->all.latest.key != session->key) {
        distinct_add(&overview->players, session->player);
        sample->sessions++;
    }
    for (enum measure i = 0; i < MEASURE_FIRST_FAMILY; i++)
        sample->sums[i] += measure_value(&slice->amounts.cell, i);

    figures_add(&overview->all, slice);
    figures_add(&groups_get_day(&overview->days, slice->day)->figures, slice);
    uint64_t id = session->version.id;
    if (overview->chosen && id != 0 && !ranking_has(overview->chosen, id))
        return;
    struct group *version = groups_get(&overview->versions, session->version);
    figures_add(&version->figures, slice);
    if (!overview->chosen || id_map_get(&overview->with_series, id))
        figures_add(&groups_get_day(&version->parts, slice->day)->figures, slice);
}

/* Of two that are as common, the higher, which gives the more modest estimate. */
static double commonest_rate(const struct id_map *samples)
{
    struct sample best = {.rate = 1};
    for (size_t i = 0; i < samples->capacity; i++) {
        const struct sample *sample = samples->slots[i].value;
        if (sample && (sample->sessions > best.sessions ||
                       (sample->sessions == best.sessions && sample->rate > best.rate)))
            best = *sample;
    }
    return best.rate;
}

static void add_estimates(cJSON *json, const struct id_map *samples)
{
    double commonest = commonest_rate(samples), sessions = 0, sums[MEASURES] = {0};
    for (size_t i = 0; i < samples->capacity; i++) {
        const struct sample *sample = samples->slots[i].value;
        if (!sample)
            continue;
        double rate = sample->sessions >= ENOUGH_SESSIONS ? sample->rate : commonest;
        sessions += (double)sample->sessions / rate;
        for (size_t k = 0; k < MEASURE_FIRST_FAMILY; k++)
            sums[k] += sample->sums[k] / rate;
    }
    cJSON *estimates = json_child(json, "estimates");
    json_add_rounded(estimates, "sessions", sessions);
    sums_add_json(estimates, sums);
}

static void add_versions(cJSON *json, const struct versions *versions, const struct groups *groups)
{
    cJSON *list = json_add_array(json, "versions");
    for (size_t i = 0; i < versions->count; i++) {
        const struct version *version = &versions->items[i];
        struct group *group = id_map_get(&groups->by_id, version->info.name.id);
        if (!group)
            continue;
        cJSON *item = json_add_item(list);
        json_add_text(item, "version", group->name.text);
        json_add_bool(item, "established", version->established);
        figures_add_json(item, &group->figures);
        groups_add_days_json(item, &group->parts);
    }
}

static size_t series_limit(const struct call *call)
{
    const struct filter *filter = &call->filter;
    double days = fmin(filter->last_day, call->app.last_day) -
                  fmax(filter->first_day, call->app.first_day) + 1;
    return (size_t)fmax(MIN_SERIES, MAX_VERSION_DAYS / fmax(days, 1));
}

/* Takes the newest of the established versions, and then of the others. */
static void choose_series(struct overview *overview, const struct versions *versions, size_t limit)
{
    for (size_t i = 1; i <= versions->count && overview->with_series.count < limit; i++) {
        struct version *version =
            &versions->items[(versions->count + versions->established_count - i) % versions->count];
        if (ranking_has(overview->chosen, version->info.name.id))
            id_map_put(&overview->with_series, version->info.name.id, version);
    }
}

static cJSON *answer(struct call *call)
{
    struct overview overview = {0};
    struct versions versions = versions_read(call);
    struct ranking ranking = {.dimension = DIMENSION_VERSION};
    if (versions.count > min_u64(MAX_VERSIONS, series_limit(call))) {
        rankings_read(call, &call->filter, &ranking, 1, MAX_VERSIONS);
        overview.chosen = &ranking;
        choose_series(&overview, &versions, series_limit(call));
    }
    call->queries->each_slice(call->snapshot, &call->filter, SCAN_HISTOGRAMS, take_slice,
                              &overview);

    cJSON *json = cJSON_CreateObject();
    figures_add_json(json, &overview.all);
    json_add_players(json, &overview.players);
    figures_add_causes(json, &overview.all);
    add_estimates(json, &overview.samples);
    groups_add_days_json(json, &overview.days);
    add_versions(json, &versions, &overview.versions);

    id_map_free(&overview.with_series, NULL);
    id_map_free(&overview.samples, free);
    groups_free(&overview.versions);
    groups_free(&overview.days);
    distinct_free(&overview.players);
    figures_free(&overview.all);
    ranking_free(&ranking);
    versions_free(&versions);
    return json;
}

void get_overview(struct request *request)
{
    call_serve(request, NULL, answer);
}
