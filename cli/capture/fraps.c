/* FRAPS's frametimes.csv: each frame's number, and its time since the first frame. */
#include "cli/capture/csv.h"

struct fraps {
    bool started;
    double frame, time_ms; /* of the previous row */
};

static bool take(struct csv *csv, void *state)
{
    struct fraps *fraps = state, previous = *fraps;
    double frame = csv_number(csv, COLUMN_FRAME), time_ms = csv_number(csv, COLUMN_TIME);
    *fraps = (struct fraps){true, frame, time_ms};

    /* The first row of a run only starts the clock. */
    if (time_ms >= 0 && (!previous.started || (frame <= 1 && time_ms == 0)))
        return true;
    if (time_ms < previous.time_ms && time_ms >= 0)
        return parser_fail(csv->parser, csv->line,
                           "Time (ms) falls from %.15g to %.15g, but in FRAPS's format it is the "
                           "time since the first frame; keep the rows in their order",
                           previous.time_ms, time_ms);
    /* Across a missing row, the difference would be the time of several frames. */
    bool follows = frame == previous.frame + 1 && previous.time_ms >= 0;
    return parser_add(csv->parser,
                      row_with_interval(csv->line, follows ? time_ms - previous.time_ms : NAN));
}

const struct csv_format csv_fraps = {
    .name = "FRAPS frame times",
    .state_size = sizeof(struct fraps),
    .take = take,
};
