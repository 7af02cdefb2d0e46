/* The rows of a CSV capture, whatever its format: the header, untidiness, and damage. */
#include "cli/capture/csv.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DELIMITERS ",;\t|"
#define MAX_LINES_ABOVE_HEADER 1000

/* A row that spans lines is split again after each quote, so this limit is lower than a line's. */
#define MAX_QUOTED_BYTES (64 * KIB)

static const char *const column_names[COLUMNS][4] = {
    [COLUMN_BETWEEN_PRESENTS] = {"MsBetweenPresents"},
    [COLUMN_FRAME_TIME] = {"FrameTime"},
    [COLUMN_FRAME_TIMING] = {"frame_timing(us)"},
    [COLUMN_TIME] = {"Time (ms)"},
    [COLUMN_CPU_BUSY] = {"CPUBusy", "MsCPUBusy", "CpuActive"},
    [COLUMN_CPU_WAIT] = {"CPUWait", "MsCPUWait"},
    [COLUMN_GAME_THREAD] = {"GameThreadTime"},
    [COLUMN_GPU_BUSY] = {"GPUBusy", "MsGPUBusy", "msGPUActive", "GpuActive"},
    [COLUMN_GPU_TIME] = {"GPUTime"},
    [COLUMN_DISPLAYED] = {"MsBetweenDisplayChange", "DisplayedTime", "MsDisplayedTime"},
    [COLUMN_UNTIL_DISPLAYED] = {"MsUntilDisplayed"},
    [COLUMN_PRESENTED_AT] = {"TimeInSeconds", "TimeInMs", "TimeInQPC", "TimeInDateTime"},
    [COLUMN_DROPPED] = {"Dropped"},
    [COLUMN_FRAME_TYPE] = {"FrameType"},
    [COLUMN_FRAME] = {"Frame"},
    [COLUMN_FPS] = {"fps"},
    [COLUMN_ELAPSED] = {"elapsed"},
    [COLUMN_EVENTS] = {"EVENTS"},
    [COLUMN_PROCESS] = {"Application"},
    [COLUMN_PID] = {"ProcessID"},
    [COLUMN_SWAP_CHAIN] = {"SwapChainAddress"},
};

/* The file's format is the first one whose two columns are both in the header. */
static const struct {
    const struct csv_format *format;
    enum column interval;
    enum column companion;
} signatures[] = {
    {&csv_presentmon, COLUMN_BETWEEN_PRESENTS, COLUMN_BETWEEN_PRESENTS},
    {&csv_unreal, COLUMN_FRAME_TIME, COLUMN_EVENTS},
    {&csv_unreal, COLUMN_FRAME_TIME, COLUMN_GAME_THREAD},
    {&csv_presentmon, COLUMN_FRAME_TIME, COLUMN_CPU_BUSY},
    {&csv_presentmon, COLUMN_FRAME_TIME, COLUMN_PID},
    {&csv_mangohud, COLUMN_FRAME_TIME, COLUMN_FPS},
    {&csv_presentmon, COLUMN_CPU_WAIT, COLUMN_CPU_BUSY},
    {&csv_mesa, COLUMN_FRAME_TIMING, COLUMN_FRAME_TIMING},
    {&csv_fraps, COLUMN_TIME, COLUMN_FRAME},
};

static const char *skip_punctuation(const char *text)
{
    while (*text && !isalnum((unsigned char)*text))
        text++;
    return text;
}

/* Column names are compared by their letters and digits only, ignoring case. */
static bool is_named(const char *cell, const char *name)
{
    for (;; cell++, name++) {
        cell = skip_punctuation(cell);
        name = skip_punctuation(name);
        if (!*cell || tolower((unsigned char)*cell) != tolower((unsigned char)*name))
            return !*cell && !*name;
    }
}

static enum column column_named(const char *cell)
{
    for (enum column column = 0; column < COLUMNS; column++)
        for (size_t i = 0; i < COUNT_OF(*column_names) && column_names[column][i]; i++)
            if (is_named(cell, column_names[column][i]))
                return column;
    return COLUMNS;
}

static bool read_header(struct csv *csv, char delimiter)
{
    struct csv_header header = {.delimiter = delimiter};
    if (!cells_split(&csv->cells, csv->row.data, delimiter))
        return false;
    for (enum column column = 0; column < COLUMNS; column++)
        header.position[column] = CSV_ABSENT;
    header.width = csv->cells.count;
    for (size_t i = header.width; i-- > 0;) {
        enum column column = column_named(csv->cells.at[i]);
        if (column < COLUMNS)
            header.position[column] = i;
    }
    for (size_t i = 0; i < COUNT_OF(signatures) && !header.format; i++) {
        header.interval = signatures[i].interval;
        if (header.position[header.interval] != CSV_ABSENT &&
            header.position[signatures[i].companion] != CSV_ABSENT)
            header.format = signatures[i].format;
    }
    if (!header.format)
        return false;
    csv->header = header;
    csv->fewest_cells = header.width;
    csv->least_precision = SIZE_MAX;
    return true;
}

static void start_row(struct csv *csv)
{
    buffer_truncate(&csv->row, 0);
    buffer_add_text(&csv->row, csv->parser->lines.line.data);
    csv->line = csv->parser->lines.number;
}

/* With a single column, any comma is a decimal one. */
static bool read_header_with_any_delimiter(struct csv *csv)
{
    if (!strpbrk(csv->row.data, DELIMITERS))
        return read_header(csv, '\t');
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++)
        if (strchr(csv->row.data, *delimiter) && read_header(csv, *delimiter))
            return true;
    return false;
}

static bool is_row_of_a_frame(struct csv *csv, const struct buffer *line)
{
    struct cell_number interval;
    return cells_split(&csv->cells, buffer_text(line), csv->header.delimiter) &&
           csv->cells.count == csv->header.width &&
           cell_number(csv_text(csv, csv->header.interval), &interval) && !isnan(interval.value);
}

static bool find_header(struct csv *csv)
{
    struct parser *parser = csv->parser;
    struct buffer above[2] = {0}; /* the last two lines that were not blank */
    bool found = false;
    for (unsigned kept = 0; !parser->lines.continues;) {
        start_row(csv);
        if ((found = read_header_with_any_delimiter(csv)))
            break;
        if (*skip_blanks(csv->row.data)) {
            struct buffer *line = &above[kept++ % COUNT_OF(above)];
            buffer_truncate(line, 0);
            buffer_add_text(line, csv->row.data);
        }
        if (parser->lines.number > MAX_LINES_ABOVE_HEADER || !parser_next_line(parser))
            break;
    }
    if (!found)
        parser_fail(
            parser, 0,
            "this is no capture from PresentMon, OCAT, FrameView, CapFrameX, MangoHud, FRAPS, "
            "Mesa's overlay or Unreal: found no header with MsBetweenPresents, CPUBusy and "
            "CPUWait, Frame and Time (ms), frame_timing(us), or FrameTime beside ProcessID or "
            "fps or EVENTS");
    else if (is_row_of_a_frame(csv, &above[0]) && is_row_of_a_frame(csv, &above[1]))
        found = parser_fail(parser, csv->line,
                            "frames stand above this header; copy it to the top of the file");
    buffer_free(&above[0]);
    buffer_free(&above[1]);
    return found;
}

/* A quoted cell may span lines. False if the file ends first. */
static bool split_row(struct csv *csv)
{
    struct parser *parser = csv->parser;
    start_row(csv);
    while (!cells_split(&csv->cells, csv->row.data, csv->header.delimiter)) {
        do {
            bool more = parser_next_line(parser);
            if (!more && parser->lines.number == csv->line + 1) {
                parser->capture->cut_short = true;
                return false;
            }
            if (!more || csv->row.size > MAX_QUOTED_BYTES)
                return parser_fail(parser, csv->line, "a quote opens here and is not closed");
            buffer_printf(&csv->row, " %s", parser->lines.line.data);
        } while (!strchr(parser->lines.line.data, '"'));
    }
    return true;
}

const char *csv_text(const struct csv *csv, enum column column)
{
    return cells_get(&csv->cells, csv->header.position[column]);
}

/* Returns the first cell that is not empty, or "" for a blank row. */
static const char *first_text(const struct cells *cells)
{
    size_t i = 0;
    while (i < cells->count && !*cells->at[i])
        i++;
    return cells_get(cells, i);
}

/* Comments, and the sums that people add below a table. */
static bool is_remark(const char *first)
{
    static const char *const labels[] = {"total", "sum", "average", "mean", "median", "min", "max"};
    if ((*first == '#' && !cell_is_error(first)) || strncmp(first, "//", 2) == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (is_named(first, labels[i]))
            return true;
    return false;
}

/* Returns 0 if the last cell has no value, and otherwise 1, plus its decimals if it is a time. */
static size_t last_cell_precision(const struct csv *csv)
{
    size_t last = csv->cells.count - 1;
    const char *text = csv->cells.at[last];
    for (enum column column = 0; *text && column < TIME_COLUMNS; column++) {
        struct cell_number number;
        if (csv->header.position[column] != last)
            continue;
        if (!cell_number(text, &number))
            return 0;
        return isnan(number.value) ? SIZE_MAX : 1 + number.decimals;
    }
    return *text != '\0';
}

/*
 * A crash can cut a row anywhere, and 16.667 cut to 1 is still a number. A row without a line
 * ending is truncated if it is shorter than every row above it. A short row with a line ending
 * counts as truncated only if its last cell is the interval.
 */
static bool is_truncated(struct csv *csv)
{
    size_t count = csv->cells.count, precision = last_cell_precision(csv);
    size_t up_to_interval = csv->header.position[csv->header.interval] + 1;
    bool is_first = csv->least_precision == SIZE_MAX;
    if (!csv->parser->lines.ended)
        return count < csv->fewest_cells || (!is_first && precision < csv->least_precision);
    if (!is_first && count == up_to_interval && count < csv->fewest_cells)
        return true;
    if (count >= up_to_interval) {
        csv->fewest_cells =
            csv->header.format->rows_grow ? count : (size_t)min_u64(csv->fewest_cells, count);
        csv->least_precision = (size_t)min_u64(csv->least_precision, precision);
    }
    return false;
}

/* Captures get joined with cat, and Unreal repeats its header at the end. */
static bool may_be_header(const struct csv *csv)
{
    if (is_named(csv_text(csv, csv->header.interval), column_names[csv->header.interval][0]))
        return true;
    for (size_t i = 0; i < csv->cells.count; i++)
        if (isdigit((unsigned char)*csv->cells.at[i]))
            return false;
    return true;
}

/* Repairs a row in which commas that are not delimiters have shifted the later columns. */
static bool realign(struct csv *csv)
{
    struct cells *cells = &csv->cells;
    size_t process = csv->header.position[COLUMN_PROCESS], pid = csv->header.position[COLUMN_PID];
    if (csv->header.delimiter != ',')
        return true;
    /* PresentMon does not quote a name that has a comma. */
    while (cells->count > csv->header.width && pid != CSV_ABSENT && pid && pid - 1 == process &&
           cells->at[pid][strspn(cells->at[pid], "0123456789")]) {
        char *end = strchr(cells->at[process], '\0');
        *end = ',';
        memmove(end + 1, cells->at[pid], strlen(cells->at[pid]) + 1);
        memmove(cells->at + pid, cells->at + pid + 1, (--cells->count - pid) * sizeof *cells->at);
    }
    if (!*cells_get(cells, csv->header.width))
        return true;
    for (size_t i = 0; i < cells->count; i++) {
        struct cell_number number;
        if (cell_number(cells->at[i], &number) && number.mark)
            return true;
    }
    return parser_fail(csv->parser, csv->line,
                       "%zu cells stand under %zu names: if commas serve as decimal marks too, "
                       "save it with decimal points or with semicolons",
                       cells->count, csv->header.width);
}

double csv_number(struct csv *csv, enum column column)
{
    struct cell_number number;
    const char *text = csv_text(csv, column), *name = column_names[column][0];
    if (!cell_number(text, &number)) {
        parser_fail(csv->parser, csv->line, "%s is \"%.40s\", which is not a number", name, text);
    } else if (column < TIME_COLUMNS && number.mark) {
        /* Among decimal points, 1,326 may be over a thousand. */
        if (csv->decimal_mark && csv->decimal_mark != number.mark && number.decimals == 3)
            parser_fail(csv->parser, csv->line,
                        "%s is \"%.40s\", but the decimal mark above is \"%c\"; use one throughout",
                        name, text, csv->decimal_mark);
        if (!csv->decimal_mark)
            csv->decimal_mark = number.mark;
    }
    return number.value;
}

static bool take_row(struct csv *csv, void *state)
{
    struct parser *parser = csv->parser;
    const struct csv_format *format = csv->header.format;
    const char *first = first_text(&csv->cells);
    if (!*first)
        return true;
    if (is_remark(first))
        return parser_leave_out(parser, csv->line, OMISSION_REMARK);
    if (may_be_header(csv) && read_header(csv, csv->header.delimiter))
        return csv->header.format == format ||
               parser_fail(parser, csv->line, "a capture in another format starts here");
    if (format->prepare && !format->prepare(csv, state))
        return !parser_failed(parser);
    if (is_truncated(csv)) {
        parser->capture->cut_short = !parser->lines.ended;
        return !parser->lines.ended || parser_leave_out(parser, csv->line, OMISSION_NO_TIME);
    }
    return realign(csv) && format->take(csv, state) && !parser_failed(parser);
}

bool csv_parse(struct parser *parser)
{
    struct csv csv = {.parser = parser};
    parser->lines.in_pieces = false;
    if (find_header(&csv)) {
        const struct csv_format *format = csv.header.format;
        void *state = format->state_size ? xcalloc(1, format->state_size) : NULL;
        parser->capture->format = format->name;
        while (parser_next_line(parser) && split_row(&csv) && take_row(&csv, state))
            continue;
        if (format->finish)
            format->finish(&csv, state);
        free(state);
    }
    cells_free(&csv.cells);
    buffer_free(&csv.row);
    return !parser_failed(parser);
}
