/*
 * add_up(). Each shard groups its own slices, and the server adds the shards' rows. Reading with
 * FINAL costs more than grouping, so the groupings of one kind of slice share their queries.
 */
#ifndef SERVER_STORE_CLICKHOUSE_TOTALS_H
#define SERVER_STORE_CLICKHOUSE_TOTALS_H

#include "server/rollups/totals.h"
#include "server/store/clickhouse/snapshot.h"

/* For a GROUP BY without keys: its value is fixed, but it keeps no slices from giving a row. */
#define NO_KEYS "kind"

/* The groupings of one kind of slice. */
struct job {
    struct snapshot *snapshot;
    enum slice_kind kind;
    const char *where;  /* from snapshot_where() */
    const char *weight; /* the column by which totals are kept */
    struct totals **totals;
    size_t count;
};

/* How many rows a shard gives at most. Only a total that is further down on one can lack a part. */
size_t job_row_limit(const struct grouping *grouping);

/* The SQL for the key at that index, or for 0 if there is none. The caller frees it. */
ALLOCATES char *job_key_sql(const struct grouping *grouping, size_t index);

/* The total with those keys, or NULL if it is dropped. `session_id` is a KEY_SESSION's text. */
struct total *job_total(const struct job *job, size_t index, const uint64_t ids[MAX_GROUP_KEYS],
                        const char *session_id);

/* In sums.c and counts.c. */
void job_add_sums(const struct job *job);
void job_add_counts(const struct job *job);

#endif
