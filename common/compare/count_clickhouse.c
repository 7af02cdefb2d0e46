/*
 * The SQL works on both ClickHouse 18.16 and current versions. Aliases are capitalized, because one
 * with the name of a column would hide that column.
 */
#include "common/compare/count.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

struct query {
    struct clickhouse *clickhouse;
    const struct question *question;
    const struct side *side;
    struct buffer sql;
};

#define ADD(...) buffer_printf(&query->sql, __VA_ARGS__)

/* Adds SQL for a column's value as row_label() gives it. `name` is snake case, so it is safe. */
static void add_label(struct query *query, const char *name)
{
    const struct column *column = clickhouse_column(query->clickhouse, name);
    bool in_others = (!column || column->kind != COLUMN_TEXT) &&
                     clickhouse_column(query->clickhouse, "other_names");
    ADD("ifNull(");
    if (!column)
        ADD("''");
    else if (column->kind == COLUMN_FLOAT)
        ADD("toString(round(`%s`, 6))", name);
    else if (column->kind == COLUMN_BOOL)
        ADD("replaceOne(replaceOne(toString(`%s`), '1', 'true'), '0', 'false')", name);
    else
        ADD("toString(`%s`)", name);
    if (!in_others)
        ADD(", '')");
    else if (column)
        ADD(", other_values[indexOf(other_names, '%s')])", name);
    else
        ADD(" || other_values[indexOf(other_names, '%s')], '')", name);
}

static void add_where(struct query *query)
{
    ADD(" WHERE event IN (");
    for (enum event_type type = 0; type < EVENT_TYPES; type++)
        ADD("'%s'%s", EVENT_NAME(type), type + 1 < EVENT_TYPES ? ", " : ")");
    if (query->question->app) {
        ADD(" AND context_app_name = ");
        clickhouse_quote(&query->sql, query->question->app);
    }
    if (query->side->name) {
        ADD(" AND context_app_version = ");
        clickhouse_quote(&query->sql, query->side->name);
    }
    if (query->question->since_s > 0)
        ADD(" AND timestamp >= toDateTime(%jd)", (intmax_t)query->question->since_s);
}

static cJSON *run_query(struct query *query)
{
    cJSON *rows = clickhouse_select(query->clickhouse, query->sql.data);
    buffer_free(&query->sql);
    return rows;
}

static const char *text_of(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : "";
}

/* This query needs no FINAL: a repeated event does not change a count of distinct sessions. */
static void add_facets_query(struct query *query)
{
    ADD("SELECT Facet - 1, Value, uniqExact(session_id) AS Sessions"
        " FROM (SELECT DISTINCT session_id, [");
    for (enum facet facet = 0; facet < FACETS; facet++) {
        const char *column = facet_column(query->question, facet);
        if (column)
            add_label(query, column);
        else
            ADD("''");
        ADD(facet + 1 < FACETS ? ", " : "] AS Labels");
    }
    ADD(" FROM %s", query->clickhouse->table);
    add_where(query);
    ADD(") ARRAY JOIN Labels AS Value, arrayEnumerate(Labels) AS Facet"
        " WHERE Value != '' OR Facet - 1 = %d GROUP BY Facet, Value"
        " ORDER BY Sessions DESC, Value LIMIT %d BY Facet",
        FACET_APP, MAX_FACET_VALUES);
}

int count_facets_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                               struct side *side)
{
    struct query query = {clickhouse, question, side, {0}};
    add_facets_query(&query);
    cJSON *rows = run_query(&query);
    if (!rows)
        return -EIO;
    for (const cJSON *row = rows->child; row; row = row->next) {
        uint64_t facet = clickhouse_count(cJSON_GetArrayItem(row, 0));
        if (facet < FACETS && facet_column(question, (enum facet)facet))
            value_counts_add(&side->facets[facet], text_of(cJSON_GetArrayItem(row, 1)),
                             clickhouse_count(cJSON_GetArrayItem(row, 2)));
    }
    for (size_t i = 0; i < FACETS; i++)
        value_counts_finish(&side->facets[i]);
    cJSON_Delete(rows);
    return 0;
}

static void add_measure(struct query *query, enum measure measure)
{
    const struct measure_rule *rule = &measure_rules[measure];
    enum family family = measure_family(query->question, measure);
    struct field_name columns[] = {family_column(family, rule->sum),
                                   family_column(family, rule->times),
                                   family_column(family, rule->when)};
    /* A warehouse adds a column only once an event has that property. */
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (*columns[i].text && !clickhouse_column(query->clickhouse, columns[i].text)) {
            ADD("0");
            return;
        }
    }

    const char *sum = columns[0].text, *times = columns[1].text, *when = columns[2].text;
    ADD("sum(toUInt64(least(greatest(toFloat64(ifNull(%s, 0))", *sum ? sum : "1");
    if (*times)
        ADD(" * ifNull(%s, 0)", times);
    ADD(", 0), %d) * %d + 0.5)", MEASURE_MAX, MEASURE_ONE);
    if (*when && !rule->starts[0])
        ADD(" * isNotNull(%s)", when);
    for (size_t i = 0; i < COUNT_OF(rule->starts) && rule->starts[i]; i++)
        ADD("%sifNull(%s, '') LIKE '%s%%'", i ? " OR " : " * (", when, rule->starts[i]);
    ADD(rule->starts[0] ? "))" : ")");
}

/*
 * histogram_decode() for a histogram in `Text`. A token is a skip and a count. Of its last four
 * bytes, the letters have bit 6 set, and their value in bits 0 to 4.
 */
static const char decoder[] =
    "splitByChar(':', Text) AS Parts,"
    " toInt32(exp2(5 - toUInt8OrZero(Parts[1]))) AS Width,"
    " extractAll(Parts[3], '-?[0-9]*[a-z]*[A-Z]') AS Tokens,"
    " arrayMap(t -> reinterpretAsUInt32(reverse(t)), Tokens) AS Words,"
    " arrayCumSum((t, w) -> 1 + toInt32OrZero(substring(t, 1,"
    "   length(t) - 1 - bitTest(w, 14) - bitTest(w, 22) - bitTest(w, 30))), Tokens, Words) AS Ends,"
    " arrayMap(e -> toInt16((e - 1) * Width + intDiv(Width, 2)), Ends) AS Buckets,"
    " arrayMap(w -> toUInt64(bitAnd(w, 31)"
    "   + 26 * bitTest(w, 14) * bitAnd(bitShiftRight(w, 8), 31)"
    "   + 676 * bitTest(w, 22) * bitAnd(bitShiftRight(w, 16), 31)"
    "   + 17576 * bitTest(w, 30) * bitAnd(bitShiftRight(w, 24), 31)), Words) AS Counts";

/* Uses the arrays that `hiccup export` decoded if the row has them, and else decodes the text. */
static void add_histogram_aliases(struct query *query)
{
    struct field_name column = family_column(query->question->family, histogram_field);
    const char *name = column.text;
    char *counts = xprintf("%s_counts", name);
    if (clickhouse_column(query->clickhouse, counts))
        ADD("CAST(%s_buckets AS Array(Int16)) AS ReadyBuckets,"
            " CAST(%s AS Array(UInt64)) AS ReadyCounts",
            name, counts);
    else
        ADD("emptyArrayInt16() AS ReadyBuckets, emptyArrayUInt64() AS ReadyCounts");
    ADD(", if(empty(ReadyCounts), ifNull(%s, ''), '') AS Text, %s",
        clickhouse_column(query->clickhouse, name) ? name : "materialize('')", decoder);
    free(counts);
}

static void add_group(struct query *query, const struct value_counts *groups)
{
    if (groups->count == 0) {
        ADD("substring(Unit, 1, 0)");
        return;
    }
    ADD("if((");
    if (is_session_column(query->question->by))
        ADD("Machine");
    else
        add_label(query, query->question->by);
    ADD(" AS Label) IN (''");
    for (size_t i = 0; i < groups->count; i++) {
        ADD(", ");
        clickhouse_quote(&query->sql, groups->entries[i].value);
    }
    /* All other values get one label, which only has to differ from those of the groups. */
    ADD("), Label, '\\t(other)')");
}

static void add_cells_query(struct query *query, const struct value_counts *groups)
{
    ADD("WITH ");
    add_histogram_aliases(query);
    if (side_is_pooled(query->side))
        ADD(" SELECT reverse(substring(reverse(session_id), 1, %d)) AS Unit, ", POOL_ID_LENGTH);
    else
        ADD(" SELECT session_id AS Unit, ");
    add_group(query, groups);
    ADD(" AS Value, sumMap(arrayConcat([toInt16(%d)], ReadyBuckets, Buckets),"
        " arrayConcat([toUInt64OrZero(Parts[2])], ReadyCounts, Counts))",
        CLICKHOUSE_ZERO_BUCKET);
    for (enum measure i = 0; i < MEASURES; i++) {
        ADD(", ");
        add_measure(query, i);
    }

    ADD(" FROM %s FINAL", query->clickhouse->table);
    if (groups->count > 0 && is_session_column(query->question->by)) {
        ADD(" GLOBAL ANY LEFT JOIN (SELECT session_id, ");
        add_label(query, query->question->by);
        ADD(" AS Machine FROM %s", query->clickhouse->table);
        add_where(query);
        ADD(" AND event = '%s') AS Machines USING session_id", EVENT_NAME(EVENT_SESSION_START));
    }
    add_where(query);
    ADD(" GROUP BY Unit, Value");
}

static void read_histogram(struct cell *cell, const cJSON *sum_map)
{
    const cJSON *bucket = cJSON_GetArrayItem(cJSON_GetArrayItem(sum_map, 0), 0);
    const cJSON *count = cJSON_GetArrayItem(cJSON_GetArrayItem(sum_map, 1), 0);
    for (; bucket && count; bucket = bucket->next, count = count->next) {
        double slot = fmax(0, bucket->valuedouble - CLICKHOUSE_ZERO_BUCKET);
        if (clickhouse_count(count) > 0)
            cell_add_frames(cell, (size_t)fmin(slot, HISTOGRAM_SLOTS - 1), clickhouse_count(count));
    }
}

int count_cells_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                              const struct value_counts *groups, struct side *side)
{
    struct query query = {clickhouse, question, side, {0}};
    add_cells_query(&query, groups);
    cJSON *rows = run_query(&query);
    if (!rows)
        return -EIO;
    for (const cJSON *row = rows->child; row; row = row->next) {
        struct cell *cell = cell_list_add(&side->cells, text_of(cJSON_GetArrayItem(row, 0)),
                                          text_of(cJSON_GetArrayItem(row, 1)));
        read_histogram(cell, cJSON_GetArrayItem(row, 2));
        for (int i = 0; i < MEASURES; i++)
            cell->sums[i] = clickhouse_count(cJSON_GetArrayItem(row, 3 + i));
    }
    cJSON_Delete(rows);
    return 0;
}
