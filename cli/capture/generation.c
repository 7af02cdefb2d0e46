#include "cli/capture/generation.h"

#include <string.h>

static bool shares_previous_present(const struct generation *state, const struct parsed_row *row)
{
    /* Compare the intervals too: the timestamp may be absent, or rounded by a spreadsheet. */
    return (row->generated || state->generated) && row->interval_ms == state->interval_ms &&
           strcmp(row->presented_at, state->presented_at) == 0;
}

void generation_resolve(struct generation *state, struct parsed_row *row)
{
    bool shares = shares_previous_present(state, row);
    /* PresentMon 2.3.1 to 2.4 measures each image of a present from the previous present's last. */
    double after_sibling_ms = row->until_displayed_ms - state->until_displayed_ms;
    if (shares && *row->presented_at && after_sibling_ms > 0 &&
        row->displayed_ms > after_sibling_ms)
        row->displayed_ms = after_sibling_ms;

    state->generated = row->generated;
    state->interval_ms = row->interval_ms;
    state->until_displayed_ms = row->until_displayed_ms;
    *stpncpy(state->presented_at, row->presented_at, sizeof state->presented_at - 1) = '\0';

    if (!row->generated) {
        row->interval_ms += state->earlier_ms + (shares ? 0 : state->latest_ms);
        state->earlier_ms = state->latest_ms = 0;
        return;
    }
    if (!shares && row->interval_ms > 0) {
        state->earlier_ms += state->latest_ms;
        state->latest_ms = row->interval_ms;
    }
    row->interval_ms = row->cpu_ms = row->gpu_ms = NAN;
}
