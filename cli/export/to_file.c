#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/export/export.h"

struct table {
    FILE *out;
    bool json;
    cJSON *columns; /* its members' names, in order of first appearance */
    uint64_t rows;
    bool complete; /* a row stored after the header was made has a new column: write no more */
};

static int note_columns(void *context, const cJSON *row)
{
    struct table *table = context;
    for (const cJSON *value = row->child; value; value = value->next)
        if (!json_get(table->columns, value->string))
            cJSON_AddNullToObject(table->columns, value->string);
    return EXIT_DONE;
}

/* Spreadsheets may skip spaces and quotes at the start of a cell. */
static bool starts_like_a_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@\t\r", *text);
}

static void add_field(struct buffer *line, const cJSON *value)
{
    const char *text = value ? value->valuestring : "";
    if (!cJSON_IsString(value)) {
        buffer_add_text(line, text);
        return;
    }
    /*
     * A spreadsheet would run a cell that starts like a formula. One that splits on semicolons or
     * tabs ignores our quotes, so a cell can also start after one of those or after a line break.
     */
    buffer_add_text(line, "\"");
    for (bool starts_cell = true; *text; starts_cell = strchr(";\t\r\n", *text++)) {
        if (starts_cell && starts_like_a_formula(text))
            buffer_add_text(line, "'");
        buffer_add(line, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    }
    buffer_add_text(line, "\"");
}

static int write_row(void *context, const cJSON *row)
{
    struct table *table = context;
    for (const cJSON *value = row->child; value && !table->json; value = value->next)
        table->complete |= !json_get(table->columns, value->string);
    if (table->complete)
        return EXIT_DONE;

    struct buffer line = {0};
    if (table->json) {
        char *text = json_print(row);
        buffer_add_text(&line, text);
        free(text);
    } else {
        for (const cJSON *column = table->columns->child; column; column = column->next) {
            add_field(&line, json_get(row, column->string));
            buffer_add_text(&line, column->next ? "," : "");
        }
    }
    cli_data_line(table->out, buffer_text(&line));
    buffer_free(&line);
    table->rows++;
    return ferror(table->out) ? cli_fail("cannot write the rows: %s", strerror(errno)) : EXIT_DONE;
}

static int write_table(struct table *table, const struct records_filter *filter, const char *path)
{
    table->out = path ? fopen(path, "we") : stdout;
    if (!table->out)
        return cli_fail("cannot write %s: %s", path, strerror(errno));

    for (const cJSON *column = table->columns->child; column && !table->json; column = column->next)
        fprintf(table->out, "%s%c", column->string, column->next ? ',' : '\n');
    /* Without columns, the store was empty a moment ago. */
    int status = table->columns->child ? records_each_row(filter, write_row, table) : EXIT_DONE;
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
    struct table table = {.json = json, .columns = cJSON_CreateObject()};
    int status = records_each_row(filter, note_columns, &table);
    if (status == EXIT_DONE)
        status = write_table(&table, filter, path);
    cJSON_Delete(table.columns);
    return status;
}
