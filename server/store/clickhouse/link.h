/*
 * One thread's connections to all the shards. After a failure a link runs nothing more, and its
 * queries find no rows. So a caller checks once, when it gives the link back, and can never take
 * the answers of some shards for those of all.
 */
#ifndef SERVER_STORE_CLICKHOUSE_LINK_H
#define SERVER_STORE_CLICKHOUSE_LINK_H

#include "common/base/list.h"
#include "common/clickhouse/clickhouse.h"
#include "server/store/clickhouse/rows.h"

#define MAX_SHARDS 256

/* Where a statement runs: on the shard of that index, or on all of them at once. */
#define FIRST_SHARD ((size_t)0)
#define ALL_SHARDS SIZE_MAX

/* Sent beside a statement that takes long. A shard that does not answer it fails the link. */
#define LINK_PING "SELECT 'ping'"

struct link {
    struct list link;
    CURLM *multi;
    struct clickhouse *shards;
    size_t shard_count;
    const char *settings; /* of each request, as in "&name=value" */

    /* The caller may change these for a while. */
    long timeout_s;
    /*
     * If set, a shard runs no two statements with this name at once, from whichever server. The
     * later one waits.
     */
    const char *lock;

    int error;
    char cause[KIB];
};

/* `urls` are separated by spaces. A bad one is the link's first error. */
struct link *link_new(const char *urls, const char *ca_file);
void link_free(struct link *link);

/* Keeps the first failure. */
PRINTF_LIKE(3, 4) void link_fail(struct link *link, int error, const char *format, ...);

/* Runs a statement on each shard at once. A shard whose statement is empty is left out. */
void link_run_each(struct link *link, const struct buffer statements[]);

PRINTF_LIKE(3, 4) void link_run(struct link *link, size_t shard, const char *format, ...);

/* Inserts the rows, if there are any, into that table of the database hiccup_server. */
void link_insert(struct link *link, size_t shard, const char *table, const struct buffer *rows);

/* The rows of one shard after those of the other. The caller frees them. */
PRINTF_LIKE(3, 4) struct rows link_select(struct link *link, size_t shard, const char *format, ...);

/* The sum of the first column. */
PRINTF_LIKE(3, 4) uint64_t link_number(struct link *link, size_t shard, const char *format, ...);

/* Waits until every ALTER TABLE has taken effect on all shards. */
void link_await_mutations(struct link *link, const char *database, const char *table);

/* Deletes the rows of a table that meet a condition, and waits until they are gone. */
void link_delete(struct link *link, const char *database, const char *table, const char *condition);

#endif
