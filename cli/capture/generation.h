/*
 * Frame generation in PresentMon's rows. A generated frame is either a present of its own, as with
 * XeSS, or a second image of the game's present, as with AFMF. The first kind takes a part of the
 * interval between two rendered frames. The second kind has an interval of 0 until PresentMon
 * 2.3.0, and from 2.3.1 repeats that of its present.
 */
#ifndef CLI_CAPTURE_GENERATION_H
#define CLI_CAPTURE_GENERATION_H

#include "cli/capture/row.h"

/* One stream's state. All zero to start. */
struct generation {
    /* The intervals of the generated rows since the last rendered one. */
    double earlier_ms;
    double latest_ms; /* kept apart, because the next rendered row may share its present */

    /* The previous row. */
    bool generated;
    double interval_ms, until_displayed_ms;
    char presented_at[40];
};

/*
 * Takes each row of a stream in turn. A rendered row gets the whole interval since the previous
 * rendered row, and a generated row loses its interval and its CPU and GPU times.
 */
void generation_resolve(struct generation *state, struct parsed_row *row);

#endif
