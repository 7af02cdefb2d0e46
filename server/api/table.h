/* Totals from the store, kept so that a route can look them up and put them in order. */
#ifndef SERVER_API_TABLE_H
#define SERVER_API_TABLE_H

#include "server/api/call.h"

/*
 * The default limits of a table. Anyone can make up names, so these bound a request's memory.
 * Past a limit, the rows that were played least are left out.
 */
#define MAX_TABLE_VALUES 5000 /* by one key */
#define MAX_TABLE_CELLS 20000 /* by two */

/* The id of the row that adds up all other values. No name has it. */
#define ID_OTHER (ID_DROPPED - 1)

/* Set the grouping, without its callback, and zero the rest. A limit of 0 is the default. */
struct table {
    struct grouping grouping;
    struct total *rows; /* ascending by their ids */
    size_t count;
};

#define GROUP_BY(...)               \
    .grouping.keys = {__VA_ARGS__}, \
    .grouping.key_count = sizeof((struct group_key[]){__VA_ARGS__}) / sizeof(struct group_key)

static inline struct group_key key_of(enum dimension dimension)
{
    return (struct group_key){.dimension = dimension};
}

void tables_read(const struct call *call, const struct filter *filter, struct table *tables,
                 size_t count);
void tables_free(struct table *tables, size_t count);

/* The row with those ids, or NULL. A key that the table lacks has the id 0. */
const struct total *table_find(const struct table *table, uint64_t first, uint64_t second);

/* The index of the first row whose first id is `first` or higher. */
size_t table_seek(const struct table *table, uint64_t first);

/* The total of a table that has at most one. All zero if there was no slice. */
const struct total *table_sum(const struct table *table);

/* The rows of a table by one key that were played longest, without the id 0. */
struct ranking {
    const struct total **items; /* the longest first; free it */
    size_t count;
};

struct ranking table_rank(const struct table *table, size_t limit);

/* The ids of a mapped key. All zero is empty. */
struct mapping {
    uint64_t *from;
    uint64_t *to;
    size_t count;
};

void mapping_add(struct mapping *mapping, uint64_t from, uint64_t to);
/* The key points into the mapping. */
struct group_key mapping_key(const struct mapping *mapping, enum dimension dimension,
                             uint64_t otherwise);
void mapping_free(struct mapping *mapping);

#endif
