#include "server/api/table.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

static void take_total(void *context, const struct total *total)
{
    struct table *table = context;
    table->rows = array_grow(table->rows, table->count, sizeof *table->rows);
    struct total *row = &table->rows[table->count++];
    *row = *total;
    row->cell = (struct cell){0};
    cell_add(&row->cell, &total->cell);
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++) {
        const char *text = i < table->grouping.key_count ? total->names[i].text : NULL;
        row->names[i].text = xstrdup(text ? text : "");
    }
}

static int by_ids(const void *a, const void *b)
{
    const struct name *x = ((const struct total *)a)->names, *y = ((const struct total *)b)->names;
    size_t key = x[0].id == y[0].id;
    return (x[key].id > y[key].id) - (x[key].id < y[key].id);
}

void tables_read(const struct call *call, const struct filter *filter, struct table *tables,
                 size_t count)
{
    struct grouping *groupings = xcalloc(count, sizeof *groupings);
    for (size_t i = 0; i < count; i++) {
        struct grouping *grouping = &groupings[i];
        *grouping = tables[i].grouping;
        grouping->take = take_total;
        grouping->context = &tables[i];
        if (!grouping->limit)
            grouping->limit = grouping->key_count == 2 ? MAX_TABLE_CELLS : MAX_TABLE_VALUES;
    }
    call->queries->add_up(call->snapshot, filter, groupings, count);
    free(groupings);
    for (size_t i = 0; i < count; i++)
        if (tables[i].count > 0)
            qsort(tables[i].rows, tables[i].count, sizeof *tables[i].rows, by_ids);
}

void tables_free(struct table *tables, size_t count)
{
    for (struct table *table = tables; table < tables + count; table++) {
        for (size_t i = 0; i < table->count; i++) {
            free(table->rows[i].cell.frames.counts);
            for (size_t key = 0; key < MAX_GROUP_KEYS; key++)
                free((char *)table->rows[i].names[key].text);
        }
        free(table->rows);
    }
}

const struct total *table_find(const struct table *table, uint64_t first, uint64_t second)
{
    struct total wanted = {.names = {{.id = first}, {.id = second}}};
    return table->count ? bsearch(&wanted, table->rows, table->count, sizeof wanted, by_ids) : NULL;
}

size_t table_seek(const struct table *table, uint64_t first)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->rows[middle].names[0].id < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct total *table_sum(const struct table *table)
{
    static const struct total nothing;
    return table->count ? table->rows : &nothing;
}

static int longest_first(const void *a, const void *b)
{
    const struct total *x = *(struct total *const *)a, *y = *(struct total *const *)b;
    uint64_t x_played = x->cell.sums[MEASURE_PLAYED_S], y_played = y->cell.sums[MEASURE_PLAYED_S];
    return x_played == y_played  ? strcmp(x->names[0].text, y->names[0].text)
           : x_played > y_played ? -1
                                 : 1;
}

struct ranking table_rank(const struct table *table, size_t limit)
{
    struct ranking ranking = {.items = xcalloc(table->count, sizeof(void *))};
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].names[0].id != 0)
            ranking.items[ranking.count++] = &table->rows[i];
    qsort(ranking.items, ranking.count, sizeof(void *), longest_first);
    ranking.count = (size_t)min_u64(ranking.count, limit);
    return ranking;
}

void mapping_add(struct mapping *mapping, uint64_t from, uint64_t to)
{
    mapping->from = array_grow(mapping->from, mapping->count, sizeof from);
    mapping->to = array_grow(mapping->to, mapping->count, sizeof to);
    mapping->from[mapping->count] = from;
    mapping->to[mapping->count++] = to;
}

struct group_key mapping_key(const struct mapping *mapping, enum dimension dimension,
                             uint64_t otherwise)
{
    return (struct group_key){dimension,   true,           mapping->from,
                              mapping->to, mapping->count, otherwise};
}

void mapping_free(struct mapping *mapping)
{
    free(mapping->from);
    free(mapping->to);
}
