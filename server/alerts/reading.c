#include "server/alerts/reading.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/hash_set.h"
#include "server/api/figures.h"
#include "server/api/table.h"
#include "server/base/log.h"
#include "server/rollups/share.h"

/* Of a game with more, a sample is read. That bounds the time and the memory of a check. */
#define MAX_SESSIONS 100000
#define MAX_LOSSES 4000000

#define HOURS (1.0 / 3600)

/*
 * Abnormal ends count by the hour and not as a share of all ends. While many sessions are still
 * running, the share is too high, since a crash ends a session early.
 */
const struct rate_rule rate_rules[RATES] = {
    [RATE_HICCUPS] = {"hiccups_per_hour", "Hiccups per hour", MEASURE_HICCUPS, MEASURE_FAMILY_S, 1,
                      HOURS},
    [RATE_LOST_S] = {"time_lost_s_per_hour", "Seconds lost per hour", MEASURE_LOST_MS,
                     MEASURE_FAMILY_S, 1e-3, HOURS},
    [RATE_HANGS] = {"hangs_per_hour", "Hangs per hour", MEASURE_HANGS, MEASURE_PLAYED_S, 1, HOURS},
    [RATE_ABNORMAL_ENDS] = {"abnormal_ends_per_hour", "Abnormal ends per hour",
                            MEASURE_ABNORMAL_ENDS, MEASURE_PLAYED_S, 1, HOURS},
    [RATE_FRAME_MS] = {"mean_ms", "Mean frame time in ms", MEASURE_FAMILY_S, MEASURE_FRAMES, 1e3,
                       1},
};

struct reader {
    struct reading *reading;
    int32_t first_day;
    int64_t last_start_ms;
    struct id_map players;  /* their numbers, by a hash of their id */
    struct id_map sessions; /* their indexes, by their key */
    size_t loss_count;
};

/* Returns the number that the map has for that id, after adding `next` if it has none. */
static size_t number_of(struct id_map *map, uint64_t id, size_t next)
{
    size_t *number = id_map_get(map, id);
    if (!number) {
        number = id_map_put(map, id, xcalloc(1, sizeof *number));
        *number = next;
    }
    return *number;
}

static void add_session(struct reader *reader, const struct session_info *session)
{
    struct recent *recent = &reader->reading->recent;
    const struct versions *versions = &reader->reading->catalog.versions;
    const struct version *version = versions_get(versions, session->version.id);
    size_t player =
        number_of(&reader->players, hash_set_key(session->player), recent->player_count);
    recent->player_count = (uint32_t)reader->players.count;
    recent->sessions =
        array_grow(recent->sessions, recent->session_count, sizeof *recent->sessions);
    recent->sessions[recent->session_count++] = (struct recent_session){
        .player = (uint32_t)player,
        .version =
            version && version->established ? (uint32_t)(version - versions->items) : NO_VERSION,
        .day = (int32_t)(session->started_ms / MS_PER_DAY),
    };
}

static void take_slice(void *context, const struct slice *slice)
{
    struct reader *reader = context;
    struct recent *recent = &reader->reading->recent;
    const struct session_info *session = slice->session;
    if (session->started_ms < reader->first_day * MS_PER_DAY ||
        session->started_ms > reader->last_start_ms)
        return;
    size_t index = number_of(&reader->sessions, session->key, recent->session_count);
    if (index == recent->session_count)
        add_session(reader, session);
    for (enum rate rate = 0; rate < RATES; rate++) {
        const struct rate_rule *rule = &rate_rules[rate];
        struct ratio *ratio = &recent->sessions[index].rates[rate];
        ratio->sum += measure_value(&slice->amounts.cell, rule->sum) * rule->sum_scale;
        ratio->per += measure_value(&slice->amounts.cell, rule->per) * rule->per_scale;
    }
}

static void take_hiccups(void *context, const struct hiccup_slice *slice)
{
    struct reader *reader = context;
    const struct stack_entry *stack = catalog_stack(&reader->reading->catalog, slice->stack_id);
    const size_t *session = id_map_get(&reader->sessions, slice->session->key);
    if (!stack || !session || reader->loss_count > MAX_LOSSES)
        return;
    struct recent_stutter *stutter = &reader->reading->recent.stutters[stack->history->index];
    size_t count = stutter->loss_count;
    if (count == 0 || stutter->losses[count - 1].session != *session) {
        stutter->losses = array_grow(stutter->losses, count, sizeof *stutter->losses);
        stutter->losses[stutter->loss_count++] = (struct loss){.session = *session};
        reader->loss_count++;
    }
    stutter->losses[stutter->loss_count - 1].lost_s += (double)slice->lost_ns / NS_PER_S;
}

static void forget_losses(struct recent *recent)
{
    for (size_t i = 0; i < recent->stutter_count; i++) {
        free(recent->stutters[i].losses);
        recent->stutters[i] = (struct recent_stutter){0};
    }
}

static void find_witnesses(struct reading *reading)
{
    const struct recent *recent = &reading->recent;
    reading->witnesses = xcalloc(recent->version_count, sizeof *reading->witnesses);
    for (size_t i = 0; i < recent->session_count; i++) {
        const struct recent_session *session = &recent->sessions[i];
        if (session->version != NO_VERSION && session->rates[RATE_HICCUPS].sum > 0)
            witnesses_add(&reading->witnesses[session->version].of_hiccups, session->player);
    }
    for (size_t i = 0; i < recent->stutter_count; i++) {
        for (size_t k = 0; k < recent->stutters[i].loss_count; k++) {
            const struct recent_session *session =
                &recent->sessions[recent->stutters[i].losses[k].session];
            if (session->version == NO_VERSION)
                continue;
            struct version_witnesses *witnesses = &reading->witnesses[session->version];
            witnesses_add(&witnesses->of_stutters, session->player);
            if (reading->histories[i]->kind == STUTTER_NAMED)
                witnesses_add(&witnesses->of_named_stutters, session->player);
        }
    }
}

/*
 * The rule of catalog_could_show(), which counts sessions and so could be swayed by one player.
 * An unnamed stutter has another id in each build, so no other version could show it.
 */
static bool could_show(const struct recent *recent, size_t stutter, uint32_t version)
{
    const struct reading *reading = CONTAINER_OF(recent, struct reading, recent);
    const struct version_witnesses *witnesses = &reading->witnesses[version];
    enum stutter_kind kind = reading->histories[stutter]->kind;
    return kind != STUTTER_UNNAMED &&
           (!witnesses_suffice(&witnesses->of_hiccups) ||
            witnesses_suffice(kind == STUTTER_NAMED ? &witnesses->of_named_stutters
                                                    : &witnesses->of_stutters));
}

static bool is_resolved_in(const struct recent *recent, size_t stutter, uint32_t version)
{
    const struct reading *reading = CONTAINER_OF(recent, struct reading, recent);
    const struct versions *versions = &reading->catalog.versions;
    const char *name = reading->histories[stutter]->resolved_in;
    const struct version *fixed = name ? versions_find(versions, name) : NULL;
    return fixed && version_is_from(&versions->items[version], fixed);
}

/* A power of two, so that the sample seldom changes from one check to the next. */
static unsigned choose_pools(const struct call *call)
{
    struct table all = {.grouping.flags = TOTAL_SESSIONS};
    tables_read(call, &call->filter, &all, 1);
    uint64_t sessions = table_sum(&all)->sessions.all;
    tables_free(&all, 1);
    unsigned pools = POOLS;
    while (pools > 1 && sessions * pools > (uint64_t)MAX_SESSIONS * POOLS)
        pools /= 2;
    return pools;
}

void reading_make(struct reading *reading, struct call *call, int64_t now_ms)
{
    int32_t today = (int32_t)(now_ms / MS_PER_DAY);
    call->filter = (struct filter){.first_day = today - (RECENT_DAYS - 1), .last_day = today};
    struct catalog *catalog = &reading->catalog;
    catalog_read(catalog, call);
    catalog_read_histories(catalog);
    reading->histories = xcalloc(catalog->histories.count, sizeof(void *));
    for (size_t i = 0; i < catalog->histories.capacity; i++) {
        const struct history *history = catalog->histories.slots[i].value;
        if (history)
            reading->histories[history->index] = history;
    }
    reading->recent = (struct recent){
        .today = today,
        .version_count = (uint32_t)catalog->versions.established_count,
        .stutters = xcalloc(catalog->histories.count, sizeof *reading->recent.stutters),
        .stutter_count = catalog->histories.count,
        .could_show = could_show,
        .is_resolved_in = is_resolved_in,
    };

    struct reader reader = {
        .reading = reading,
        .first_day = call->filter.first_day,
        .last_start_ms = now_ms - (int64_t)(call->request->settings->alert_delay_ns / NS_PER_MS),
    };
    struct filter sample = call->filter;
    sample.pools = choose_pools(call);
    call->queries->each_slice(call->snapshot, &sample, 0, take_slice, &reader);
    call->queries->each_hiccup_slice(call->snapshot, &sample, take_hiccups, &reader);
    if (reader.loss_count > MAX_LOSSES) {
        log_warning("the sessions of %s have too many stutters to check them for alerts",
                    call->app.name);
        forget_losses(&reading->recent);
    }
    find_witnesses(reading);
    id_map_free(&reader.players, free);
    id_map_free(&reader.sessions, free);
}

void reading_free(struct reading *reading)
{
    forget_losses(&reading->recent);
    free(reading->recent.stutters);
    free(reading->recent.sessions);
    free(reading->histories);
    free(reading->witnesses);
    catalog_free(&reading->catalog);
}
