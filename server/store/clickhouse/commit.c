#include "server/store/clickhouse/commit.h"

#include <gnutls/crypto.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/array.h"
#include "common/clickhouse/rows.h"
#include "server/rollups/digest.h"
#include "server/rollups/share.h"
#include "server/store/clickhouse/records.h"

/* Past this, `stored_names` starts again. */
#define MAX_STORED_NAMES 500000

uint64_t entry_next_arrival(void)
{
    static _Atomic uint64_t latest;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec, before = latest,
             next;
    do
        next = max_u64(now_ns, before + 1);
    while (!atomic_compare_exchange_weak(&latest, &before, next));
    return next;
}

struct commit commit_new(struct store *store)
{
    size_t count = clickhouse_store_of(store)->shard_count;
    return (struct commit){.store = store, .shards = xcalloc(count, sizeof(struct commit_shard))};
}

void commit_free(struct commit *commit)
{
    for (size_t i = 0; i < clickhouse_store_of(commit->store)->shard_count; i++) {
        buffer_free(&commit->shards[i].entries);
        for (size_t game = 0; game < commit->shards[i].game_count; game++)
            free(commit->shards[i].games[game].sessions.items);
        free(commit->shards[i].games);
    }
    free(commit->shards);
    buffer_free(&commit->events);
    buffer_free(&commit->names);
    buffer_free(&commit->refusals);
    buffer_free(&commit->apps);
    hash_set_free(&commit->has_name_row);
    free(commit->name_rows.items);
}

/* Returns whether neither this commit nor an earlier one has that row. */
static bool needs_row(struct commit *commit, uint64_t row_key)
{
    struct clickhouse_store *self = clickhouse_store_of(commit->store);
    pthread_mutex_lock(&self->lock);
    bool is_stored = hash_set_has(&self->stored_names, row_key);
    pthread_mutex_unlock(&self->lock);
    if (is_stored || !hash_set_add(&commit->has_name_row, row_key))
        return false;
    ids_add(&commit->name_rows, row_key);
    return true;
}

uint64_t commit_add_name(struct commit *commit, const char *app, enum dimension dimension,
                         const char *text, int32_t day)
{
    uint64_t id = house_name_id(app, dimension, text);
    if (id && needs_row(commit, id + (uint64_t)(day / DAYS_PER_PARTITION))) {
        row_add_number(&commit->names, id);
        row_add_number(&commit->names, (uint64_t)day);
        row_add_text(&commit->names, text);
        row_end(&commit->names);
    }
    return id;
}

static uint64_t add_app(struct commit *commit, const char *app)
{
    uint64_t key = house_app_key(app);
    if (needs_row(commit, key))
        records_add(&commit->apps, SPACE_APP,
                    &(struct stored_document){{app, "", ""}, "", unix_ms()});
    return key;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void add_histogram(struct buffer *row, const struct cell *cell)
{
    uint64_t counts[HISTOGRAM_SLOTS];
    size_t length = 0;
    memset(counts, 0, cell->frames.slot_count ? sizeof counts : 0);
    for (size_t i = 0; i < cell->frames.slot_count; i++) {
        size_t at =
            (cell->frames.first_slot + i + HISTOGRAM_SLOTS - FIRST_STORED_SLOT) % HISTOGRAM_SLOTS;
        counts[at] = min_u64(cell->frames.counts[i], UINT32_MAX);
        if (counts[at] > 0)
            length = max_u64(length, at + 1);
    }
    row_add_array(row, counts, length);
}

static void add_amounts(struct buffer *row, const struct amounts *amounts, unsigned kinds)
{
    const uint64_t *sums = amounts->cell.sums;
    row_add_number(row, sums[MEASURE_PLAYED_S]);
    row_add_number(row, sums[MEASURE_LOST_MS]);
    row_add_number(row, sums[MEASURE_HICCUPS]);
    row_add_number(row, sums[MEASURE_FRAMES]);
    row_add_array(row, sums, kinds & (KIND_WHOLE | KIND_BY_SCENE) ? MEASURES : 0);
    row_add_number(row, amounts->worst_ns);
    row_add_number(row, amounts->frames_total);
    row_add_number(row, amounts->has_start);
    add_histogram(row, &amounts->cell);
}

static void add_moment(struct buffer *row, const struct moment *moment, uint32_t report_index)
{
    uint64_t values[MOMENT_VALUES];
    for (size_t i = 0; moment && i < MOMENT_VALUES; i++)
        values[i] = bits_of(moment->values[i]);
    row_add_number(row, moment ? moment->type : 0);
    row_add_number(row, moment ? moment->cause : 0);
    row_add_number(row, report_index);
    row_add_array(row, values, moment ? MOMENT_VALUES : 0);
}

static struct commit_shard *shard_of(struct commit *commit, uint64_t session)
{
    return &commit->shards[session % clickhouse_store_of(commit->store)->shard_count];
}

void commit_add_session(struct commit *commit, uint64_t app, uint64_t session)
{
    struct commit_shard *shard = shard_of(commit, session);
    size_t i = 0;
    while (i < shard->game_count && shard->games[i].app != app)
        i++;
    if (i == shard->game_count) {
        shard->games = array_grow(shard->games, shard->game_count++, sizeof *shard->games);
        shard->games[i] = (struct changed_game){.app = app};
    }
    ids_add(&shard->games[i].sessions, session);
}

/* In the order of the columns in server.sql. */
void commit_add_entry(struct commit *commit, const struct entry *entry)
{
    uint64_t session = house_session_key(entry->app, entry->session_id);
    uint64_t app = add_app(commit, entry->app);
    commit_add_session(commit, app, session);
    struct buffer *row = &shard_of(commit, session)->entries;
    row_add_number(row, app);
    row_add_number(row, session);
    row_add_number(row, entry->message);
    row_add_number(row, entry->arrival);
    row_add_number(row, (uint64_t)entry->day);
    row_add_number(row, (uint64_t)entry->time_ms);
    row_add_number(row, entry->kinds);
    row_add_text(row, entry->session_id);
    row_add_number(row, session_pool(entry->session_id));
    row_add_number(row, hash_set_key(entry->anonymous_id));
    row_add_text(row, entry->anonymous_id);
    row_add_text(row, entry->user_id);
    row_add_text(row, entry->end_reason);
    row_add_number(row, bits_of(entry->sample_rate));
    for (enum dimension i = 0; i < DIMENSIONS; i++) {
        const char *text = entry->names[i] ? entry->names[i] : "";
        row_add_number(row, commit_add_name(commit, entry->app, i, text, entry->day));
    }
    add_amounts(row, entry->amounts, entry->kinds);
    add_moment(row, entry->moment, entry->report_index);
    row_end(row);
}

static void add_hiccups(struct commit *commit, struct entry entry, const struct hiccup_sum *sum)
{
    struct amounts amounts = {.worst_ns = sum->worst_ns};
    cell_add_hiccups(&amounts.cell, sum);
    entry.amounts = &amounts;
    entry.kinds = sum->count > 0 ? KIND_HICCUPS : 0;
    for (enum dimension i = HICCUP_DIMENSIONS; i < SLICE_DIMENSIONS; i++)
        entry.names[i] = NULL;
    commit_add_entry(commit, &entry);
}

static void add_window(struct commit *commit, struct entry entry, const struct digest *digest)
{
    entry.amounts = &digest->whole;
    entry.kinds = digest->scene_count > 0 ? KIND_WHOLE : KIND_WHOLE | KIND_BY_SCENE;
    entry.names[DIMENSION_FILE] = NULL;
    commit_add_entry(commit, &entry);
    entry.kinds = KIND_BY_SCENE;
    entry.moment = NULL;
    for (size_t i = 0; i < digest->scene_count; i++) {
        entry.names[DIMENSION_SCENE] = digest->scenes[i].name;
        entry.amounts = &digest->scenes[i].amounts;
        commit_add_entry(commit, &entry);
    }
}

void commit_add_entries(struct commit *commit, const char *app, const struct event *event)
{
    struct digest digest;
    digest_make(&digest, event);
    struct entry entry = {
        .app = app,
        .session_id = event->session_id,
        .anonymous_id = event->anonymous_id,
        .user_id = event->user_id,
        .end_reason = digest.end_reason,
        .sample_rate = digest.sample_rate,
        .message = hash_set_key(event->message_id),
        .arrival = entry_next_arrival(),
        .time_ms = event->time_ms,
        .day = (int32_t)(event->time_ms / MS_PER_DAY),
        .moment = digest.has_moment ? &digest.moment : NULL,
        .report_index = digest.report_index,
    };
    for (enum dimension i = 0; i < DIMENSIONS; i++)
        entry.names[i] = digest.names[i];
    if (event->type == EVENT_HICCUP)
        add_hiccups(commit, entry, &digest.hiccups);
    else
        add_window(commit, entry, &digest);
    digest_free(&digest);
}

void commit_add_event(struct commit *commit, const cJSON *row)
{
    clickhouse_add_row(&clickhouse_store_of(commit->store)->events, &commit->events, row, true);
}

void commit_add_refusal(struct commit *commit, const char *app, const struct refusal *refusal)
{
    row_add_number(&commit->refusals, add_app(commit, app));
    row_add_number(&commit->refusals, (uint64_t)(refusal->last_ms / MS_PER_DAY));
    row_add_text(&commit->refusals, refusal->reason);
    row_add_number(&commit->refusals, refusal->count);
    row_add_number(&commit->refusals, (uint64_t)refusal->last_ms);
    row_end(&commit->refusals);
}

static void add_rows(struct buffer *rows, const struct buffer *more)
{
    buffer_add(rows, more->data, more->size);
}

/* Both may have the same name. Its rows then replace each other in ClickHouse. */
void commit_add_commit(struct commit *commit, const struct commit *other)
{
    add_rows(&commit->events, &other->events);
    add_rows(&commit->names, &other->names);
    add_rows(&commit->refusals, &other->refusals);
    add_rows(&commit->apps, &other->apps);
    for (size_t i = 0; i < other->name_rows.count; i++)
        ids_add(&commit->name_rows, other->name_rows.items[i]);
    for (size_t i = 0; i < clickhouse_store_of(commit->store)->shard_count; i++) {
        const struct commit_shard *shard = &other->shards[i];
        add_rows(&commit->shards[i].entries, &shard->entries);
        for (size_t game = 0; game < shard->game_count; game++)
            for (size_t at = 0; at < shard->games[game].sessions.count; at++)
                commit_add_session(commit, shard->games[game].app,
                                   shard->games[game].sessions.items[at]);
    }
}

static void send_names(struct commit *commit, struct link *link)
{
    struct clickhouse_store *self = clickhouse_store_of(commit->store);
    records_write(link, FIRST_SHARD, &commit->apps);
    link_insert(link, FIRST_SHARD, "names", &commit->names);
    pthread_mutex_lock(&self->lock);
    if (self->stored_names.count > MAX_STORED_NAMES)
        hash_set_free(&self->stored_names);
    for (size_t i = 0; !link->error && i < commit->name_rows.count; i++)
        hash_set_add(&self->stored_names, commit->name_rows.items[i]);
    pthread_mutex_unlock(&self->lock);
}

/* The rows take megabytes, which printf would copy several times. */
static struct buffer insert_of(const char *start, const struct buffer *rows)
{
    struct buffer statement = {0};
    if (rows->size > 0) {
        buffer_add_text(&statement, start);
        add_rows(&statement, rows);
    }
    return statement;
}

/* Runs each shard's statement, and frees it. */
static void send_each(struct link *link, struct buffer statements[MAX_SHARDS])
{
    link_run_each(link, statements);
    for (size_t i = 0; i < link->shard_count; i++)
        buffer_free(&statements[i]);
}

static void send_events(struct commit *commit, struct link *link)
{
    struct buffer statements[MAX_SHARDS] = {
        [FIRST_SHARD] =
            insert_of("INSERT INTO hiccup.events FORMAT JSONEachRow\n", &commit->events)};
    send_each(link, statements);
}

/* Notes with the same id replace each other, and two servers may read the same time. */
static uint64_t random_note_id(void)
{
    uint64_t id;
    if (gnutls_rnd(GNUTLS_RND_NONCE, &id, sizeof id) != 0)
        abort();
    return id;
}

static struct buffer insert_of_notes(struct commit_shard *shard)
{
    struct buffer statement = {0};
    if (shard->game_count > 0)
        buffer_add_text(&statement, "INSERT INTO hiccup_server.commits (app, id, sessions)"
                                    " FORMAT TabSeparated\n");
    for (size_t i = 0; i < shard->game_count; i++) {
        struct changed_game *game = &shard->games[i];
        ids_sort(&game->sessions);
        row_add_number(&statement, game->app);
        row_add_number(&statement, random_note_id());
        row_add_array(&statement, game->sessions.items, game->sessions.count);
        row_end(&statement);
    }
    return statement;
}

/* The note in `commits` must follow the entries, or a rollup could tick it off without them. */
static void send_entries(struct commit *commit, struct link *link)
{
    struct buffer statements[MAX_SHARDS] = {0};
    for (size_t i = 0; i < link->shard_count; i++)
        statements[i] = insert_of("INSERT INTO hiccup_server.entries FORMAT TabSeparated\n",
                                  &commit->shards[i].entries);
    send_each(link, statements);
    for (size_t i = 0; i < link->shard_count; i++)
        statements[i] = insert_of_notes(&commit->shards[i]);
    send_each(link, statements);
}

void commit_send(struct commit *commit, struct link *link)
{
    send_names(commit, link);
    send_events(commit, link);
    send_entries(commit, link);
    link_insert(link, FIRST_SHARD, "refusals", &commit->refusals);
}
