/*
 * The `output_file` of Mesa's Vulkan overlay. A row sums the frames of one `fps_sampling_period`,
 * so it is a frame only if that period is 0. `gpu_timing` is not read: the overlay adds a query's
 * result to whichever row is open when the result arrives.
 */
#include <string.h>

#include "cli/capture/csv.h"

#define ADVICE "record it again with fps_sampling_period=0"

/* fps has two decimals, and frame_timing none. */
#define FPS_ROUNDING 0.005
#define COUNT_TOLERANCE 0.1

struct mesa {
    bool started;
};

/* With device=0, each row starts with a delimiter and the header does not. */
static bool prepare(struct csv *csv, void *state)
{
    (void)state;
    struct cells *cells = &csv->cells;
    if (cells->count > csv->header.width && !*cells->at[0] && *cells->at[csv->header.width])
        memmove(cells->at, cells->at + 1, --cells->count * sizeof *cells->at);
    return true;
}

static bool take(struct csv *csv, void *state)
{
    struct mesa *mesa = state;
    struct parser *parser = csv->parser;
    if (csv->header.position[COLUMN_FPS] == CSV_ABSENT &&
        csv->header.position[COLUMN_FRAME] == CSV_ABSENT)
        return parser_fail(parser, 0,
                           "this log of Mesa's overlay has neither fps nor frame, which tell "
                           "whether a row is one frame; " ADVICE ",fps=1");
    double seconds = csv_number(csv, COLUMN_FRAME_TIMING) / 1e6;
    double presents = csv_number(csv, COLUMN_FRAME);
    double frames = csv_number(csv, COLUMN_FPS) * seconds;
    bool has_fps = !isnan(frames), is_first = !mesa->started;
    mesa->started = true;

    /* The first row of a swap chain also counts the present that starts the clock. */
    if (!has_fps || presents > 2)
        frames = is_first && presents == 2 ? 1 : presents;
    double tolerance = COUNT_TOLERANCE + (has_fps ? FPS_ROUNDING * seconds : 0);
    if (frames > 2 - COUNT_TOLERANCE && frames > 1 + tolerance && presents != 1)
        return parser_fail(parser, csv->line,
                           "this row of Mesa's overlay sums %.0f frames, so the log cannot give "
                           "hiccup counts; " ADVICE,
                           frames);

    /* A whole number that is cut short looks whole, and only fps can tell. */
    bool is_one_frame = fabs(frames - 1) <= tolerance;
    bool may_be_cut =
        !parser->lines.ended && csv->header.position[COLUMN_FRAME_TIMING] == csv->cells.count - 1;
    if (may_be_cut && !(has_fps && is_one_frame)) {
        parser->capture->cut_short = true;
        return true;
    }
    if (seconds >= 0 && !isnan(frames) && !is_one_frame)
        return parser_leave_out(parser, csv->line, OMISSION_CONTRADICTED);
    return parser_add(parser, row_with_interval(csv->line, is_one_frame ? seconds * 1e3 : NAN));
}

const struct csv_format csv_mesa = {
    .name = "Mesa overlay log",
    .state_size = sizeof(struct mesa),
    .prepare = prepare,
    .take = take,
};
