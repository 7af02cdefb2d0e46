#include "daemon/report/statistics.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/sort.h"
#include "common/events/histogram.h"

static const struct {
    unsigned percent;
    const char *field;
} percentiles[] = {
    {5, FIELD(frame_time_percentile_5)},   {10, FIELD(frame_time_percentile_10)},
    {20, FIELD(frame_time_percentile_20)}, {50, FIELD(frame_time_percentile_50)},
    {75, FIELD(frame_time_percentile_75)}, {80, FIELD(frame_time_percentile_80)},
    {90, FIELD(frame_time_percentile_90)}, {95, FIELD(frame_time_percentile_95)},
    {99, FIELD(frame_time_percentile_99)},
};

static uint64_t at_rank(const struct series *sorted, uint64_t part, uint64_t whole)
{
    return sorted->ns[nearest_rank(sorted->summary.frames, part, whole) - 1];
}

static uint64_t sum_of_slowest(const struct series *sorted, uint32_t count)
{
    uint64_t sum_ns = 0;
    for (uint32_t i = sorted->summary.frames - count; i < sorted->summary.frames; i++)
        sum_ns += sorted->ns[i];
    return sum_ns;
}

static void add_histogram(const struct series *sorted, enum family family, cJSON *properties)
{
    struct buffer histogram = {0};
    histogram_encode(sorted->ns, sorted->summary.frames, &histogram);
    json_add_text(properties, family_field(family, FIELD(frame_time_histogram)).text,
                  buffer_text(&histogram));
    buffer_free(&histogram);
}

static void add_hiccups(const struct window *window, enum family family, cJSON *properties)
{
    const struct series *sorted = &window->series[family];
    uint32_t hiccups = sorted->summary.hiccups;
    double hiccups_ns = (double)sum_of_slowest(sorted, hiccups);
    json_add_count(properties, family_field(family, FIELD(hiccups_in_thousand_frames)).text,
                   hiccups);
    json_add_float(properties, family_field(family, FIELD(hiccups_time)).text, hiccups_ns / 1e6);
    json_add_float(properties, family_field(family, FIELD(hiccups_excess_time)).text,
                   (hiccups_ns - window->threshold_ns * hiccups) / 1e6);
}

static void add_times(const struct window *window, enum family family, cJSON *properties)
{
    const struct series *sorted = &window->series[family];
    const struct proto_family *summary = &sorted->summary;
    uint32_t hiccups = summary->hiccups;
    double hiccups_ns = (double)sum_of_slowest(sorted, hiccups);
    const struct {
        const char *name;
        double ns;
    } times[] = {
        {FIELD(hiccups_min), hiccups ? (double)sorted->ns[summary->frames - hiccups] : 0},
        {FIELD(hiccups_max), hiccups ? (double)summary->max_ns : 0},
        {FIELD(hiccups_avg), hiccups ? hiccups_ns / hiccups : 0},
        {FIELD(min_frame_time), (double)summary->min_ns},
        {FIELD(max_frame_time), (double)summary->max_ns},
        {FIELD(mean_frame_time), (double)summary->sum_ns / summary->frames},
    };
    add_hiccups(window, family, properties);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        json_add_float(properties, family_field(family, times[i].name).text, times[i].ns / 1e6);

    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        json_add_ms(properties, family_field(family, percentiles[i].field).text,
                    at_rank(sorted, percentiles[i].percent, 100));
    add_histogram(sorted, family, properties);
}

static double per_second(uint32_t frames, uint64_t ns)
{
    return ns ? frames * 1e9 / (double)ns : 0;
}

void statistics_add(struct window *window, cJSON *properties)
{
    static const char *const ends[] = {
        [WINDOW_INTERVAL] = "interval",
        [WINDOW_CUT] = "cut",
        [WINDOW_CUT_REPORT] = "cut",
        [WINDOW_SESSION_END] = "end",
    };
    window_recount(window);
    for (enum family family = 0; family < FAMILIES; family++) {
        struct series *series = &window->series[family];
        uint32_t frames = series->summary.frames;
        json_add_count(properties, family_field(family, FIELD(samples_amount)).text, frames);
        json_add_count(properties, family_field(family, FIELD(hiccups_samples_amount)).text,
                       frames);
        if (!frames)
            continue;
        sort_u64(series->ns, frames);
        add_times(window, family, properties);
    }

    uint32_t frames = window_frames(window), slowest = (uint32_t)nearest_rank(frames, 1, 100);
    json_add_float(properties, FIELD(hiccups_threshold), window->threshold_ns / 1e6);
    json_add_float(properties, FIELD(total_time), (double)window_played_ns(window) / 1e9);
    json_add_float(properties, FIELD(fps), per_second(frames, window_played_ns(window)));
    json_add_float(properties, FIELD(fps_1_percent_low),
                   per_second(slowest, sum_of_slowest(&window->series[FAMILY_PRESENT], slowest)));
    json_add_text(properties, FIELD(window_end), ends[window->end]);
    json_add_text(properties, FIELD(cpu_time_source),
                  window->cpu_measured ? "measured" : "interval");
}

void statistics_add_part(struct window *part, cJSON *properties)
{
    json_add_float(properties, FIELD(total_time), (double)window_played_ns(part) / 1e9);
    for (enum family family = 0; family < FAMILIES; family++) {
        struct series *series = &part->series[family];
        if (!series->summary.frames)
            continue;
        sort_u64(series->ns, series->summary.frames);
        json_add_count(properties, family_field(family, FIELD(samples_amount)).text,
                       series->summary.frames);
        if (series->summary.hiccups)
            add_hiccups(part, family, properties);
        json_add_ms(properties, family_field(family, FIELD(max_frame_time)).text,
                    series->summary.max_ns);
        add_histogram(series, family, properties);
    }
}

void statistics_set_samples(const struct window *window, unsigned limit, cJSON *properties)
{
    for (enum family family = FAMILY_CPU; family <= FAMILY_GPU; family++) {
        const struct series *sorted = &window->series[family];
        uint64_t count = min_u64(sorted->summary.frames, limit);
        const char *field = family == FAMILY_GPU ? FIELD(gpu_samples) : FIELD(samples);
        if (!count) {
            cJSON_DeleteItemFromObjectCaseSensitive(properties, field);
            continue;
        }
        struct buffer list = {0};
        char item[24];
        uint64_t previous_ms = UINT64_MAX;
        for (uint64_t k = 1; k <= count; k++) {
            /* Sorted whole milliseconds mostly repeat, and formatting is the bulk of the work. */
            uint64_t ms = (at_rank(sorted, k, count) + NS_PER_MS / 2) / NS_PER_MS;
            if (ms != previous_ms)
                snprintf(item, sizeof item, ",%" PRIu64, ms);
            previous_ms = ms;
            buffer_add_text(&list, item);
        }
        list.data[0] = '[';
        buffer_add_text(&list, "]");
        json_add(properties, field, cJSON_CreateString(list.data));
        buffer_free(&list);
    }
}
