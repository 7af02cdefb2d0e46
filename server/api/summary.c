#include "server/api/summary.h"

#include <stdlib.h>
#include <string.h>

#include "server/api/figures.h"

void summary_keep_name(char **kept, struct name name)
{
    if (name.id && (!*kept || strcmp(name.text, *kept) < 0)) {
        free(*kept);
        *kept = xstrdup(name.text);
    }
}

void summary_add(struct summary *summary, const struct slice *slice)
{
    const struct session_info *session = slice->session;
    if (!summary->key)
        *summary = (struct summary){
            .key = session->key,
            .id = xstrdup(session->id),
            .player = xstrdup(session->player),
            .end_reason = xstrdup(session->end_reason),
            .started_ms = session->started_ms,
            .version = xstrdup(session->version.text),
        };
    for (size_t i = 0; i < SLICE_DIMENSIONS; i++)
        summary_keep_name(&summary->names[i], slice->names[i]);
    for (size_t i = 0; i < COUNT_OF(summary->sums); i++)
        summary->sums[i] += slice->amounts.cell.sums[i];
    struct share share = share_of(&slice->amounts);
    share_add(&summary->share, &share);
}

void summary_free(struct summary *summary)
{
    free(summary->id);
    free(summary->player);
    free(summary->end_reason);
    free(summary->version);
    for (size_t i = 0; i < SLICE_DIMENSIONS; i++)
        free(summary->names[i]);
    *summary = (struct summary){0};
}

void summary_add_json(cJSON *json, const struct summary *summary)
{
    json_add_text(json, "id", summary->id);
    json_add_time(json, "started", summary->started_ms);
    json_add_known_text(json, "anonymous_id", summary->player);
    json_add_known_text(json, "version", summary->version);
    json_add_text(json, "device", summary->names[DIMENSION_DEVICE]);
    json_add_text(json, "gpu", summary->names[DIMENSION_GPU]);
    json_add_known_text(json, "end_reason", summary->end_reason);
    json_add_bool(json, "slow", share_is(&summary->share, ONLY_SLOW));
    double sums[MEASURES] = {0};
    for (size_t i = 0; i < COUNT_OF(summary->sums); i++)
        sums[i] = (double)summary->sums[i] / MEASURE_ONE;
    sums_add_json(json, sums);
}
