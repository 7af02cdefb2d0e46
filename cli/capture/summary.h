/* The statistics of a view's frames, defined as in a report. Exact, and in bounded memory. */
#ifndef CLI_CAPTURE_SUMMARY_H
#define CLI_CAPTURE_SUMMARY_H

#include "cli/capture/view.h"

struct capture_summary {
    struct view_counts counts;
    double played_s;
    double fps;
    double fps_1_percent_low;
    uint64_t percentile_50_ns, percentile_95_ns, percentile_99_ns, max_ns;
    uint64_t hiccups;
};

/* Returns 0 or -errno. Without frames, every figure is 0. */
int capture_summarize(const struct capture_view *view, double threshold_ns,
                      struct capture_summary *out);

#endif
