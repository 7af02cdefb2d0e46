/* The two ways to fill a side: from rows, or by querying ClickHouse. */
#ifndef COMMON_COMPARE_COUNT_H
#define COMMON_COMPARE_COUNT_H

#include "common/clickhouse/clickhouse.h"
#include "common/compare/side.h"

/*
 * Adds either what a window's parts hold, with the histogram, or the other measures. `row` may be a
 * part's fields. Returns 0, or -EINVAL with the cause in `why`.
 */
int cell_count_row(struct cell *cell, enum family family, const cJSON *row, bool in_parts,
                   struct buffer *why);

/* Set the first two members, and zero the rest. */
struct row_counter {
    const struct question *question;
    struct side *side;
    struct hash_set event_ids;    /* of a file. The stores give each event once. */
    struct hash_set seen[FACETS]; /* the pairs of a session and a value that are counted */
    void *sessions;               /* these are tsearch() trees */
    void *cells;                  /* by unit and value */
    void *variant_cells;          /* by unit and variant */
    void *values[FACETS];
};

/*
 * Skips a file's repeated events, and those not asked for. Returns 0, or -EINVAL with the cause in
 * `why`.
 */
int row_counter_add(struct row_counter *counter, const cJSON *row, struct buffer *why);

/* Completes the side, and frees the counter's own memory. */
void row_counter_finish(struct row_counter *counter);

/*
 * Count the facets first: they decide the units and `groups`, which bound the number of cells.
 * All return 0, or -EIO with the cause in `clickhouse->why`.
 */
int count_facets_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                               struct side *side);
int count_cells_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                              const struct value_counts *groups, struct side *side);

/* Reads the stacks that lost the most time. The hiccups of the others stay unexplained. */
#define MAX_FLEET_STACKS 5000
int count_stutters_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                                 struct side *side);

#endif
