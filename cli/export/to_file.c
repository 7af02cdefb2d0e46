#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/export/export.h"
#include "common/base/array.h"
#include "common/base/hash_set.h"

struct csv_column {
    char *name;
    const cJSON *value; /* in the row being written, or NULL */
};

struct table {
    struct csv_column *columns; /* in order of first appearance */
    size_t column_count;
    size_t last_found;
    struct hash_set shapes; /* of the events whose columns have been noted */
    bool damaged;

    FILE *out;
    bool json;
    struct buffer line;
    uint64_t rows;
    bool complete; /* a row stored after the header was made has a new column: write no more */
};

/* Starts after the last one found, since rows have their values in much the same order. */
static struct csv_column *find_column(struct table *table, const char *name)
{
    for (size_t tried = 0; tried < table->column_count; tried++) {
        if (++table->last_found >= table->column_count)
            table->last_found = 0;
        if (!strcmp(table->columns[table->last_found].name, name))
            return &table->columns[table->last_found];
    }
    return NULL;
}

static bool note_columns(void *context, const struct record *record)
{
    struct table *table = context;
    if (!hash_set_add(&table->shapes, row_shape(record->json, record->size)))
        return true;
    cJSON *row = record_to_row(record);
    table->damaged = !row;
    for (const cJSON *value = row ? row->child : NULL; value; value = value->next) {
        if (find_column(table, value->string))
            continue;
        table->columns = array_grow(table->columns, table->column_count, sizeof *table->columns);
        table->columns[table->column_count++] = (struct csv_column){.name = xstrdup(value->string)};
    }
    cJSON_Delete(row);
    /* JSON has no header, so one event is enough. */
    return !table->damaged && !table->json;
}

/* Spreadsheets may skip spaces and quotes at the start of a cell. */
static bool starts_like_a_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@\t\r", *text);
}

static void add_field(struct buffer *line, const cJSON *value)
{
    const char *text = value->valuestring;
    if (!cJSON_IsString(value)) {
        buffer_add_text(line, text);
        return;
    }
    /*
     * A spreadsheet would run a cell that starts like a formula. One that splits on semicolons or
     * tabs ignores our quotes, so a cell can also start after one of those or after a line break.
     */
    buffer_add_text(line, "\"");
    for (bool starts_cell = true; *text;) {
        if (starts_cell && starts_like_a_formula(text))
            buffer_add_text(line, "'");
        size_t length = strcspn(text, "\";\t\r\n");
        char stop = text[length];
        length += stop != '\0';
        buffer_add(line, text, length);
        if (stop == '"')
            buffer_add_text(line, "\"");
        starts_cell = stop != '"';
        text += length;
    }
    buffer_add_text(line, "\"");
}

/* Returns false if the row has a value with no column. */
static bool make_csv_line(struct table *table, const cJSON *row)
{
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].value = NULL;
    for (const cJSON *value = row->child; value; value = value->next) {
        struct csv_column *column = find_column(table, value->string);
        if (!column)
            return false;
        if (!column->value)
            column->value = value;
    }
    buffer_truncate(&table->line, 0);
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_add(&table->line, ",", i > 0);
        if (table->columns[i].value)
            add_field(&table->line, table->columns[i].value);
    }
    return true;
}

static int write_row(void *context, const cJSON *row)
{
    struct table *table = context;
    table->complete = table->complete || (!table->json && !make_csv_line(table, row));
    if (table->complete)
        return EXIT_DONE;
    char *json = table->json ? json_print(row) : NULL;
    cli_data_line(table->out, json ? json : buffer_text(&table->line));
    free(json);
    table->rows++;
    return ferror(table->out) ? cli_fail("cannot write the rows: %s", strerror(errno)) : EXIT_DONE;
}

static int write_table(struct table *table, const struct records_filter *filter, const char *path)
{
    table->out = path ? fopen(path, "we") : stdout;
    if (!table->out)
        return cli_fail("cannot write %s: %s", path, strerror(errno));

    for (size_t i = 0; i < table->column_count && !table->json; i++)
        fprintf(table->out, "%s%c", table->columns[i].name,
                i + 1 < table->column_count ? ',' : '\n');
    /* Without columns, the store was empty a moment ago. */
    int status = table->column_count ? records_each_row(filter, write_row, table) : EXIT_DONE;
    if (path && fclose(table->out) != 0 && status == EXIT_DONE)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    if (status == EXIT_DONE && (path || table->rows == 0))
        cli_note("wrote %ju row%s%s%s", (uintmax_t)table->rows, PLURAL(table->rows),
                 path ? " to " : "", path ? path : "");
    return status;
}

int export_to_file(const struct records_filter *filter, const char *path, bool json)
{
    /* This pass also keeps an existing file from being truncated when the store can't be read. */
    struct table table = {.json = json};
    int status = records_each(filter, note_columns, &table);
    if (status == EXIT_DONE)
        status = table.damaged ? EXIT_FAILED : write_table(&table, filter, path);
    for (size_t i = 0; i < table.column_count; i++)
        free(table.columns[i].name);
    free(table.columns);
    hash_set_free(&table.shapes);
    buffer_free(&table.line);
    return status;
}
