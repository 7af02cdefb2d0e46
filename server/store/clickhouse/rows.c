#include "server/store/clickhouse/rows.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/sort.h"
#include "server/store/clickhouse/link.h"

static void refuse(struct rows *rows)
{
    link_fail(rows->link, -EBADMSG, "an answer is damaged, or is not ClickHouse's");
}

bool rows_next(struct rows *rows)
{
    if (rows->link->error || rows->next_row >= rows->text.size)
        return false;
    rows->next_value = rows->text.data + rows->next_row;
    char *end = strchr(rows->next_value, '\n');
    if (!end) {
        refuse(rows);
        return false;
    }
    *end = '\0';
    rows->next_row = (size_t)(end + 1 - rows->text.data);
    return true;
}

size_t rows_count(const struct rows *rows)
{
    size_t count = 0;
    for (const char *at = buffer_text(&rows->text) + rows->next_row; (at = strchr(at, '\n')); at++)
        count++;
    return count;
}

void rows_free(struct rows *rows)
{
    buffer_free(&rows->text);
}

static char *take_value(struct rows *rows)
{
    char *value = strsep(&rows->next_value, "\t");
    if (!value)
        refuse(rows);
    return value;
}

static uint64_t take_digits(struct rows *rows, const char **at)
{
    if (!isdigit((unsigned char)**at))
        refuse(rows);
    uint64_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        number = 10 * number + (uint64_t)(**at - '0');
    return number;
}

uint64_t rows_number(struct rows *rows)
{
    const char *at = take_value(rows);
    uint64_t number = at ? take_digits(rows, &at) : 0;
    if (at && *at)
        refuse(rows);
    return number;
}

const char *rows_text(struct rows *rows)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char *text = take_value(rows), *to = text;
    if (!text)
        return "";
    for (const char *from = text; *from; from++) {
        const char *letter = NULL;
        if (*from == '\\' && from[1])
            letter = strchr(letters, *++from);
        *to++ = *(letter ? &controls[letter - letters] : from);
    }
    *to = '\0';
    return text;
}

size_t rows_array(struct rows *rows, uint64_t *items, size_t capacity)
{
    const char *at = take_value(rows);
    if (!at || !strcmp(at, "[]"))
        return 0;
    size_t count = 0;
    while (count < capacity && *at == (count ? ',' : '[')) {
        at++;
        items[count++] = take_digits(rows, &at);
    }
    if (strcmp(at, "]") != 0)
        refuse(rows);
    return count;
}

void row_add_number(struct buffer *row, uint64_t number)
{
    clickhouse_add_number(row, number);
    buffer_add(row, "\t", 1);
}

void row_add_text(struct buffer *row, const char *text)
{
    for (;;) {
        size_t plain = strcspn(text, "\\\t\n\r");
        buffer_add(row, text, plain);
        text += plain;
        if (!*text)
            break;
        buffer_add_text(row, *text == '\t'   ? "\\t"
                             : *text == '\n' ? "\\n"
                             : *text == '\r' ? "\\r"
                                             : "\\\\");
        text++;
    }
    buffer_add(row, "\t", 1);
}

static void add_list(struct buffer *out, const uint64_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add(out, ",", 1);
        clickhouse_add_number(out, items[i]);
    }
}

void row_add_array(struct buffer *row, const uint64_t *items, size_t count)
{
    buffer_add(row, "[", 1);
    add_list(row, items, count);
    buffer_add(row, "]\t", 2);
}

void row_end(struct buffer *row)
{
    row->data[row->size - 1] = '\n';
}

void ids_add(struct ids *ids, uint64_t id)
{
    if (ids->count > 0 && ids->items[ids->count - 1] == id)
        return;
    ids->items = array_grow(ids->items, ids->count, sizeof *ids->items);
    ids->items[ids->count++] = id;
}

void ids_sort(struct ids *ids)
{
    sort_u64(ids->items, ids->count);
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++)
        if (kept == 0 || ids->items[kept - 1] != ids->items[i])
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

static int ascending(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

bool ids_has(const struct ids *ids, uint64_t id)
{
    return ids->count > 0 && bsearch(&id, ids->items, ids->count, sizeof id, ascending);
}

char *sql_list(const uint64_t *items, size_t count)
{
    struct buffer list = {0};
    buffer_add_text(&list, "");
    add_list(&list, items, count);
    return list.data;
}

char *sql_set(const uint64_t *items, size_t count)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT toUInt64(arrayJoin(splitByChar(',', '");
    add_list(&sql, items, count);
    buffer_add_text(&sql, "'))) AS Item");
    return sql.data;
}

char *sql_text(const char *text)
{
    struct buffer literal = {0};
    clickhouse_quote(&literal, text);
    return literal.data;
}
