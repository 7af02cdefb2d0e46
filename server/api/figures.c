#include "server/api/figures.h"

#include <stdlib.h>

#include "common/compare/metrics.h"
#include "server/api/call.h"

#define SLOW_LOST_MS_PER_S 10

bool is_slow_session(uint64_t played, uint64_t lost)
{
    return played > 0 && lost > SLOW_LOST_MS_PER_S * played;
}

static void close_session(struct figures *figures)
{
    figures->sessions_with_frames += figures->latest.played > 0;
    figures->slow_sessions += is_slow_session(figures->latest.played, figures->latest.lost);
}

void figures_add(struct figures *figures, const struct slice *slice)
{
    const struct cell *cell = &slice->amounts.cell;
    if (figures->latest.key != slice->session->key) {
        close_session(figures);
        figures->latest = (struct latest_session){.key = slice->session->key};
        figures->sessions++;
    }
    figures->latest.played += cell->sums[MEASURE_PLAYED_S];
    figures->latest.lost += cell->sums[MEASURE_LOST_MS];
    cell_add(&figures->cell, cell);
}

void figures_free(struct figures *figures)
{
    free(figures->cell.counts);
}

bool figures_have_activity(const struct figures *figures)
{
    const uint64_t *sums = figures->cell.sums;
    return sums[MEASURE_PLAYED_S] || sums[MEASURE_HANGS] || sums[MEASURE_ABNORMAL_ENDS];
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

void figures_add_json(cJSON *json, const struct figures *figures)
{
    struct metric_totals totals = {0};
    metric_totals_add(&totals, &figures->cell);
    json_add_count(json, "sessions", figures->sessions);
    sums_add_json(json, totals.sums);

    struct figures closed = *figures;
    close_session(&closed);
    json_add_count(json, "slow_sessions", closed.slow_sessions);
    if (closed.sessions_with_frames > 0)
        json_add_float(json, "slow_sessions_percent",
                       100 * (double)closed.slow_sessions / (double)closed.sessions_with_frames);
    for (size_t i = 0; i < METRIC_FIRST_CAUSE; i++)
        json_add_float(json, metrics[i].name, metric_value(&metrics[i], &totals));
}

/* As in `hiccup report`, the hiccups of windows that recorded no causes are of unknown cause. */
void figures_add_causes(cJSON *json, const struct figures *figures)
{
    static const enum measure measures[PROTO_CAUSES] = {
        [PROTO_CAUSE_CPU] = MEASURE_CPU, [PROTO_CAUSE_SCHEDULER] = MEASURE_SCHEDULER,
        [PROTO_CAUSE_IO] = MEASURE_IO,   [PROTO_CAUSE_BLOCKED] = MEASURE_BLOCKED,
        [PROTO_CAUSE_GPU] = MEASURE_GPU, [PROTO_CAUSE_SHADER] = MEASURE_SHADER,
    };
    const uint64_t *sums = figures->cell.sums;
    cJSON *causes = json_child(json, "causes");
    uint64_t unknown = sums[MEASURE_HICCUPS];
    for (enum proto_cause cause = PROTO_CAUSE_UNKNOWN + 1; cause < PROTO_CAUSES; cause++) {
        json_add_count(causes, cause_name(cause), sums[measures[cause]] / MEASURE_ONE);
        unknown -= min_u64(unknown, sums[measures[cause]]);
    }
    json_add_count(causes, cause_name(PROTO_CAUSE_UNKNOWN), unknown / MEASURE_ONE);
}
