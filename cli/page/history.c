#include "cli/page/history.h"

#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/events/histogram.h"

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct group *)left)->name, ((const struct group *)right)->name);
}

/* Finds or creates a group. `size` is that of the struct that starts with the group. */
static struct group *group_named(struct groups *groups, const char *name, size_t size)
{
    struct group **found = tfind(&(struct group){.name = (char *)name}, &groups->by_name, by_name);
    if (found)
        return *found;
    struct group *group = xcalloc(1, size);
    group->name = xstrdup(name);
    if (!tsearch(group, &groups->by_name, by_name))
        abort();
    groups->items = array_grow(groups->items, groups->count, sizeof(void *));
    return groups->items[groups->count++] = group;
}

static void totals_add(struct totals *sum, const struct totals *more)
{
    sum->frames += more->frames;
    sum->played_s += more->played_s;
    sum->hiccups += more->hiccups;
    sum->hiccups_ms += more->hiccups_ms;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        sum->causes[cause] += more->causes[cause];
    if (!sum->worst || more->worst_ms > sum->worst_ms) {
        sum->worst_ms = more->worst_ms;
        sum->worst = more->worst;
    }
}

static void group_add(struct group *group, struct window *window)
{
    group->windows = array_grow(group->windows, group->count, sizeof(void *));
    group->windows[group->count++] = window;
    totals_add(&group->totals, &window->totals);
}

/* Here and below, fmax turns a missing value, which is NaN, into 0. */
static double get_present(const cJSON *properties, const char *field)
{
    return fmax(get_family_amount(properties, FAMILY_PRESENT, field), 0);
}

static struct window *window_new(const cJSON *properties)
{
    struct window *window = xcalloc(1, sizeof *window);
    struct totals *totals = &window->totals;
    *totals = (struct totals){
        .frames = get_present(properties, FIELD(samples_amount)),
        .played_s = fmax(get_amount(properties, FIELD(total_time)), 0),
        .hiccups = get_present(properties, FIELD(hiccups_in_thousand_frames)),
        .hiccups_ms = get_present(properties, FIELD(hiccups_time)),
        .worst_ms = get_present(properties, FIELD(max_frame_time)),
        .worst = window,
    };
    /* A window that records no causes has only hiccups of unknown cause. */
    double explained = 0;
    for (enum proto_cause cause = PROTO_CAUSE_UNKNOWN + 1; cause < PROTO_CAUSES; cause++) {
        explained += totals->causes[cause] = fmax(get_amount(properties, cause_field(cause)), 0);
        if (json_has_text(properties, FIELD(worst_hiccup_cause), cause_name(cause)))
            window->worst_cause = cause;
    }
    totals->causes[PROTO_CAUSE_UNKNOWN] = fmax(totals->hiccups - explained, 0);

    for (enum family family = 0; family < FAMILIES; family++)
        window->histograms[family] = xstrdup(
            json_get_text(properties, family_field(family, FIELD(frame_time_histogram)).text, ""));
    /* These CPU times only repeat the intervals, and their line would cover that one. */
    if (json_has_text(properties, FIELD(cpu_time_source), "interval"))
        *window->histograms[FAMILY_CPU] = '\0';
    window->scene = "";
    window->worst_zone = xstrdup(json_get_text(properties, FIELD(worst_hiccup_zone), ""));
    window->threshold_ms = get_amount(properties, FIELD(hiccups_threshold));
    window->memory_mib[MEMORY_RESIDENT] = get_amount(properties, FIELD(system_used_memory));
    window->memory_mib[MEMORY_GPU] = get_amount(properties, FIELD(gpu_used_memory));
    return window;
}

static void add_window(struct game *game, struct session *session, struct group *version,
                       const cJSON *properties)
{
    struct window *window = window_new(properties);
    group_add(&game->group, window);
    group_add(&session->group, window);
    group_add(version, window);
    const char *name = json_get_text(properties, "scene", "");
    if (*name) {
        struct group *scene = group_named(&game->scenes, name, sizeof *scene);
        group_add(scene, window);
        window->scene = scene->name;
    }
}

static void keep_fact(struct session *session, const char *name, const cJSON *value)
{
    if (value)
        json_add(session->facts, name, cJSON_Duplicate(value, false));
}

static void describe_session(struct session *session, const cJSON *event, const cJSON *properties)
{
    static const char *const keys[] = {FIELD(source), "quality_level", FIELD(hung_for),
                                       FIELD(session_loading_seconds)};
    const cJSON *context = json_get(event, "context");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        keep_fact(session, keys[i], json_get(properties, keys[i]));
    keep_fact(session, "gpu", json_get(json_get(context, "gpu"), "name"));
    /* A replay's machine is not the one that the game ran on. */
    if (!json_has_text(properties, FIELD(source), source_name(PROTO_SOURCE_REPLAY))) {
        keep_fact(session, "model", json_get(json_get(context, "device"), "model"));
        keep_fact(session, "cpu", json_get(properties, FIELD(system_cpu_model)));
        keep_fact(session, "system", json_get(properties, FIELD(system_distribution)));
    }

    enum event_type type = event_type_of(json_get_text(event, "event", NULL));
    session->has_start |= type == EVENT_SESSION_START;
    if (type == EVENT_HANG) {
        session->hangs++;
        keep_fact(session, "hang_cause", json_get(properties, FIELD(cause)));
    }
    const char *end_reason = json_get_text(properties, FIELD(end_reason), NULL);
    if (end_reason && !session->end_reason)
        session->end_reason = xstrdup(end_reason);
    session->peak_mib = fmax(session->peak_mib, get_amount(properties, FIELD(peak_used_memory)));
    session->frames_lost += fmax(get_amount(properties, FIELD(frames_missed)), 0);
    /* session_end's total also covers frames that were lost after the last window. */
    session->frames_lost = fmax(session->frames_lost, get_amount(properties, FIELD(frames_lost)));
}

static void keep_earlier(char kept[TIMESTAMP_SIZE], const char *time)
{
    if (!*kept || strcmp(time, kept) < 0)
        snprintf(kept, TIMESTAMP_SIZE, "%s", time);
}

static void keep_later(char kept[TIMESTAMP_SIZE], const char *time)
{
    if (strcmp(time, kept) > 0)
        snprintf(kept, TIMESTAMP_SIZE, "%s", time);
}

static bool add_event(void *context, const struct record *record)
{
    struct history *history = context;
    cJSON *event = json_parse(record->json, record->size);
    const cJSON *properties = json_get(event, "properties");
    const cJSON *app = json_get(json_get(event, "context"), "app");

    struct game *game =
        game_of(group_named(&history->games, json_get_text(app, "name", ""), sizeof *game));
    struct group *version =
        group_named(&game->versions, json_get_text(app, "version", ""), sizeof *version);
    struct session *session = session_of(group_named(
        &game->sessions, json_get_text(properties, FIELD(session_id), ""), sizeof *session));
    if (!session->facts) {
        session->facts = cJSON_CreateObject();
        session->version = version->name;
        session->peak_mib = NAN;
    }
    describe_session(session, event, properties);
    /* The last window is in `session_end`, under the keys of a report. */
    if (get_present(properties, FIELD(samples_amount)) > 0)
        add_window(game, session, version, properties);

    const char *time = json_get_text(event, "timestamp", "");
    keep_earlier(session->started, time);
    keep_earlier(history->first, time);
    keep_later(game->last_seen, time);
    keep_later(history->last, time);
    history->events++;
    cJSON_Delete(event);
    return true;
}

int history_read(struct history *history, const struct records_filter *filter)
{
    return records_each(filter, add_event, history);
}

static void free_group(void *item)
{
    struct group *group = item;
    free(group->name);
    free(group->windows);
    free(group);
}

static void groups_free(struct groups *groups, void (*free_item)(void *item))
{
    tdestroy(groups->by_name, free_item);
    free(groups->items);
}

static void free_session(void *item)
{
    struct session *session = session_of(item);
    free(session->end_reason);
    cJSON_Delete(session->facts);
    free_group(item);
}

static void free_game(void *item)
{
    struct game *game = game_of(item);
    for (size_t i = 0; i < game->group.count; i++) {
        struct window *window = game->group.windows[i];
        for (enum family family = 0; family < FAMILIES; family++)
            free(window->histograms[family]);
        free(window->worst_zone);
        free(window);
    }
    groups_free(&game->sessions, free_session);
    groups_free(&game->versions, free_group);
    groups_free(&game->scenes, free_group);
    free_group(item);
}

void history_free(struct history *history)
{
    groups_free(&history->games, free_game);
}

struct group group_part(const struct group *group, size_t first, size_t count)
{
    struct group part = {.windows = group->windows + first,
                         .count = min_u64(count, group->count - first)};
    for (size_t i = 0; i < part.count; i++)
        totals_add(&part.totals, &part.windows[i]->totals);
    return part;
}

void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms)
{
    struct histogram sum = {0};
    /* A window without such times has "", which adds nothing. */
    for (size_t i = 0; i < group->count; i++)
        histogram_merge(&sum, group->windows[i]->histograms[family]);
    for (size_t i = 0; i < count; i++) {
        out_ms[i] = histogram_percentile_ms(&sum, percents[i]);
        /* The middle of the last bucket can lie above the slowest frame. */
        if (family == FAMILY_PRESENT && out_ms[i] > group->totals.worst_ms)
            out_ms[i] = group->totals.worst_ms;
    }
}
