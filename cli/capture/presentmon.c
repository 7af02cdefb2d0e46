/* PresentMon's CSV, which OCAT, FrameView and CapFrameX also write. */
#include <string.h>

#include "cli/capture/csv.h"

static enum row_fate fate_of(const char *dropped)
{
    struct cell_number number;
    double value = cell_number(dropped, &number) ? number.value : NAN;
    if (value == 1 || strcasecmp(dropped, "true") == 0)
        return FATE_DROPPED;
    return value == 0 || strcasecmp(dropped, "false") == 0 ? FATE_SHOWN : FATE_UNSTATED;
}

/* Any other name is that of a frame generator, and new ones keep coming. */
static bool is_generated(const char *frame_type)
{
    struct cell_number missing;
    return strcasecmp(frame_type, "Application") != 0 && strcasecmp(frame_type, "NotSet") != 0 &&
           !cell_number(frame_type, &missing);
}

static bool take(struct csv *csv, void *state)
{
    (void)state;
    struct parsed_row row = row_with_interval(csv->line, csv_number(csv, csv->header.interval));
    row.process = csv_text(csv, COLUMN_PROCESS);
    row.pid = csv_text(csv, COLUMN_PID);
    row.swap_chain = csv_text(csv, COLUMN_SWAP_CHAIN);
    row.cpu_ms = csv_number(csv, COLUMN_CPU_BUSY);
    row.gpu_ms = csv_number(csv, COLUMN_GPU_BUSY);
    row.displayed_ms = csv_number(csv, COLUMN_DISPLAYED);
    row.fate = fate_of(csv_text(csv, COLUMN_DROPPED));
    if (csv->header.position[COLUMN_FRAME_TYPE] != CSV_ABSENT) {
        row.generated = is_generated(csv_text(csv, COLUMN_FRAME_TYPE));
        row.presented_at = csv_text(csv, COLUMN_PRESENTED_AT);
        row.until_displayed_ms = csv_number(csv, COLUMN_UNTIL_DISPLAYED);
    }
    /* PresentMon 2.0 has no column for the interval. */
    if (csv->header.interval == COLUMN_CPU_WAIT)
        row.interval_ms += row.cpu_ms;
    /* A frame that was shown but took no time to render is generated, whatever FrameType says. */
    row.generated |= row.interval_ms == 0 && row.cpu_ms == 0 && row.displayed_ms > 0;
    return parser_add(csv->parser, row);
}

const struct csv_format csv_presentmon = {.name = "PresentMon CSV", .take = take};
