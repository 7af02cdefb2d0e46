#include "server/api/figures.h"

#include "common/compare/metrics.h"
#include "server/api/call.h"

bool figures_have_activity(const struct total *total)
{
    const uint64_t *sums = total->cell.sums;
    return sums[MEASURE_PLAYED_S] || sums[MEASURE_HANGS] || sums[MEASURE_ABNORMAL_ENDS];
}

struct hiccup_sum total_hiccups(const struct total *total)
{
    return (struct hiccup_sum){
        .count = total->cell.sums[MEASURE_HICCUPS] / MEASURE_ONE,
        .lost_ns = total->cell.sums[MEASURE_LOST_MS], /* a ns is a millionth of a ms */
        .worst_ns = total->worst_ns,
    };
}

void sums_add_json(cJSON *json, const double sums[MEASURES])
{
    json_add_rounded(json, "frames", sums[MEASURE_FRAMES]);
    json_add_float(json, "played_s", sums[MEASURE_PLAYED_S]);
    json_add_rounded(json, "hiccups", sums[MEASURE_HICCUPS]);
    json_add_float(json, "lost_ms", sums[MEASURE_LOST_MS]);
    json_add_rounded(json, "hangs", sums[MEASURE_HANGS]);
    json_add_rounded(json, "abnormal_ends", sums[MEASURE_ABNORMAL_ENDS]);
}

void figures_add_json(cJSON *json, const struct total *total)
{
    struct metric_totals totals = {0};
    metric_totals_add(&totals, &total->cell);
    json_add_count(json, "sessions", total->sessions.all);
    sums_add_json(json, totals.sums);

    json_add_count(json, "slow_sessions", total->sessions.slow);
    if (total->sessions.with_frames > 0)
        json_add_float(json, "slow_sessions_percent",
                       100 * (double)total->sessions.slow / (double)total->sessions.with_frames);
    for (size_t i = 0; i < METRIC_FIRST_CAUSE; i++)
        json_add_float(json, metrics[i].name, metric_value(&metrics[i], &totals));
    metric_totals_free(&totals);
}

/* As in `hiccup report`, the hiccups of windows that recorded no causes are of unknown cause. */
void figures_add_causes(cJSON *json, const struct total *total)
{
    static const enum measure measures[PROTO_CAUSES] = {
        [PROTO_CAUSE_CPU] = MEASURE_CPU, [PROTO_CAUSE_SCHEDULER] = MEASURE_SCHEDULER,
        [PROTO_CAUSE_IO] = MEASURE_IO,   [PROTO_CAUSE_BLOCKED] = MEASURE_BLOCKED,
        [PROTO_CAUSE_GPU] = MEASURE_GPU, [PROTO_CAUSE_SHADER] = MEASURE_SHADER,
    };
    const uint64_t *sums = total->cell.sums;
    cJSON *causes = json_child(json, "causes");
    uint64_t unknown = sums[MEASURE_HICCUPS];
    for (enum proto_cause cause = PROTO_CAUSE_UNKNOWN + 1; cause < PROTO_CAUSES; cause++) {
        json_add_count(causes, cause_name(cause), sums[measures[cause]] / MEASURE_ONE);
        unknown -= min_u64(unknown, sums[measures[cause]]);
    }
    json_add_count(causes, cause_name(PROTO_CAUSE_UNKNOWN), unknown / MEASURE_ONE);
}
