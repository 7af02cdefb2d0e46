/* A side's `hiccup` events, added up by ClickHouse. */
#include <errno.h>

#include "common/compare/count.h"
#include "common/compare/query.h"

/* The columns of an answer's row. */
enum {
    CAUSE,
    ZONE,
    MODULES,
    STACK,
    STACK_MISSING,
    HOLDER_THREAD,
    HOLDER_STACK,
    UNITS,
    COUNTS,
    LOST_TIMES,
};

static const char *const keys[UNITS] = {
    [CAUSE] = FIELD(hiccup_cause),
    [ZONE] = FIELD(hiccup_zone),
    [MODULES] = FIELD(hiccup_modules),
    [STACK] = FIELD(hiccup_stack),
    [STACK_MISSING] = FIELD(hiccup_stack_missing),
    [HOLDER_THREAD] = FIELD(hiccup_holder_thread),
    [HOLDER_STACK] = FIELD(hiccup_holder_stack),
};

static void add_keys(struct query *query)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ADD("%sKey%zu", i ? ", " : " ", i);
}

static void add_sum(struct query *query, const char *column, int scale, const char *alias)
{
    ADD(", sum(toUInt64(least(greatest(toFloat64OrZero(");
    query_add_later_label(query, column);
    ADD("), 0), %d) * %d + 0.5)) AS %s", MEASURE_MAX, scale, alias);
}

static void add_stacks_query(struct query *query)
{
    ADD("SELECT");
    add_keys(query);
    ADD(", groupArray(Unit), groupArray(Hiccups), groupArray(Lost) FROM (SELECT ");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        query_add_later_label(query, keys[i]);
        ADD(" AS Key%zu, ", i);
    }
    query_add_unit(query);
    add_sum(query, FIELD(hiccup_count), 1, "Hiccups");
    add_sum(query, FIELD(hiccup_lost_time), MEASURE_ONE, "Lost");
    ADD(" FROM %s FINAL", query->clickhouse->table);
    query_add_where(query, true);
    ADD(" GROUP BY Unit,");
    add_keys(query);
    ADD(") GROUP BY");
    add_keys(query);
    ADD(" ORDER BY sum(Lost) DESC,");
    add_keys(query);
    ADD(" LIMIT %d", MAX_FLEET_STACKS);
}

static void add_stack(struct side *side, const cJSON *row)
{
    struct hiccup_sum sum = {
        .cause = query_text_at(row, CAUSE),
        .zone = query_text_at(row, ZONE),
        .modules = query_text_at(row, MODULES),
        .stack = query_text_at(row, STACK),
        .stack_missing = query_text_at(row, STACK_MISSING),
        .holder_thread = query_text_at(row, HOLDER_THREAD),
        .holder_stack = query_text_at(row, HOLDER_STACK),
    };
    const cJSON *unit = cJSON_GetArrayItem(cJSON_GetArrayItem(row, UNITS), 0);
    const cJSON *count = cJSON_GetArrayItem(cJSON_GetArrayItem(row, COUNTS), 0);
    const cJSON *lost = cJSON_GetArrayItem(cJSON_GetArrayItem(row, LOST_TIMES), 0);
    for (; cJSON_IsString(unit) && count && lost;
         unit = unit->next, count = count->next, lost = lost->next) {
        sum.count = clickhouse_count(count);
        sum.lost_ns = clickhouse_count(lost);
        struct variant_name name = side_add_hiccups(side, &sum);
        if (*name.text)
            cell_add_hiccups(cell_list_add(&side->variant_cells, unit->valuestring, name.text),
                             &sum);
    }
}

int count_stutters_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                                 struct side *side)
{
    struct query query = {clickhouse, question, side, {0}};
    if (!query_has_column(&query, FIELD(hiccup_count)) && !query_has_column(&query, "other_names"))
        return 0;
    add_stacks_query(&query);
    cJSON *rows = query_run(&query);
    if (!rows)
        return -EIO;
    for (const cJSON *row = rows->child; row; row = row->next)
        add_stack(side, row);
    cJSON_Delete(rows);
    return 0;
}
