/* Formats a report as text. It avoids printf's %f, which would follow the game's locale. */
#include <stdio.h>
#include <stdlib.h>

#include "client/dt/dt.h"

#define NUMBER_SIZE 32
#define CELL_SIZE (PROTO_DT_NAME_SIZE + 8)
#define MAX_SHOWN 1e15
#define MAX_DECIMALS 6
/* A shorter time has no meaningful inverse, and is no base for a percentage. */
#define MIN_DIVISOR 1e-9

enum column {
    COLUMN_NAME,
    COLUMN_MEDIAN,
    COLUMN_MEAN,
    COLUMN_WORST,
    COLUMN_STD_DEV,
    COLUMN_SAVING,
    COLUMNS,
};

struct line {
    char cells[COLUMNS][CELL_SIZE];
};

static unsigned long long rounded_size(double value)
{
    double size = value < 0 ? -value : value;
    return (unsigned long long)((size < MAX_SHOWN ? size : MAX_SHOWN) + 0.5);
}

/* Prints three significant digits, or the whole integer part if that is longer. */
static const char *format_number(char out[NUMBER_SIZE], double value)
{
    int decimals = MAX_DECIMALS;
    unsigned long long scale = 1000000, digits = rounded_size(value * (double)scale);
    if (!digits)
        return "0.00";
    for (; digits >= 1000 && decimals; decimals--) {
        scale /= 10;
        digits = rounded_size(value * (double)scale);
    }
    /* A precision of 0 prints nothing for the value 0. */
    snprintf(out, NUMBER_SIZE, "%s%llu%s%.*u", value < 0 ? "-" : "", digits / scale,
             decimals ? "." : "", decimals, (unsigned)(digits % scale));
    return out;
}

/* `baseline_ms` is 0 on the baseline's own line. */
static void format_time(char *cell, double ms, double baseline_ms, bool in_fps)
{
    if (in_fps && ms < MIN_DIVISOR) {
        snprintf(cell, CELL_SIZE, "-");
        return;
    }
    char buffer[NUMBER_SIZE];
    const char *number = format_number(buffer, in_fps ? 1000 / ms : ms);
    if (baseline_ms < MIN_DIVISOR) {
        snprintf(cell, CELL_SIZE, "%s", number);
        return;
    }
    double change = 100 * (in_fps ? baseline_ms / ms : ms / baseline_ms) - 100;
    unsigned long long percent = rounded_size(change);
    snprintf(cell, CELL_SIZE, "%s (%c%llu%%)", number, percent && change < 0 ? '-' : '+', percent);
}

static void format_saving(char *cell, const hiccup_dt_result_double *result)
{
    char saving[NUMBER_SIZE], low[NUMBER_SIZE], high[NUMBER_SIZE];
    snprintf(cell, CELL_SIZE, "%s (%s to %s)",
             result->significant ? format_number(saving, result->saving) : "no detectable effect",
             format_number(low, result->saving_low), format_number(high, result->saving_high));
}

/* Replaces control characters (C0 and C1), which could break the line or control a terminal. */
static void format_name(char *cell, const char *name)
{
    snprintf(cell, CELL_SIZE, "w/o %s:", name);
    for (unsigned char *byte = (unsigned char *)cell; *byte; byte++) {
        if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0)
            byte[0] = byte[1] = '?';
        else if (*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
}

static void format_heading(struct line *line, const struct proto_dt_settings *settings)
{
    const char *unit = settings->in_fps ? "fps" : "ms";
    snprintf(line->cells[COLUMN_MEDIAN], CELL_SIZE, "median[%s]", unit);
    snprintf(line->cells[COLUMN_MEAN], CELL_SIZE, "mean[%s]", unit);
    snprintf(line->cells[COLUMN_WORST], CELL_SIZE, "worst[%s]", unit);
    snprintf(line->cells[COLUMN_STD_DEV], CELL_SIZE, "std dev[%%]");
    if (settings->rounds > 1)
        snprintf(line->cells[COLUMN_SAVING], CELL_SIZE, "saving[ms] (95%% confidence)");
}

static void format_result(struct line *line, const struct dt_report *report, size_t config)
{
    const hiccup_dt_result_double *result = &report->results[config];
    hiccup_dt_result_double baseline = {0};
    if (config == DT_BASELINE) {
        snprintf(line->cells[COLUMN_NAME], CELL_SIZE, "%s:", result->name);
    } else {
        format_name(line->cells[COLUMN_NAME], result->name);
        baseline = report->results[DT_BASELINE];
    }
    bool in_fps = report->settings.in_fps;
    format_time(line->cells[COLUMN_MEDIAN], result->median, baseline.median, in_fps);
    format_time(line->cells[COLUMN_MEAN], result->mean, baseline.mean, in_fps);
    format_time(line->cells[COLUMN_WORST], result->worst, baseline.worst, in_fps);

    char number[NUMBER_SIZE];
    bool has_spread = result->sample_count > 1 && result->mean >= MIN_DIVISOR;
    snprintf(line->cells[COLUMN_STD_DEV], CELL_SIZE, "%s",
             has_spread ? format_number(number, 100 * result->std_dev / result->mean) : "-");
    if (result->has_interval)
        format_saving(line->cells[COLUMN_SAVING], result);
}

/* In characters of UTF-8. */
static int cell_width(const char *cell)
{
    int width = 0;
    for (; *cell; cell++)
        width += (*cell & 0xc0) != 0x80;
    return width;
}

static void print_lines(FILE *out, const struct line *lines, size_t count)
{
    int widths[COLUMNS] = {0};
    for (size_t i = 0; i < count; i++)
        for (int column = 0; column < COLUMNS; column++)
            if (widths[column] < cell_width(lines[i].cells[column]))
                widths[column] = cell_width(lines[i].cells[column]);

    for (size_t i = 0; i < count; i++) {
        int padding = 0;
        for (int column = 0; column < COLUMNS; column++) {
            const char *cell = lines[i].cells[column];
            if (*cell) {
                fprintf(out, "%*s%s", padding, "", cell);
                padding = 0;
            }
            padding += widths[column] - cell_width(cell) + 1;
        }
        fputc('\n', out);
    }
}

static void print_notes(FILE *out, const struct dt_report *report)
{
    if (report->count == 1)
        fputs("No zone was seen: put work inside if (hiccup_dt_zone(\"name\")).\n", out);
    if (report->vsync_hz)
        fprintf(out, "Warning: vsync or a frame cap seems to hold %u Hz, which hides savings.\n",
                report->vsync_hz);
    if (report->zones_missed)
        fprintf(out, "Zones first seen too late for this run: %u. The next run has them.\n",
                report->zones_missed);
    if (report->zones_overflowed)
        fprintf(out, "Only the first %u zones were measured.\n", PROTO_DT_MAX_ZONES);
    if (report->frames_ignored)
        fprintf(out, "Frame times ignored as negative, over an hour or no number: %llu.\n",
                (unsigned long long)report->frames_ignored);
}

char *dt_table(const struct dt_report *report)
{
    char *text = NULL;
    size_t size;
    struct line *lines = calloc(1 + report->count, sizeof *lines);
    FILE *out = lines ? open_memstream(&text, &size) : NULL;
    if (out) {
        format_heading(&lines[0], &report->settings);
        for (size_t config = 0; config < report->count; config++)
            format_result(&lines[1 + config], report, config);
        print_lines(out, lines, 1 + report->count);
        print_notes(out, report);
        bool failed = ferror(out);
        if (fclose(out) != 0 || failed) {
            free(text);
            text = NULL;
        }
    }
    free(lines);
    return text;
}
