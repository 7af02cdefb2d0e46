/* The two ways to fill a side: from rows, or by querying ClickHouse. */
#ifndef COMMON_COMPARE_COUNT_H
#define COMMON_COMPARE_COUNT_H

#include "common/clickhouse/clickhouse.h"
#include "common/compare/side.h"

/* Set the first two members, and zero the rest. */
struct row_counter {
    const struct question *question;
    struct side *side;
    void *event_ids; /* these are tsearch() trees */
    void *sessions;
    void *cells;        /* by session and value */
    void *seen[FACETS]; /* by session and value */
};

/* Skips repeated events, and those not asked for. Returns 0, or -EINVAL with the cause in `why`. */
int row_counter_add(struct row_counter *counter, const cJSON *row, struct buffer *why);

/* Completes the side, and frees the counter's own memory. */
void row_counter_finish(struct row_counter *counter);

/*
 * Count the facets first: they decide the units and `groups`, which bound the number of cells.
 * Both return 0, or -EIO with the cause in `clickhouse->why`.
 */
int count_facets_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                               struct side *side);
int count_cells_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                              const struct value_counts *groups, struct side *side);

#endif
