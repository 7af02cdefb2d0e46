/* What the files of the ClickHouse store share. */
#ifndef SERVER_STORE_CLICKHOUSE_PRIVATE_H
#define SERVER_STORE_CLICKHOUSE_PRIVATE_H

#include <pthread.h>

#include "common/base/hash_set.h"
#include "server/store/clickhouse/clickhouse.h"
#include "server/store/clickhouse/link.h"
#include "server/store/documents.h"
#include "server/store/query.h"

/* For a mutation, a migration or a move. */
#define LONG_TIMEOUT_S 3600L

/* The tables are partitioned by week. A row of this day is in a partition that never expires. */
#define DAYS_PER_PARTITION 7
#define DAY_FOR_EVER 65535

/* A slice's `kind`. An entry's `kinds` is a sum of them. */
enum slice_kind {
    KIND_WHOLE = 1,
    KIND_BY_SCENE = 2,
    KIND_HICCUPS = 4,
};

struct clickhouse_store {
    struct store store;
    size_t shard_count;
    struct buffer link_settings;
    struct clickhouse events; /* only its list of columns is used */

    bool has_disks_table; /* ClickHouse 18.16 does not tell its free space */

    pthread_mutex_t lock; /* guards the next three */
    struct list rollups;  /* see rollup.c */
    struct list idle_links;
    struct hash_set stored_names; /* the rows of `names` that this process has inserted */

    /* See queue.h, and house_submit_batch() for why there are two. */
    struct commit_queue *recent_queue;
    struct commit_queue *old_queue;

    int64_t expired_ms; /* when retention.c last ran; only its one thread uses this */

    /* See keys.c. */
    struct key_cache {
        pthread_mutex_t lock;
        struct key *keys;
        size_t count;
        uint64_t asked_ns;  /* when they were asked for, or when that failed */
        uint64_t absent_ms; /* how long they are trusted that a key does not exist */
        int error;
    } key_cache;
};

static inline struct clickhouse_store *clickhouse_store_of(struct store *store)
{
    return CONTAINER_OF(store, struct clickhouse_store, store);
}

/* Borrows a link. house_end() gives it back, and returns its first error after logging it. */
struct link *house_begin(struct store *store);
int house_end(struct store *store, struct link *link);

/* Fails the link unless each shard has the tables, and the place that the settings give it. */
void house_check_shards(struct link *link);
/* The same for the place of one shard, which changes when another is added. */
void house_check_place(struct link *link, size_t shard);

/* The first day whose figures are kept. The rows of earlier days stay until their week is over. */
int32_t house_first_day(const struct settings *settings, int64_t now_ms);

/* Hashes from 1 to MAX_KEY. The tables keep them, so they must never change. */
#define MAX_KEY (UINT64_C(1) << 63)
uint64_t house_app_key(const char *app);
uint64_t house_session_key(const char *app, const char *session_id);
uint64_t house_name_id(const char *app, enum dimension dimension, const char *text); /* "" is 0 */

/* The column of each dimension and key. */
extern const char *const house_columns[KEYS];

/* The operations of store.h. */
int house_add_batch(struct store *store, struct batch *batch);
void house_submit_batch(struct store *store, const struct batch *batch,
                        void (*done)(void *context, int error), void *context);
int house_list_refusals(struct store *store, const char *app, struct refusal **list, size_t *count);
int house_delete_player(struct store *store, const char *app, const char *id, bool dry_run,
                        struct player_data *found);
int house_measure(struct store *store, const char *app, struct store_usage *usage);
int house_add_key(struct store *store, const struct key *key);
int house_find_key(struct store *store, const char *hash, struct key *key);
int house_remove_key(struct store *store, const char *hash);
int house_list_keys(struct store *store, struct key **list, size_t *count);
int house_expire(struct store *store, int64_t now_ms);

extern const struct query_ops house_queries;
extern const struct document_ops house_documents;

#endif
