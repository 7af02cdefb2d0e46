/* The statistics of a whole stream, defined as in a report. Exact, and in bounded memory. */
#ifndef CLI_CAPTURE_SUMMARY_H
#define CLI_CAPTURE_SUMMARY_H

#include "cli/capture/capture.h"

struct capture_summary {
    double played_s;
    double fps;
    double fps_1_percent_low;
    uint64_t percentile_50_ns, percentile_95_ns, percentile_99_ns, max_ns;
    uint64_t hiccups;
};

/* Returns 0 or -errno. */
int capture_summarize(const struct capture *capture, const struct capture_stream *stream,
                      double threshold_ns, struct capture_summary *out);

#endif
