/* A frame as a format's parser found it. */
#ifndef CLI_CAPTURE_ROW_H
#define CLI_CAPTURE_ROW_H

#include <math.h>

#include "cli/capture/capture.h"

/* Unknown times are NaN, and unknown text is "". */
struct parsed_row {
    uint64_t line;
    const char *process, *pid, *swap_chain;
    double interval_ms, cpu_ms, gpu_ms, displayed_ms;
    enum row_fate fate;

    bool generated; /* by frame generation, not by the game */
    const char *presented_at;
    double until_displayed_ms;
};

/* A row of which only the interval is known. */
static inline struct parsed_row row_with_interval(uint64_t line, double interval_ms)
{
    return (struct parsed_row){
        .line = line,
        .process = "",
        .pid = "",
        .swap_chain = "",
        .interval_ms = interval_ms,
        .cpu_ms = NAN,
        .gpu_ms = NAN,
        .displayed_ms = NAN,
        .presented_at = "",
        .until_displayed_ms = NAN,
    };
}

#endif
