/* One session: what its player saw, and when. */
#include <math.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "server/api/breakdown.h"
#include "server/api/catalog.h"
#include "server/api/figures.h"
#include "server/api/routes.h"
#include "server/api/summary.h"

/* The most windows and moments, together, in one page of the timeline. */
#define PAGE_MOMENTS 5000
#define MAX_OFFSET 100000

struct session {
    struct summary summary;
    struct total total;
    double sample_rate;

    size_t offset;
    size_t skipped;
    struct placed_moment {
        struct moment moment;
        size_t arrival;
    } * moments;
    size_t moment_count;
    double played_s; /* where the last window ended */
    bool truncated;
};

static void take_slice(void *context, const struct slice *slice)
{
    struct session *session = context;
    summary_add(&session->summary, slice);
    cell_add(&session->total.cell, &slice->amounts.cell);
    session->sample_rate = slice->session->sample_rate;
}

static void take_moment(void *context, const struct moment *moment)
{
    struct session *session = context;
    session->truncated = session->moment_count == PAGE_MOMENTS;
    if (session->truncated)
        return;
    struct placed_moment placed = {*moment, session->moment_count};
    double *values = placed.moment.values;
    /* 0.1.0's events do not say when they began. */
    if (isnan(values[MOMENT_AT_S]))
        values[MOMENT_AT_S] = session->played_s;
    if (moment->type == MOMENT_WINDOW)
        session->played_s = values[MOMENT_AT_S] + values[MOMENT_PLAYED_S];
    if (session->skipped < session->offset) {
        session->skipped++;
        return;
    }
    session->moments = array_grow(session->moments, session->moment_count, sizeof placed);
    session->moments[session->moment_count++] = placed;
}

static int earliest_first(const void *a, const void *b)
{
    const struct placed_moment *x = a, *y = b;
    double later_s = x->moment.values[MOMENT_AT_S] - y->moment.values[MOMENT_AT_S];
    if (later_s != 0)
        return later_s < 0 ? -1 : 1;
    return (x->arrival > y->arrival) - (x->arrival < y->arrival);
}

static void add_window(cJSON *item, const struct moment *window)
{
    static const char *const keys[MOMENT_VALUES] = {
        [MOMENT_AT_S] = "from_s",
        [MOMENT_PLAYED_S] = "played_s",
        [MOMENT_FRAMES] = "frames",
        [MOMENT_HICCUPS] = "hiccups",
        [MOMENT_LOST_MS] = "lost_ms",
        [MOMENT_P50_MS] = "p50_ms",
        [MOMENT_P99_MS] = "p99_ms",
        [MOMENT_MAX_MS] = "max_ms",
        [MOMENT_THRESHOLD_MS] = "threshold_ms",
        [MOMENT_MEMORY_MIB] = "memory_mib",
    };
    for (enum moment_value i = 0; i < MOMENT_VALUES; i++) {
        if (i == MOMENT_FRAMES || i == MOMENT_HICCUPS)
            json_add_rounded(item, keys[i], window->values[i]);
        else
            json_add_float(item, keys[i], window->values[i]);
    }
    json_add_known_text(item, "scene", window->scene);
}

/* Many moments share a stack, so `titles` keeps each stack's. */
static void add_culprit(cJSON *item, const struct catalog *catalog, const struct stack_entry *stack,
                        struct id_map *titles)
{
    const char *title = id_map_get(titles, stack->id);
    if (!title)
        title = id_map_put(titles, stack->id, catalog_stack_title(catalog, stack));
    json_add_text(item, "stutter", stack->history->id);
    json_add_text(item, "title", title);
}

static void add_moment(cJSON *item, const struct catalog *catalog, const struct moment *moment,
                       struct id_map *titles)
{
    json_add_text(item, "type", moment->type == MOMENT_HANG ? "hang" : "hiccup");
    json_add_float(item, "at_s", moment->values[MOMENT_AT_S]);
    json_add_float(item, "duration_ms", moment->values[MOMENT_MAX_MS]);
    json_add_rounded(item, "count", moment->values[MOMENT_HICCUPS]);
    json_add_float(item, "lost_ms", moment->values[MOMENT_LOST_MS]);
    json_add_text(item, "cause", cause_name(moment->cause));
    json_add_known_text(item, "scene", moment->scene);
    const struct stack_entry *stack = catalog_stack(catalog, moment->stack_id);
    if (stack)
        add_culprit(item, catalog, stack, titles);
}

static void add_timeline(cJSON *json, const struct call *call, struct session *session)
{
    call->queries->each_moment(call->snapshot, call->filter.session_id,
                               session->offset + PAGE_MOMENTS + 1, take_moment, session);
    if (session->moment_count > 0)
        qsort(session->moments, session->moment_count, sizeof *session->moments, earliest_first);
    struct catalog catalog;
    catalog_read(&catalog, call);
    struct id_map titles = {0};
    cJSON *windows = json_add_array(json, "windows"), *moments = json_add_array(json, "moments");
    for (size_t i = 0; i < session->moment_count; i++) {
        const struct moment *moment = &session->moments[i].moment;
        if (moment->type == MOMENT_WINDOW)
            add_window(json_add_item(windows), moment);
        else
            add_moment(json_add_item(moments), &catalog, moment, &titles);
    }
    json_add_bool(json, "truncated", session->truncated);
    id_map_free(&titles, free);
    catalog_free(&catalog);
}

static cJSON *session_json(const struct call *call, struct session *session)
{
    cJSON *json = cJSON_CreateObject();
    session_counts_add_share(&session->total.sessions, &session->summary.share);
    summary_add_json(json, &session->summary);
    figures_add_json(json, &session->total);
    figures_add_causes(json, &session->total);
    json_add_text(json, "cpu", session->summary.names[DIMENSION_CPU]);
    json_add_text(json, "source", session->summary.names[DIMENSION_SOURCE]);
    json_add_float(json, "sample_rate", session->sample_rate);
    if (*session->summary.end_reason)
        json_add_count(json, "frames_not_covered", session->total.sessions.uncovered_frames);
    breakdown_add_json(json, "scenes", call, &(enum dimension){DIMENSION_SCENE}, 1);
    add_timeline(json, call, session);
    return json;
}

static cJSON *answer(struct call *call)
{
    struct session session = {.offset = call_number(call, "offset", 0, MAX_OFFSET, 0)};
    if (call->error_status)
        return NULL;
    call->filter.session_id = request_parameter(call->request, "id");
    call->queries->each_slice(call->snapshot, &call->filter, SCAN_HISTOGRAMS | SCAN_ALL_NAMES,
                              take_slice, &session);
    cJSON *json = session.summary.key ? session_json(call, &session)
                                      : call_fail(call, 404, "there is no such session");
    free(session.moments);
    free(session.total.cell.frames.counts);
    summary_free(&session.summary);
    return json;
}

void get_session(struct request *request)
{
    call_serve(request, PARAMETERS("offset"), answer);
}
