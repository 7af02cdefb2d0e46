#include "daemon/report/pace.h"

/* A processor that is busy for this much of the mean interval holds the frame rate back. */
#define BUSY_SHARE 0.85

static double mean_ns(const struct window *window, enum family family)
{
    const struct proto_family *summary = &window->series[family].summary;
    return summary->frames ? (double)summary->sum_ns / summary->frames : 0;
}

static const char *bottleneck(const struct window *window)
{
    double busy_ns = BUSY_SHARE * mean_ns(window, FAMILY_PRESENT);
    bool cpu = window->cpu_measured && mean_ns(window, FAMILY_CPU) >= busy_ns;
    bool gpu = mean_ns(window, FAMILY_GPU) >= busy_ns;
    if (cpu)
        return gpu ? "balanced" : "cpu";
    if (gpu)
        return "gpu";
    return window->cpu_measured && window->series[FAMILY_GPU].summary.frames ? "present" : NULL;
}

void pace_describe_hiccups(const struct window *window, cJSON *properties)
{
    const struct series *intervals = &window->series[FAMILY_PRESENT];
    uint64_t hiccups_ns = 0, played_ns = window_played_ns(window);
    for (uint32_t i = 0; i < intervals->summary.frames; i++)
        if (is_hiccup(intervals->ns[i], window->threshold_ns))
            hiccups_ns += intervals->ns[i];
    json_add_float(properties, FIELD(hiccups_ms_per_second),
                   played_ns ? 1000 * (double)hiccups_ns / (double)played_ns : 0);
}

void pace_describe(const struct window *window, cJSON *properties)
{
    pace_describe_hiccups(window, properties);
    if (window_played_ns(window))
        json_add_text(properties, FIELD(bottleneck), bottleneck(window));
}
