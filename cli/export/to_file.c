/*
 * The rows wait in a temporary file until the last event has been read. Only then are all columns
 * of the CSV header known, and only then may an existing file be overwritten.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/base/output.h"
#include "cli/export/export.h"
#include "common/base/array.h"

struct csv_column {
    char *name;
    uint64_t first_row; /* the rows before this one have no cell for it in the spool */
    const cJSON *value; /* in the row being written, or NULL */
};

struct table {
    bool json;
    struct csv_column *columns; /* in order of first appearance; none for JSON */
    size_t column_count;
    size_t last_found;

    FILE *spool; /* each row ends with a NUL, since a cell may hold a line break */
    struct buffer line;
    uint64_t rows;
};

/* Adds the column if it is new. Starts after the last one found, since rows share an order. */
static struct csv_column *column_named(struct table *table, const char *name)
{
    for (size_t tried = 0; tried < table->column_count; tried++) {
        if (++table->last_found >= table->column_count)
            table->last_found = 0;
        if (!strcmp(table->columns[table->last_found].name, name))
            return &table->columns[table->last_found];
    }
    table->columns = array_grow(table->columns, table->column_count, sizeof *table->columns);
    table->columns[table->column_count] = (struct csv_column){xstrdup(name), table->rows, NULL};
    return &table->columns[table->column_count++];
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

static void add_csv_row(struct table *table, const cJSON *row)
{
    for (const cJSON *value = row->child; value; value = value->next) {
        struct csv_column *column = column_named(table, value->string);
        if (!column->value)
            column->value = value;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_add(&table->line, ",", i > 0);
        if (table->columns[i].value)
            add_field(&table->line, table->columns[i].value);
        table->columns[i].value = NULL;
    }
}

static int fail_to_spool(void)
{
    return cli_fail("cannot keep the rows in a temporary file: %s; set TMPDIR", strerror(errno));
}

static int write_line(FILE *out, const char *line)
{
    cli_data_line(out, line);
    return ferror(out) ? cli_fail("cannot write the rows: %s", strerror(errno)) : EXIT_DONE;
}

static int take_row(void *context, const cJSON *row)
{
    struct table *table = context;
    buffer_truncate(&table->line, 0);
    if (table->json) {
        char *json = json_print(row);
        buffer_add_text(&table->line, json);
        free(json);
    } else {
        add_csv_row(table, row);
    }
    table->rows++;
    if (!table->spool)
        return write_line(stdout, table->line.data);
    bool written = fwrite(table->line.data, table->line.size + 1, 1, table->spool) == 1;
    return written ? EXIT_DONE : fail_to_spool();
}

/* Copies the spooled rows, and gives each an empty cell for the columns that appeared later. */
static int copy_rows(struct table *table, FILE *out)
{
    char *text = NULL;
    size_t capacity = 0, cells = 0;
    int status = EXIT_DONE;
    for (uint64_t row = 0; row < table->rows && status == EXIT_DONE; row++) {
        if (getdelim(&text, &capacity, '\0', table->spool) < 0) {
            status = fail_to_spool();
            break;
        }
        buffer_truncate(&table->line, 0);
        buffer_add_text(&table->line, text);
        while (cells < table->column_count && table->columns[cells].first_row <= row)
            cells++;
        for (size_t i = cells; i < table->column_count; i++)
            buffer_add_text(&table->line, ",");
        status = write_line(out, table->line.data);
    }
    free(text);
    return status;
}

static int write_table(struct table *table, const char *path)
{
    if (fseek(table->spool, 0, SEEK_SET) != 0)
        return fail_to_spool();
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        return cli_fail("cannot write %s: %s", path, strerror(errno));

    for (size_t i = 0; i < table->column_count; i++)
        fprintf(out, "%s%c", table->columns[i].name, i + 1 < table->column_count ? ',' : '\n');
    int status = copy_rows(table, out);
    if (path && fclose(out) != 0 && status == EXIT_DONE)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    return status;
}

int export_to_file(const struct records_filter *filter, const char *path, bool json)
{
    struct table table = {.json = json};
    /* JSON on the standard output has neither a header nor a file to wait for. */
    if ((path || !json) && !(table.spool = temporary_file()))
        return fail_to_spool();
    int status = records_each_row(filter, take_row, &table);
    if (status == EXIT_DONE && table.spool)
        status = write_table(&table, path);
    if (status == EXIT_DONE && (path || table.rows == 0))
        cli_note("wrote %ju row%s%s%s", (uintmax_t)table.rows, PLURAL(table.rows),
                 path ? " to " : "", path ? path : "");

    if (table.spool)
        fclose(table.spool);
    for (size_t i = 0; i < table.column_count; i++)
        free(table.columns[i].name);
    free(table.columns);
    buffer_free(&table.line);
    return status;
}
