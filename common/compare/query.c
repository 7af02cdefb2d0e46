#include "common/compare/query.h"

bool query_has_column(const struct query *query, const char *name)
{
    return clickhouse_column(query->clickhouse, name);
}

static void add_label(struct query *query, const char *name, bool is_later)
{
    const struct column *column = clickhouse_column(query->clickhouse, name);
    bool in_others = (is_later || !column || column->kind != COLUMN_TEXT) &&
                     query_has_column(query, "other_names");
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

void query_add_label(struct query *query, const char *name)
{
    add_label(query, name, false);
}

void query_add_later_label(struct query *query, const char *name)
{
    add_label(query, name, true);
}

void query_add_unit(struct query *query)
{
    if (side_is_pooled(query->side))
        ADD("reverse(substring(reverse(session_id), 1, %d)) AS Unit", POOL_ID_LENGTH);
    else
        ADD("session_id AS Unit");
}

void query_add_where(struct query *query, bool hiccup_events)
{
    const char *before = " WHERE event IN (";
    for (enum event_type type = 0; type < EVENT_TYPES; type++) {
        if (hiccup_events ? type == EVENT_HICCUP : is_counted_event(type)) {
            ADD("%s'%s'", before, EVENT_NAME(type));
            before = ", ";
        }
    }
    ADD(")");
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

cJSON *query_run(struct query *query)
{
    cJSON *rows = clickhouse_select(query->clickhouse, query->sql.data);
    buffer_free(&query->sql);
    return rows;
}

const char *query_text_at(const cJSON *row, int index)
{
    const cJSON *value = cJSON_GetArrayItem(row, index);
    return cJSON_IsString(value) ? value->valuestring : "";
}
