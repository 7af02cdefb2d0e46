#include "common/compare/count.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare/query.h"
#include "common/events/row.h"

/* Whether windows may be split by the question's `by`. */
static bool has_parts(const struct query *query)
{
    return query->question->by && !is_session_column(query->question->by) &&
           (query_has_column(query, FIELD(frame_parts)) || query_has_column(query, "other_names"));
}

/*
 * parts_split() in SQL. `Parts` has the text of each part of the key. If the first has no
 * total_time, then the key's value is unknown for the whole window.
 */
static void add_parts_aliases(struct query *query)
{
    const char *by = query->question->by;
    char *escaped = row_property_column(by + (*by == '_'));
    ADD("arrayFilter(p -> startsWith(p, '\"%s\"'), splitByString('{\"key\":', ",
        by + (*by == '_' && !strcmp(escaped, by)));
    query_add_later_label(query, FIELD(frame_parts));
    ADD(")) AS Parts, visitParamHas(Parts[1], '%s') AS IsSplit", FIELD(total_time));
    free(escaped);
}

/* The event's own value of `by`. */
static void add_event_label(struct query *query)
{
    ADD(has_parts(query) ? "if(notEmpty(Parts) AND NOT IsSplit, '', " : "(");
    query_add_label(query, query->question->by);
    ADD(")");
}

/* This query needs no FINAL: a repeated event does not change a count of distinct sessions. */
static void add_facets_query(struct query *query)
{
    ADD("SELECT least(Index - 1, %d) AS Facet, Value, uniqExact(session_id) AS Sessions FROM (",
        FACET_GROUP);
    if (has_parts(query)) {
        ADD("WITH ");
        add_parts_aliases(query);
    }
    ADD(" SELECT DISTINCT session_id, arrayConcat([");
    for (enum facet facet = 0; facet < FACET_GROUP; facet++) {
        query_add_label(query, facet_column(query->question, facet));
        ADD(", ");
    }
    if (query->question->by)
        add_event_label(query);
    else
        ADD("''");
    ADD("], %s) AS Labels FROM %s",
        has_parts(query) ? "arrayMap(p -> visitParamExtractString(p, 'value'), Parts)"
                         : "emptyArrayString()",
        query->clickhouse->table);
    query_add_where(query, false);
    ADD(") ARRAY JOIN Labels AS Value, arrayEnumerate(Labels) AS Index"
        " WHERE Value != '' OR Index - 1 = %d GROUP BY Facet, Value"
        " ORDER BY Sessions DESC, Value LIMIT %d BY Facet",
        FACET_APP, MAX_FACET_VALUES);
}

int count_facets_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                               struct side *side)
{
    struct query query = {clickhouse, question, side, {0}};
    add_facets_query(&query);
    cJSON *rows = query_run(&query);
    if (!rows)
        return -EIO;
    for (const cJSON *row = rows->child; row; row = row->next) {
        uint64_t facet = clickhouse_count(cJSON_GetArrayItem(row, 0));
        if (facet < FACETS && facet_column(question, (enum facet)facet))
            value_counts_add(&side->facets[facet], query_text_at(row, 1),
                             clickhouse_count(cJSON_GetArrayItem(row, 2)));
    }
    for (size_t i = 0; i < FACETS; i++)
        value_counts_finish(&side->facets[i]);
    cJSON_Delete(rows);
    return 0;
}

/* What a query for cells adds up. */
enum source {
    WHOLE_EVENTS,   /* nothing is split */
    UNSPLIT_EVENTS, /* as the above, without what the parts of split windows hold */
    PARTS,
};

static void add_condition(struct query *query, const struct measure_rule *rule, enum family family,
                          enum source source)
{
    struct field_name when = family_column(family, rule->when);
    if (rule->when && !rule->starts[0])
        ADD(" * isNotNull(%s)", when.text);
    /* A part leaves out the families of which it has no frames. */
    if (rule->when && rule->when->per_family && source == PARTS)
        ADD(" * (visitParamExtractUInt(Part, '%s') > 0)",
            family_field(family, FIELD(samples_amount)).text);
    for (size_t i = 0; i < COUNT_OF(rule->starts) && rule->starts[i]; i++) {
        ADD(i ? " OR " : " * (");
        ADD(source == PARTS ? "visitParamExtractString(Part, '%s')" : "ifNull(%s, '')", when.text);
        ADD(" LIKE '%s%%'", rule->starts[i]);
    }
    ADD("%s", rule->starts[0] ? ")" : "");
}

static void add_measure(struct query *query, enum measure measure, enum source source)
{
    const struct measure_rule *rule = &measure_rules[measure];
    enum family family = measure_family(query->question->family, measure);
    struct field_name sum = family_column(family, rule->sum);
    struct field_name times = family_column(family, rule->times);
    if ((source == PARTS && !measure_is_in_parts(measure)) ||
        (rule->sum && !query_has_column(query, sum.text)) ||
        (rule->times && !query_has_column(query, times.text)) ||
        (rule->when && !query_has_column(query, family_column(family, rule->when).text))) {
        ADD("0");
        return;
    }

    ADD("sum(toUInt64(least(greatest(");
    ADD(source == PARTS ? "visitParamExtractFloat(Part, '%s')" : "toFloat64(ifNull(%s, 0))",
        rule->sum ? sum.text : "1");
    if (rule->times)
        ADD(" * ifNull(%s, 0)", times.text);
    ADD(", 0), %d) * %d + 0.5)", MEASURE_MAX, MEASURE_ONE);
    add_condition(query, rule, family, source);
    ADD(source == UNSPLIT_EVENTS && measure_is_in_parts(measure) ? " * (IsSplit = 0))" : ")");
}

/*
 * histogram_decode() for a histogram in `Text`. A token is a skip and a count. Of its last four
 * bytes, the letters have bit 6 set, and their value in bits 0 to 4.
 */
static const char decoder[] =
    "splitByChar(':', Text) AS Fields,"
    " toInt32(exp2(5 - toUInt8OrZero(Fields[1]))) AS Width,"
    " extractAll(Fields[3], '-?[0-9]*[a-z]*[A-Z]') AS Tokens,"
    " arrayMap(t -> reinterpretAsUInt32(reverse(t)), Tokens) AS Words,"
    " arrayCumSum((t, w) -> 1 + toInt32OrZero(substring(t, 1,"
    "   length(t) - 1 - bitTest(w, 14) - bitTest(w, 22) - bitTest(w, 30))), Tokens, Words) AS Ends,"
    " arrayMap(e -> toInt16((e - 1) * Width + intDiv(Width, 2)), Ends) AS Buckets,"
    " arrayMap(w -> toUInt64(bitAnd(w, 31)"
    "   + 26 * bitTest(w, 14) * bitAnd(bitShiftRight(w, 8), 31)"
    "   + 676 * bitTest(w, 22) * bitAnd(bitShiftRight(w, 16), 31)"
    "   + 17576 * bitTest(w, 30) * bitAnd(bitShiftRight(w, 24), 31)), Words) AS Counts";

/* Uses the arrays that `hiccup export` decoded if the row has them, and else decodes the text. */
static void add_histogram_aliases(struct query *query, enum source source)
{
    struct field_name column = family_column(query->question->family, histogram_field);
    const char *name = column.text;
    char *counts = xprintf("%s_counts", name);
    if (source != PARTS && query_has_column(query, counts))
        ADD("CAST(%s_buckets AS Array(Int16)) AS ReadyBuckets,"
            " CAST(%s AS Array(UInt64)) AS ReadyCounts",
            name, counts);
    else
        ADD("emptyArrayInt16() AS ReadyBuckets, emptyArrayUInt64() AS ReadyCounts");
    if (source == PARTS)
        ADD(", visitParamExtractString(Part, '%s')", name);
    else
        ADD(", if(empty(ReadyCounts), ifNull(%s, ''), '')",
            query_has_column(query, name) ? name : "materialize('')");
    ADD(" AS Text, %s", decoder);
    free(counts);
}

static void add_group(struct query *query, const struct value_counts *groups, enum source source)
{
    if (groups->count == 0) {
        ADD("substring(Unit, 1, 0)");
        return;
    }
    ADD("if((");
    if (is_session_column(query->question->by))
        ADD("Machine");
    else if (source == PARTS)
        ADD("visitParamExtractString(Part, 'value')");
    else
        add_event_label(query);
    ADD(" AS Label) IN (''");
    for (size_t i = 0; i < groups->count; i++) {
        ADD(", ");
        clickhouse_quote(&query->sql, groups->entries[i].value);
    }
    /* All other values get one label, which only has to differ from those of the groups. */
    ADD("), Label, '\\t(other)')");
}

static void add_cells_query(struct query *query, const struct value_counts *groups,
                            enum source source)
{
    ADD("WITH ");
    if (source != WHOLE_EVENTS) {
        add_parts_aliases(query);
        ADD(source == PARTS ? ", arrayJoin(Parts) AS Part, " : ", ");
    }
    add_histogram_aliases(query, source);
    ADD(" SELECT ");
    query_add_unit(query);
    ADD(", ");
    add_group(query, groups, source);
    ADD(" AS Value, sumMap%s(arrayConcat([toInt16(%d)], ReadyBuckets, Buckets),"
        " arrayConcat([toUInt64OrZero(Fields[2])], ReadyCounts, Counts)%s)",
        source == UNSPLIT_EVENTS ? "If" : "", CLICKHOUSE_ZERO_BUCKET,
        source == UNSPLIT_EVENTS ? ", NOT IsSplit" : "");
    for (enum measure i = 0; i < MEASURES; i++) {
        ADD(", ");
        add_measure(query, i, source);
    }

    ADD(" FROM %s FINAL", query->clickhouse->table);
    if (groups->count > 0 && is_session_column(query->question->by)) {
        ADD(" GLOBAL ANY LEFT JOIN (SELECT session_id, ");
        query_add_label(query, query->question->by);
        ADD(" AS Machine FROM %s", query->clickhouse->table);
        query_add_where(query, false);
        ADD(" AND event = '%s') AS Machines USING session_id", EVENT_NAME(EVENT_SESSION_START));
    }
    query_add_where(query, false);
    ADD("%s GROUP BY Unit, Value", source == PARTS ? " AND IsSplit" : "");
}

static void read_histogram(struct cell *cell, const cJSON *sum_map)
{
    const cJSON *bucket = cJSON_GetArrayItem(cJSON_GetArrayItem(sum_map, 0), 0);
    const cJSON *count = cJSON_GetArrayItem(cJSON_GetArrayItem(sum_map, 1), 0);
    for (; bucket && count; bucket = bucket->next, count = count->next) {
        double slot = fmax(0, bucket->valuedouble - CLICKHOUSE_ZERO_BUCKET);
        if (clickhouse_count(count) > 0)
            histogram_range_add_slot(&cell->frames, (size_t)fmin(slot, HISTOGRAM_SLOTS - 1),
                                     clickhouse_count(count));
    }
}

static int count_cells(struct query *query, const struct value_counts *groups, enum source source,
                       struct cell_list *cells)
{
    add_cells_query(query, groups, source);
    cJSON *rows = query_run(query);
    if (!rows)
        return -EIO;
    for (const cJSON *row = rows->child; row; row = row->next) {
        struct cell *cell = cell_list_add(cells, query_text_at(row, 0), query_text_at(row, 1));
        read_histogram(cell, cJSON_GetArrayItem(row, 2));
        for (int i = 0; i < MEASURES; i++)
            cell->sums[i] = clickhouse_count(cJSON_GetArrayItem(row, 3 + i));
    }
    cJSON_Delete(rows);
    return 0;
}

/* coverage_missing() in SQL. */
static int count_uncovered(struct query *query, uint64_t *frames)
{
    struct field_name covered = family_field(FAMILY_PRESENT, FIELD(samples_amount));
    if (!query_has_column(query, FIELD(frames_total)) || !query_has_column(query, covered.text))
        return 0;
    ADD("SELECT sum(Missing) FROM (SELECT greatest(max(toInt64(ifNull(%s, 0)))"
        " - sum(toInt64(ifNull(%s, 0))), 0) AS Missing FROM %s FINAL",
        FIELD(frames_total), covered.text, query->clickhouse->table);
    query_add_where(query, false);
    ADD(" GROUP BY session_id");
    if (query->question->since_s > 0)
        ADD(" HAVING max(event = '%s')", EVENT_NAME(EVENT_SESSION_START));
    ADD(")");
    cJSON *rows = query_run(query);
    if (!rows)
        return -EIO;
    *frames = clickhouse_count(cJSON_GetArrayItem(rows->child, 0));
    cJSON_Delete(rows);
    return 0;
}

int count_cells_in_clickhouse(struct clickhouse *clickhouse, const struct question *question,
                              const struct value_counts *groups, struct side *side)
{
    struct query query = {clickhouse, question, side, {0}};
    bool split = groups->count > 0 && has_parts(&query);
    int error = count_cells(&query, groups, split ? UNSPLIT_EVENTS : WHOLE_EVENTS, &side->cells);
    if (!error && split)
        error = count_cells(&query, groups, PARTS, &side->cells);
    return error ? error : count_uncovered(&query, &side->uncovered_frames);
}
