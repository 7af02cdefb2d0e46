#include <errno.h>
#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/store/clickhouse/queue.h"
#include "server/store/clickhouse/rollup.h"

#define TIMEOUT_S 300L
/* Each idle connection takes one of ClickHouse's threads. */
#define MAX_IDLE_LINKS 8

const char *const house_columns[KEYS] = {
    [DIMENSION_SCENE] = "scene",
    [DIMENSION_DEVICE] = "device",
    [DIMENSION_GPU] = "gpu",
    [DIMENSION_CPU] = "cpu",
    [DIMENSION_THRESHOLD] = "threshold",
    [DIMENSION_SOURCE] = "source",
    [DIMENSION_CPU_TIME_SOURCE] = "cpu_time_source",
    [DIMENSION_PRESENT_TIME_SOURCE] = "present_time_source",
    [DIMENSION_SAMPLE_RATE] = "sample_rate",
    [DIMENSION_VERSION] = "version",
    [DIMENSION_FILE] = "file",
    [DIMENSION_STACK] = "stack",
    [KEY_DAY] = "day",
    [KEY_POOL] = "pool",
    [KEY_SESSION] = "session",
};

/* SHA-256, so that nobody can forge a text with another game's hash. */
static uint64_t hash_of(const char *kind, const char *app, const char *text)
{
    struct buffer bytes = {0};
    buffer_add(&bytes, kind, strlen(kind) + 1);
    buffer_add(&bytes, app, strlen(app) + 1);
    buffer_add_text(&bytes, text);
    uint64_t hash[4];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes.data, bytes.size, hash) != 0)
        abort();
    buffer_free(&bytes);
    return 1 + (le64toh(hash[0]) >> 1);
}

uint64_t house_app_key(const char *app)
{
    return hash_of("app", app, "");
}

uint64_t house_session_key(const char *app, const char *session_id)
{
    return hash_of(house_columns[KEY_SESSION], app, session_id);
}

uint64_t house_name_id(const char *app, enum dimension dimension, const char *text)
{
    return *text ? hash_of(house_columns[dimension], app, text) : 0;
}

struct link *house_begin(struct store *store)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    struct link *link = NULL;
    pthread_mutex_lock(&self->lock);
    if (!list_empty(&self->idle_links)) {
        link = CONTAINER_OF(self->idle_links.previous, struct link, link);
        list_remove(&link->link);
    }
    pthread_mutex_unlock(&self->lock);
    if (!link)
        link = link_new(store->settings->clickhouse_shards, store->settings->clickhouse_ca_file);
    link->settings = buffer_text(&self->link_settings);
    link->timeout_s = TIMEOUT_S;
    link->lock = NULL;
    return link;
}

int house_end(struct store *store, struct link *link)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    int error = link->error;
    if (error)
        log_error("cannot use ClickHouse: %s", link->cause);
    size_t idle = 0;
    pthread_mutex_lock(&self->lock);
    for (const struct list *at = self->idle_links.next; at != &self->idle_links; at = at->next)
        idle++;
    bool keep = !error && idle < MAX_IDLE_LINKS;
    if (keep)
        list_append(&self->idle_links, &link->link);
    pthread_mutex_unlock(&self->lock);
    if (!keep)
        link_free(link);
    return error;
}

static int back_up(struct store *store, const char *folder)
{
    (void)store, (void)folder;
    log_error("the data is in ClickHouse, so back it up there, and copy the folder symbols");
    return -EOPNOTSUPP;
}

static void close_store(struct store *store)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    commit_queue_stop(self->recent_queue);
    commit_queue_stop(self->old_queue);
    LIST_EACH (struct link, link, &self->idle_links)
        link_free(link);
    rollups_free(store);
    clickhouse_close(&self->events);
    hash_set_free(&self->stored_names);
    buffer_free(&self->link_settings);
    free(self->key_cache.keys);
    free(self);
}

static const struct store_ops ops = {
    .close = close_store,
    .add_batch = house_add_batch,
    .submit_batch = house_submit_batch,
    .list_refusals = house_list_refusals,
    .delete_player = house_delete_player,
    .measure = house_measure,
    .add_key = house_add_key,
    .find_key = house_find_key,
    .remove_key = house_remove_key,
    .list_keys = house_list_keys,
    .expire = house_expire,
    .back_up = back_up,
};

/* A version of ClickHouse refuses the settings that it does not know. */
static void choose_settings(struct link *link, struct buffer *chosen)
{
    static const char *const wanted[][2] = {
        {"insert_distributed_sync", "1"},
        {"skip_unavailable_shards", "0"},
        {"async_insert", "0"},
        {"replace_running_query", "0"},
        /* Rows with histograms are wide, and blocks of this many still fit the caches. */
        {"max_block_size", "4096"},
        /* An insert allocates twice this for each of the hundreds of files of hiccup.events. */
        {"max_compress_block_size", "65536"},
        /* Lists of ids go into the SQL. */
        {"max_query_size", "16777216"},
        {"max_ast_elements", "1000000"},
        {"max_expanded_ast_elements", "10000000"},
        /* Each forged event can make a slice of its own, with a histogram of several KiB. */
        {"max_bytes_before_external_group_by", "1000000000"},
        /* Events of many weeks may come together. */
        {"max_partitions_per_insert_block", "0"},
    };
    struct rows rows = link_select(link, FIRST_SHARD, "SELECT name FROM system.settings");
    while (rows_next(&rows)) {
        const char *name = rows_text(&rows);
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (!strcmp(name, wanted[i][0]))
                buffer_printf(chosen, "&%s=%s", name, wanted[i][1]);
    }
    rows_free(&rows);
}

static void read_columns(struct clickhouse_store *self, struct link *link)
{
    if (link->error)
        return;
    const struct settings *settings = self->store.settings;
    const char *urls = settings->clickhouse_shards;
    char *url = xprintf("%.*s", (int)strcspn(urls, " "), urls);
    int error =
        clickhouse_open(&self->events, &(struct clickhouse_options){url, "hiccup.events",
                                                                    settings->clickhouse_ca_file});
    if (error)
        link_fail(link, error, "%s", self->events.why);
    free(url);
}

struct store *clickhouse_store_open(const struct settings *settings)
{
    struct clickhouse_store *self = xcalloc(1, sizeof *self);
    *self = (struct clickhouse_store){
        .store = {.ops = &ops,
                  .queries = &house_queries,
                  .documents = &house_documents,
                  .settings = settings},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .key_cache.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    list_init(&self->rollups);
    list_init(&self->idle_links);

    struct link *link = house_begin(&self->store);
    self->shard_count = link->shard_count;
    house_check_shards(link);
    choose_settings(link, &self->link_settings);
    read_columns(self, link);
    self->has_disks_table = link_number(link, FIRST_SHARD, "EXISTS TABLE system.disks");
    self->recent_queue = commit_queue_start(&self->store);
    self->old_queue = commit_queue_start(&self->store);
    if (!self->recent_queue || !self->old_queue)
        link_fail(link, -EAGAIN, "cannot start a thread");
    if (house_end(&self->store, link) == 0)
        return &self->store;
    close_store(&self->store);
    return NULL;
}
