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

/* A new one is the start of `size` zeroed bytes. */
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

static void group_add(struct group *group, struct slice *slice)
{
    group->slices = array_grow(group->slices, group->count, sizeof(void *));
    group->slices[group->count++] = slice;
    totals_add(&group->totals, &slice->totals);
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static struct slice *slice_new(const cJSON *window)
{
    struct slice *slice = xcalloc(1, sizeof *slice);
    struct totals *totals = &slice->totals;
    *totals = (struct totals){
        .frames = times_get(window, TIMES_FRAME, "samples_amount"),
        .played_s = or_zero(figure_get(window, "total_time")),
        .hiccups = or_zero(times_get(window, TIMES_FRAME, "hiccups_in_thousand_frames")),
        .hiccups_ms = or_zero(times_get(window, TIMES_FRAME, "hiccups_time")),
        .worst_ms = or_zero(times_get(window, TIMES_FRAME, "max_frame_time")),
        .worst = slice,
    };
    /* A window that records no causes has only hiccups of unknown cause. */
    double explained = 0;
    for (enum proto_cause cause = PROTO_CAUSE_UNKNOWN + 1; cause < PROTO_CAUSES; cause++) {
        explained += totals->causes[cause] = or_zero(cause_count(window, cause));
        if (!strcmp(json_get_text(window, "worst_hiccup_cause", ""), cause_name(cause)))
            slice->worst_cause = cause;
    }
    totals->causes[PROTO_CAUSE_UNKNOWN] = fmax(totals->hiccups - explained, 0);

    for (int kind = 0; kind < TIMES_KINDS; kind++)
        slice->histograms[kind] = xstrdup(times_histogram(window, kind));
    /* That is the interval again, and would hide it in a chart. */
    if (!strcmp(json_get_text(window, "cpu_time_source", ""), "interval"))
        *slice->histograms[TIMES_CPU] = '\0';
    slice->scene = "";
    slice->worst_zone = xstrdup(json_get_text(window, "worst_hiccup_zone", ""));
    slice->threshold_ms = figure_get(window, "hiccups_threshold");
    slice->memory_mib[MEMORY_RESIDENT] = figure_get(window, "system_used_memory");
    slice->memory_mib[MEMORY_GPU] = figure_get(window, "gpu_used_memory");
    return slice;
}

static void add_window(struct game *game, struct play *play, struct group *version,
                       const cJSON *window)
{
    struct slice *slice = slice_new(window);
    group_add(&game->group, slice);
    group_add(&play->group, slice);
    group_add(version, slice);
    const char *name = json_get_text(window, "scene", "");
    if (*name) {
        struct group *scene = group_named(&game->scenes, name, sizeof *scene);
        group_add(scene, slice);
        slice->scene = scene->name;
    }
}

static void keep_fact(struct play *play, const char *name, const cJSON *value)
{
    if (value)
        json_add(play->facts, name, cJSON_Duplicate(value, false));
}

static void describe_play(struct play *play, const cJSON *event, const cJSON *properties)
{
    static const char *const keys[] = {"source", "quality_level", "hung_for",
                                       "session_loading_seconds"};
    const cJSON *context = json_get(event, "context");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        keep_fact(play, keys[i], json_get(properties, keys[i]));
    keep_fact(play, "gpu", json_get(json_get(context, "gpu"), "name"));
    /* A replay's machine is not the one that the game ran on. */
    if (strcmp(json_get_text(properties, "source", ""), "replay") != 0) {
        keep_fact(play, "model", json_get(json_get(context, "device"), "model"));
        keep_fact(play, "cpu", json_get(properties, "system_cpu_model"));
        keep_fact(play, "system", json_get(properties, "system_distribution"));
    }

    const char *name = json_get_text(event, "event", "");
    play->has_start |= !strcmp(name, "session_start");
    if (!strcmp(name, "hang")) {
        play->hangs++;
        keep_fact(play, "hang_cause", json_get(properties, "cause"));
    }
    const char *end_reason = json_get_text(properties, "end_reason", NULL);
    if (end_reason && !play->end_reason)
        play->end_reason = xstrdup(end_reason);
    play->peak_mib = fmax(play->peak_mib, figure_get(properties, "peak_used_memory"));
    play->frames_lost += or_zero(figure_get(properties, "frames_missed"));
    /* The final account also has those that no later window tells of. */
    play->frames_lost = fmax(play->frames_lost, figure_get(properties, "frames_lost"));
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
    struct play *play = play_of(
        group_named(&game->plays, json_get_text(properties, "session_id", ""), sizeof *play));
    if (!play->facts) {
        play->facts = cJSON_CreateObject();
        play->version = version->name;
        play->peak_mib = NAN;
    }
    describe_play(play, event, properties);
    /* The last window is in `session_end`, under the keys of a report. */
    if (times_get(properties, TIMES_FRAME, "samples_amount") > 0)
        add_window(game, play, version, properties);

    const char *time = json_get_text(event, "timestamp", "");
    keep_earlier(play->started, time);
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
    free(group->slices);
    free(group);
}

static void groups_free(struct groups *groups, void (*free_item)(void *item))
{
    tdestroy(groups->by_name, free_item);
    free(groups->items);
}

static void free_play(void *item)
{
    struct play *play = play_of(item);
    free(play->end_reason);
    cJSON_Delete(play->facts);
    free_group(item);
}

static void free_game(void *item)
{
    struct game *game = game_of(item);
    for (size_t i = 0; i < game->group.count; i++) {
        struct slice *slice = game->group.slices[i];
        for (int kind = 0; kind < TIMES_KINDS; kind++)
            free(slice->histograms[kind]);
        free(slice->worst_zone);
        free(slice);
    }
    groups_free(&game->plays, free_play);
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
    struct group part = {.slices = group->slices + first,
                         .count = min_u64(count, group->count - first)};
    for (size_t i = 0; i < part.count; i++)
        totals_add(&part.totals, &part.slices[i]->totals);
    return part;
}

void group_percentiles(const struct group *group, int kind, const double *percents, size_t count,
                       double *out_ms)
{
    struct histogram sum = {0};
    /* A window without such times has "", which adds nothing. */
    for (size_t i = 0; i < group->count; i++)
        histogram_merge(&sum, group->slices[i]->histograms[kind]);
    for (size_t i = 0; i < count; i++) {
        out_ms[i] = histogram_percentile_ms(&sum, percents[i]);
        /* The middle of the last bucket can lie above the slowest frame. */
        if (kind == TIMES_FRAME && out_ms[i] > group->totals.worst_ms)
            out_ms[i] = group->totals.worst_ms;
    }
}
