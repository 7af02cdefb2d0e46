/*
 * Every request needs its key, so each server keeps a copy of all of them for a moment. A change
 * waits out that moment, and has therefore reached every server when it returns.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "server/store/clickhouse/records.h"

/* How long the copy is trusted that a key exists, and that one does not. */
#define PRESENT_MS 1000
#define ABSENT_MS 50

/* The thread that serves all connections looks up keys, so it may wait only so long. */
#define TIMEOUT_S 5L
#define FAILED_MS 250

int house_list_keys(struct store *store, struct key **list, size_t *count)
{
    *list = NULL;
    *count = 0;
    struct link *link = house_begin(store);
    link->timeout_s = TIMEOUT_S;
    struct rows rows = records_select_by_age(link, SPACE_KEY, (struct document_id){0});
    for (struct stored_document record; records_next(&rows, &record);) {
        unsigned long role = strtoul(record.id.kind, NULL, 10);
        if (role >= ROLES)
            continue;
        *list = array_grow(*list, *count, sizeof **list);
        struct key *key = &(*list)[(*count)++];
        *key = (struct key){.role = (enum role)role, .created_ms = record.updated_ms};
        snprintf(key->hash, sizeof key->hash, "%s", record.id.name);
        snprintf(key->app, sizeof key->app, "%s", record.id.app);
    }
    rows_free(&rows);
    return house_end(store, link);
}

static const struct key *find(const struct key *keys, size_t count, const char *hash)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(keys[i].hash, hash))
            return &keys[i];
    return NULL;
}

int house_find_key(struct store *store, const char *hash, struct key *key)
{
    struct key_cache *cache = &clickhouse_store_of(store)->key_cache;
    pthread_mutex_lock(&cache->lock);
    const struct key *found = find(cache->keys, cache->count, hash);
    uint64_t now_ns = monotonic_ns();
    uint64_t trusted_ms = cache->error ? FAILED_MS : found ? PRESENT_MS : cache->absent_ms;
    if (!cache->asked_ns || now_ns - cache->asked_ns >= trusted_ms * NS_PER_MS) {
        free(cache->keys);
        cache->error = house_list_keys(store, &cache->keys, &cache->count);
        cache->asked_ns = cache->error ? monotonic_ns() : now_ns;
        found = find(cache->keys, cache->count, hash);
        /* A flood with a removed key must not keep this thread asking a slow ClickHouse. */
        uint64_t pause_ms = found ? 0 : 5 * (monotonic_ns() - now_ns) / NS_PER_MS;
        cache->absent_ms = min_u64(max_u64(pause_ms, ABSENT_MS), PRESENT_MS);
    }
    int error = cache->error ? cache->error : found ? 0 : -ENOENT;
    if (!error)
        *key = *found;
    pthread_mutex_unlock(&cache->lock);
    return error;
}

static int write_key(struct store *store, const struct key *key, bool exists)
{
    struct buffer rows = {0};
    records_add_key(&rows, key, exists);
    struct link *link = house_begin(store);
    records_write(link, FIRST_SHARD, &rows);
    int error = house_end(store, link);
    if (!error)
        usleep((exists ? ABSENT_MS : PRESENT_MS) * 1000);
    return error;
}

int house_add_key(struct store *store, const struct key *key)
{
    return write_key(store, key, true);
}

int house_remove_key(struct store *store, const char *hash)
{
    struct key *keys;
    size_t count;
    int error = house_list_keys(store, &keys, &count);
    const struct key *key = find(keys, count, hash);
    if (!error)
        error = key ? write_key(store, key, false) : -ENOENT;
    free(keys);
    return error;
}
