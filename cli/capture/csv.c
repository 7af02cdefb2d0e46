/* The CSV of PresentMon, OCAT, FrameView, CapFrameX and MangoHud. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/capture/cells.h"
#include "cli/capture/mangohud.h"

#define DELIMITERS ",;\t|"
#define MAX_LINES_ABOVE_HEADER 1000
#define ABSENT SIZE_MAX

enum column {
    BETWEEN_PRESENTS,
    FRAME_TIME,
    CPU_BUSY,
    CPU_WAIT,
    GPU_BUSY,
    FPS,
    ELAPSED,
    PROCESS,
    PID,
    SWAP_CHAIN,
    COLUMNS,
};

static const char *const column_names[COLUMNS][4] = {
    [BETWEEN_PRESENTS] = {"MsBetweenPresents"},
    [FRAME_TIME] = {"FrameTime"},
    [CPU_BUSY] = {"CPUBusy", "MsCPUBusy", "CpuActive"},
    [CPU_WAIT] = {"CPUWait", "MsCPUWait"},
    [GPU_BUSY] = {"GPUBusy", "MsGPUBusy", "msGPUActive", "GpuActive"},
    [FPS] = {"fps"},
    [ELAPSED] = {"elapsed"},
    [PROCESS] = {"Application"},
    [PID] = {"ProcessID"},
    [SWAP_CHAIN] = {"SwapChainAddress"},
};

/* The file's format is the first one whose two columns are both in the header. */
static const struct format {
    const char *name;
    enum column interval;
    enum column companion;
} formats[] = {
    {"PresentMon CSV", BETWEEN_PRESENTS, BETWEEN_PRESENTS},
    {"PresentMon CSV", FRAME_TIME, CPU_BUSY},
    {"PresentMon CSV", FRAME_TIME, PID},
    {"MangoHud log", FRAME_TIME, FPS},
    {"PresentMon CSV", CPU_WAIT, CPU_BUSY}, /* 2.0, where the interval is their sum */
};

struct header {
    const struct format *format;
    size_t position[COLUMNS];
    size_t width;
    char delimiter;
};

struct csv {
    struct parser *parser;
    struct header header;
    struct buffer row;
    uint64_t line; /* on which the row starts */
    struct cells cells;
    struct mangohud mangohud;
    char decimal_mark;

    /* The least that any row so far has had. is_truncated() compares a row with these. */
    size_t fewest_cells;
    size_t least_precision;
};

/* Column names are compared by their letters and digits only, ignoring case. */
static bool is_named(const char *cell, const char *name)
{
    for (; *cell; cell++)
        if (isalnum((unsigned char)*cell) && tolower((unsigned char)*cell) != tolower(*name++))
            return false;
    return !*name;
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
    struct header header = {.delimiter = delimiter};
    if (!cells_split(&csv->cells, csv->row.data, delimiter))
        return false;
    for (enum column column = 0; column < COLUMNS; column++)
        header.position[column] = ABSENT;
    header.width = csv->cells.count;
    for (size_t i = header.width; i-- > 0;) {
        enum column column = column_named(csv->cells.at[i]);
        if (column < COLUMNS)
            header.position[column] = i;
    }
    for (size_t i = 0; i < COUNT_OF(formats) && !header.format; i++)
        if (header.position[formats[i].interval] != ABSENT &&
            header.position[formats[i].companion] != ABSENT)
            header.format = &formats[i];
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

static bool find_header(struct csv *csv)
{
    struct parser *parser = csv->parser;
    do {
        if (parser->lines.line.size > CAPTURE_MAX_ROW_BYTES)
            break;
        start_row(csv);
        /* With a single column, any comma is a decimal one. */
        if (!strpbrk(csv->row.data, DELIMITERS) && read_header(csv, '\t'))
            return true;
        for (const char *delimiter = DELIMITERS; *delimiter; delimiter++)
            if (strchr(csv->row.data, *delimiter) && read_header(csv, *delimiter))
                return true;
    } while (parser->lines.number <= MAX_LINES_ABOVE_HEADER && parser_next_line(parser));
    parser_fail(parser, 0,
                "this is no capture from PresentMon, OCAT, FrameView, CapFrameX or "
                "MangoHud: found no header with MsBetweenPresents, CPUBusy and CPUWait, or "
                "FrameTime beside ProcessID or fps");
    return false;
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
            if (!more || csv->row.size > CAPTURE_MAX_ROW_BYTES)
                return parser_fail(parser, csv->line, "a quote opens here and is not closed");
            buffer_printf(&csv->row, " %s", parser->lines.line.data);
        } while (!strchr(parser->lines.line.data, '"'));
    }
    return true;
}

static const char *cell(const struct csv *csv, enum column column)
{
    return cells_get(&csv->cells, csv->header.position[column]);
}

/* Blank rows, comments, and the sums that people add below a table. */
static bool is_filler(const struct csv *csv)
{
    static const char *const labels[] = {"total", "sum", "average", "mean", "min", "max"};
    size_t i = 0;
    while (i < csv->cells.count && !*csv->cells.at[i])
        i++;
    const char *first = cells_get(&csv->cells, i);
    if (!*first || (*first == '#' && strcmp(first, "#N/A") != 0) || strncmp(first, "//", 2) == 0)
        return true;
    for (i = 0; i < COUNT_OF(labels); i++)
        if (strcasecmp(first, labels[i]) == 0)
            return true;
    return false;
}

/* Returns 0 if the last cell has no value, and otherwise 1, plus its decimals if it is a time. */
static size_t last_cell_precision(const struct csv *csv)
{
    size_t last = csv->cells.count - 1;
    const char *text = csv->cells.at[last];
    for (enum column column = 0; *text && column <= GPU_BUSY; column++) {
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
    size_t up_to_interval = csv->header.position[csv->header.format->interval] + 1;
    bool is_first = csv->least_precision == SIZE_MAX;
    if (!csv->parser->lines.ended)
        return count < csv->fewest_cells || (!is_first && precision < csv->least_precision);
    if (!is_first && count == up_to_interval && count < csv->fewest_cells)
        return true;
    if (count >= up_to_interval) {
        csv->fewest_cells = (size_t)min_u64(csv->fewest_cells, count);
        csv->least_precision = (size_t)min_u64(csv->least_precision, precision);
    }
    return false;
}

static bool has_number(const struct cells *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (isdigit((unsigned char)*cells->at[i]))
            return true;
    return false;
}

/* Repairs a row in which commas that are not delimiters have shifted the later columns. */
static bool realign(struct csv *csv)
{
    struct cells *cells = &csv->cells;
    size_t process = csv->header.position[PROCESS], pid = csv->header.position[PID];
    if (csv->header.delimiter != ',')
        return true;
    /* PresentMon does not quote a name that has a comma. */
    while (cells->count > csv->header.width && pid != ABSENT && pid && pid - 1 == process &&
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

static double number_in(struct csv *csv, enum column column)
{
    struct cell_number number;
    const char *text = cell(csv, column), *name = column_names[column][0];
    if (!cell_number(text, &number)) {
        parser_fail(csv->parser, csv->line, "%s is \"%.40s\", which is not a number", name, text);
    } else if (column <= GPU_BUSY && number.mark) {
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

static bool is_mangohud(const struct csv *csv)
{
    return csv->header.format->companion == FPS;
}

static bool take_row(struct csv *csv)
{
    struct parser *parser = csv->parser;
    const struct format *format = csv->header.format;
    if (is_filler(csv))
        return true;
    /* Captures get joined with cat. */
    if (!has_number(&csv->cells) && read_header(csv, csv->header.delimiter))
        return strcmp(csv->header.format->name, format->name) == 0 ||
               parser_fail(parser, csv->line, "a capture in another format starts here");
    if (is_truncated(csv)) {
        parser->capture->cut_short = !parser->lines.ended;
        parser->capture->rows_skipped += parser->lines.ended;
        return true;
    }
    if (!realign(csv))
        return false;

    struct parsed_row row = {cell(csv, PROCESS), cell(csv, PID), cell(csv, SWAP_CHAIN), 0, 0, 0};
    row.interval = number_in(csv, format->interval);
    row.cpu = number_in(csv, CPU_BUSY);
    row.gpu = number_in(csv, GPU_BUSY);
    if (format->interval == CPU_WAIT)
        row.interval += row.cpu;
    if (is_mangohud(csv))
        mangohud_observe(&csv->mangohud, number_in(csv, FPS), row.interval,
                         number_in(csv, ELAPSED));
    return !parser_failed(parser) && parser_add(parser, &row);
}

bool csv_parse(struct parser *parser)
{
    struct csv csv = {.parser = parser};
    parser->lines.max_bytes = CAPTURE_MAX_ROW_BYTES;
    if (find_header(&csv)) {
        parser->capture->format = csv.header.format->name;
        while (parser_next_line(parser) && split_row(&csv) && take_row(&csv))
            continue;
        if (!parser_failed(parser) && is_mangohud(&csv))
            mangohud_conclude(&csv.mangohud, parser);
    }
    cells_free(&csv.cells);
    buffer_free(&csv.row);
    return !parser_failed(parser);
}
