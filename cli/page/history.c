#include "cli/page/history.h"

#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "common/base/array.h"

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

static int compare_starts(const struct session *a, const struct session *b)
{
    int order = strcmp(b->started, a->started);
    return order ? order : strcmp(a->group.name, b->group.name);
}

static void drop_details(struct session *session)
{
    for (size_t i = 0; session->windows && i < session->group.count; i++)
        page_window_free(session->windows[i]);
    free(session->windows);
    moments_free(&session->moments);
    cJSON_Delete(session->facts);
    session->windows = NULL;
    session->moments = (struct moments){0};
    session->facts = NULL;
}

/* Called at a session's first window. Past MAX_CHARTS sessions, the oldest loses its details. */
static void admit_details(struct game *game, struct session *session)
{
    if (game->detailed_count < MAX_CHARTS) {
        game->detailed[game->detailed_count++] = session;
        return;
    }
    for (size_t i = 0; i < MAX_CHARTS; i++) {
        struct session *other = game->detailed[i];
        if (compare_starts(other, session) > 0) {
            game->detailed[i] = session;
            session = other;
        }
    }
    drop_details(session);
}

/* `whole` is the window of `properties`, which most often has just one scene. */
static void add_scenes(struct game *game, const struct parts *scenes, const cJSON *properties,
                       const struct window *whole)
{
    for (const struct part *part = scenes->items; part < scenes->items + scenes->count; part++) {
        const char *name = part->unknown                 ? UNKNOWN_SCENE
                           : cJSON_IsString(part->value) ? part->value->valuestring
                                                         : "";
        struct group *scene = group_named(&game->scenes, name, sizeof *scene);
        if (part->fields == properties) {
            group_add(scene, whole);
            continue;
        }
        struct window *window = page_window_new(part->fields, 0);
        group_add(scene, window);
        page_window_free(window);
    }
}

/* Moves the session's played time past a window, and returns when that window began. */
static double pass_window(struct session *session, const cJSON *properties)
{
    double from_s = get_amount(properties, FIELD(session_played_seconds));
    if (isnan(from_s)) {
        from_s = session->played_s;
        double index = get_amount(properties, FIELD(report_index));
        session->times_are_summed = true;
        session->lacks_reports |= index > session->next_report_index;
        session->next_report_index = fmax(index + 1, session->next_report_index);
    }
    session->played_s = from_s + fmax(get_amount(properties, FIELD(total_time)), 0);
    return from_s;
}

static void add_window(struct game *game, struct session *session, struct group *version,
                       const cJSON *properties)
{
    struct window *window = page_window_new(properties, pass_window(session, properties));
    group_add(&game->group, window);
    group_add(&session->group, window);
    group_add(version, window);

    struct parts scenes;
    parts_split(&scenes, properties, "scene");
    add_scenes(game, &scenes, properties, window);
    if (session->facts) {
        size_t index = session->group.count - 1;
        session->windows = array_grow(session->windows, index, sizeof(void *));
        session->windows[index] = window;
        moments_add_window(&session->moments, window, properties, &scenes);
    } else {
        page_window_free(window);
    }
    parts_free(&scenes);
    game->has_unsplit_scenes |=
        json_get(properties, "scene") && !json_get(properties, FIELD(session_played_seconds));
}

static void keep_fact(struct session *session, const char *name, const cJSON *value)
{
    if (value && session->facts)
        json_add(session->facts, name, cJSON_Duplicate(value, false));
}

static void describe_session(struct session *session, enum event_type type, const cJSON *event,
                             const cJSON *properties)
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

    session->has_start |= type == EVENT_SESSION_START;
    coverage_add(&session->coverage, properties);
    const char *end_reason = json_get_text(properties, FIELD(end_reason), NULL);
    if (end_reason && !session->end_reason)
        session->end_reason = xstrdup(end_reason);
    session->peak_mib = fmax(session->peak_mib, get_amount(properties, FIELD(peak_used_memory)));
    /* The next performance_report repeats a cut_report's count. */
    if (type != EVENT_CUT_REPORT)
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

/* The last window is in `session_end`, under the keys of a report. */
static bool has_window(const cJSON *properties)
{
    return get_present(properties, FIELD(samples_amount)) > 0;
}

static void count_event(struct game *game, struct session *session, struct group *version,
                        enum event_type type, const cJSON *properties)
{
    if (type == EVENT_HICCUP && session->facts)
        moments_add_hiccup(&session->moments, properties);
    session->hangs += type == EVENT_HANG;
    if (type == EVENT_HANG && session->facts)
        moments_add_hang(&session->moments, properties, session->played_s);
    if (has_window(properties))
        add_window(game, session, version, properties);
    if (json_get(properties, FIELD(hung_for)))
        moments_end_in_hang(&session->moments, session->played_s);
}

static bool add_event(void *context, const struct record *record)
{
    struct history *history = context;
    cJSON *event = json_parse(record->json, record->size);
    const cJSON *properties = json_get(event, "properties");
    const cJSON *app = json_get(json_get(event, "context"), "app");
    const char *time = json_get_text(event, "timestamp", "");
    enum event_type type = event_type_of(json_get_text(event, "event", NULL));

    struct game *game =
        game_of(group_named(&history->games, json_get_text(app, "name", ""), sizeof *game));
    struct group *version =
        group_named(&game->versions, json_get_text(app, "version", ""), sizeof *version);
    struct session *session = session_of(group_named(
        &game->sessions, json_get_text(properties, FIELD(session_id), ""), sizeof *session));
    game->group.has_all_families = true;
    if (!session->version) {
        session->facts = cJSON_CreateObject();
        session->version = version->name;
        session->peak_mib = NAN;
    }
    describe_session(session, type, event, properties);
    keep_earlier(session->started, time);

    if (strcmp(time, history->since) >= 0) {
        count_event(game, session, version, type, properties);
        if (session->group.count == 1 && has_window(properties) && !history->keeps_all_details)
            admit_details(game, session);
        if (type == EVENT_HICCUP || get_present(properties, FIELD(hiccups_in_thousand_frames)) > 0)
            hiccup_set_add_event(&history->hiccups, record->json, record->size);
        keep_later(game->group.last_seen, time);
        keep_later(version->last_seen, time);
        keep_later(session->group.last_seen, time);
        keep_earlier(history->first, time);
        keep_later(history->last, time);
        history->events++;
    } else if (has_window(properties)) {
        pass_window(session, properties);
        session->began_before_filter = true;
    }
    cJSON_Delete(event);
    return true;
}

/* The dropped groups stay in `by_name`, which owns them. */
static void drop_earlier(struct groups *groups, const char *since)
{
    size_t kept = 0;
    for (size_t i = 0; i < groups->count; i++)
        if (strcmp(groups->items[i]->last_seen, since) >= 0)
            groups->items[kept++] = groups->items[i];
    groups->count = kept;
}

static int read_events(struct history *history, const struct records_filter *filter)
{
    /* Read what came before --since too: it tells when a session began, and on what machine. */
    struct records_filter all_times = *filter;
    all_times.since_ms = 0;
    if (filter->since_ms)
        timestamp_format(filter->since_ms, history->since);
    int status = records_each(&all_times, add_event, history);

    drop_earlier(&history->games, history->since);
    for (size_t i = 0; i < history->games.count; i++) {
        struct game *game = game_of(history->games.items[i]);
        drop_earlier(&game->versions, history->since);
        drop_earlier(&game->sessions, history->since);
        for (size_t k = 0; k < game->sessions.count; k++)
            moments_sort(&session_of(game->sessions.items[k])->moments);
    }
    return status;
}

static bool lacks_details_for_a_chart(struct game *game)
{
    sessions_sort_newest_first(&game->sessions);
    for (size_t i = 0, charts = 0; i < game->sessions.count && charts < MAX_CHARTS; i++) {
        const struct session *session = session_of(game->sessions.items[i]);
        if (!session->facts)
            return true;
        charts += session->group.count > 0;
    }
    return false;
}

int history_read(struct history *history, const struct records_filter *filter)
{
    int status = read_events(history, filter);
    /* If the clock was set back, a session may turn out older than one whose place it took. */
    for (size_t i = 0; status == EXIT_DONE && i < history->games.count; i++) {
        if (lacks_details_for_a_chart(game_of(history->games.items[i]))) {
            history_free(history);
            *history = (struct history){.keeps_all_details = true};
            return read_events(history, filter);
        }
    }
    return status;
}

double session_uncovered_frames(const struct session *session)
{
    /* Until the session ends, only the lost frames are known. */
    return fmax((double)coverage_missing(&session->coverage), session->frames_lost);
}

static int latest_first(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = strcmp(b->last_seen, a->last_seen);
    return order ? order : strverscmp(b->name, a->name);
}

void groups_sort_latest_first(struct groups *groups)
{
    qsort(groups->items, groups->count, sizeof(struct group *), latest_first);
}

static int newest_first(const void *left, const void *right)
{
    return compare_starts(session_of(*(struct group *const *)left),
                          session_of(*(struct group *const *)right));
}

void sessions_sort_newest_first(struct groups *sessions)
{
    qsort(sessions->items, sessions->count, sizeof(struct group *), newest_first);
}

static void free_group(void *item)
{
    group_free(item);
    free(item);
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
    drop_details(session);
    free_group(item);
}

static void free_game(void *item)
{
    struct game *game = game_of(item);
    groups_free(&game->sessions, free_session);
    groups_free(&game->versions, free_group);
    groups_free(&game->scenes, free_group);
    free_group(item);
}

void history_free(struct history *history)
{
    groups_free(&history->games, free_game);
    hiccup_set_free(&history->hiccups);
}
