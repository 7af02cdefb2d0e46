/* This writes JSON as text: building cJSON's items would take longer than receiving the event. */
#include "common/clickhouse/rows.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/row.h"

static void add_string(struct buffer *out, const char *text)
{
    buffer_add(out, "\"", 1);
    for (;;) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        buffer_add(out, text, plain);
        text += plain;
        if (!*text)
            break;
        buffer_printf(out, *text < ' ' ? "\\u%04x" : "\\%c", *text);
        text++;
    }
    buffer_add(out, "\"", 1);
}

/* Puts a comma before each item of a list but the first. */
static struct buffer *next_item(struct buffer *list)
{
    if (list->size > 0)
        buffer_add(list, ",", 1);
    return list;
}

static bool is_int64(const cJSON *value)
{
    if (!row_is_number(value))
        return false;
    char *end;
    errno = 0;
    (void)strtoll(value->valuestring, &end, 10);
    return !*end && !errno;
}

/* Returns false if the column can't hold the value: one of the wrong type would fail the batch. */
static bool add_value(struct buffer *out, const cJSON *value, enum column_kind kind)
{
    char scratch[ROW_LABEL_SIZE];
    const char *text = value->valuestring;
    if (kind == COLUMN_TEXT)
        add_string(out, row_label(value, scratch));
    else if ((kind == COLUMN_INTEGER && is_int64(value)) ||
             (kind == COLUMN_FLOAT && row_is_number(value)))
        buffer_add_text(out, text);
    else if (kind == COLUMN_BOOL && cJSON_IsRaw(value) && !row_is_number(value))
        buffer_add_text(out, strcmp(text, "true") ? "0" : "1");
    else if (kind == COLUMN_TIME && row_time_s(text) >= 0)
        clickhouse_add_number(out, min_u64((uint64_t)row_time_s(text), UINT32_MAX));
    else
        return false;
    return true;
}

static bool has_arrays(const struct clickhouse *table, const char *histogram)
{
    char buckets[128], counts[128];
    snprintf(buckets, sizeof buckets, "%s_buckets", histogram);
    snprintf(counts, sizeof counts, "%s_counts", histogram);
    return clickhouse_column(table, buckets) && clickhouse_column(table, counts);
}

/* Adds a histogram as arrays too: decoding its text in SQL is the slowest part of a comparison. */
static void add_decoded(const struct clickhouse *table, struct buffer *out, const cJSON *value)
{
    struct histogram_decoded decoded;
    if (!cJSON_IsString(value) || histogram_decode(value->valuestring, &decoded) != 0 ||
        !has_arrays(table, value->string))
        return;
    buffer_printf(out, "\"%s_buckets\":[", value->string);
    for (size_t i = 0; i < decoded.size; i++) {
        int64_t bucket = (int64_t)decoded.entries[i].slot + CLICKHOUSE_ZERO_BUCKET;
        buffer_add_text(out, i > 0 ? "," : "");
        buffer_add_text(out, bucket < 0 ? "-" : "");
        clickhouse_add_number(out, (uint64_t)llabs(bucket));
    }
    buffer_printf(out, "],\"%s_counts\":[", value->string);
    for (size_t i = 0; i < decoded.size; i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        clickhouse_add_number(out, decoded.entries[i].count);
    }
    buffer_add_text(out, "],");
}

static bool add_member(const struct clickhouse *table, struct buffer *out, const cJSON *value,
                       enum column_kind kind)
{
    size_t start = out->size;
    add_string(out, value->string);
    buffer_add(out, ":", 1);
    if (!add_value(out, value, kind)) {
        buffer_truncate(out, start);
        return false;
    }
    buffer_add(out, ",", 1);
    add_decoded(table, out, value);
    return true;
}

void clickhouse_add_row(const struct clickhouse *table, struct buffer *lines, const cJSON *row,
                        bool via_server)
{
    /* A column takes the first of a game's keys that share it, such as `myKey` and `my_key`. */
    bool *is_filled = xcalloc(table->column_count, sizeof *is_filled);
    struct buffer names = {0}, values = {0};
    buffer_add(lines, "{", 1);
    for (const cJSON *value = row->child; value; value = value->next) {
        const struct column *column = clickhouse_column(table, value->string);
        if (column && !is_filled[column - table->columns] &&
            add_member(table, lines, value, column->kind)) {
            is_filled[column - table->columns] = true;
        } else {
            add_string(next_item(&names), value->string);
            add_value(next_item(&values), value, COLUMN_TEXT);
        }
    }
    if (clickhouse_column(table, "received_at"))
        buffer_printf(lines, "\"received_at\":%jd,", (intmax_t)(unix_ms() / 1000));
    if (via_server)
        buffer_add_text(lines, "\"" CLICKHOUSE_VIA_SERVER "\":1,");
    buffer_printf(lines, "\"other_names\":[%s],\"other_values\":[%s]}\n", buffer_text(&names),
                  buffer_text(&values));
    buffer_free(&names);
    buffer_free(&values);
    free(is_filled);
}
