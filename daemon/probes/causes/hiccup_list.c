#include "daemon/probes/causes/hiccup_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/probes/causes/cause.h"

void tally_add(struct tally *tally, struct hiccup hiccup)
{
    if (tally->count == tally->capacity) {
        tally->capacity = max_u64(2 * tally->capacity, TALLY_RECENT);
        tally->hiccups = xreallocarray(tally->hiccups, tally->capacity, sizeof *tally->hiccups);
    }
    tally->hiccups[tally->count++] = hiccup;
}

void tally_revise(struct tally *tally, uint64_t frame, enum proto_cause cause)
{
    for (size_t i = tally->count; i-- && tally->hiccups[i].frame >= frame;)
        if (tally->hiccups[i].frame == frame)
            tally->hiccups[i].cause = cause;
}

void tally_describe(const struct tally *tally, const struct window *window, cJSON *properties)
{
    const struct proto_family *summary = &window->series[FAMILY_PRESENT].summary;
    uint64_t counts[PROTO_CAUSES] = {[PROTO_CAUSE_UNKNOWN] = summary->hiccups};
    enum proto_cause worst = PROTO_CAUSE_UNKNOWN;
    for (size_t i = 0; i < tally->count; i++) {
        const struct hiccup *hiccup = &tally->hiccups[i];
        if (hiccup->frame < window->first_frame || hiccup->frame > window->last_frame ||
            !is_hiccup(hiccup->interval_ns, window->threshold_ns))
            continue;
        counts[PROTO_CAUSE_UNKNOWN]--;
        counts[hiccup->cause]++;
        if (hiccup->interval_ns == summary->max_ns)
            worst = hiccup->cause;
    }
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        char key[32];
        snprintf(key, sizeof key, "hiccups_cause_%s", cause_name(cause));
        json_add_count(properties, key, counts[cause]);
    }
    if (summary->hiccups)
        json_add_text(properties, "worst_hiccup_cause", cause_name(worst));
}

static size_t first_recent(const struct tally *tally)
{
    return tally->count - min_u64(tally->count, TALLY_RECENT);
}

void tally_list_recent(const struct tally *tally, uint64_t now_ns, cJSON *array)
{
    for (size_t i = first_recent(tally); i < tally->count; i++) {
        const struct hiccup *hiccup = &tally->hiccups[i];
        cJSON *item = json_add(array, NULL, cJSON_CreateObject());
        json_add_count(item, "frame", hiccup->frame);
        json_add_ms(item, "interval_ms", hiccup->interval_ns);
        json_add_text(item, "cause", cause_name(hiccup->cause));
        json_add_float(item, "age_s", (double)(now_ns - hiccup->read_ns) / 1e9);
    }
}

void tally_forget(struct tally *tally, uint64_t through_frame)
{
    size_t dropped = 0;
    while (dropped < first_recent(tally) && tally->hiccups[dropped].frame <= through_frame)
        dropped++;
    if (!dropped)
        return;
    tally->count -= dropped;
    memmove(tally->hiccups, tally->hiccups + dropped, tally->count * sizeof *tally->hiccups);
}

void tally_free(struct tally *tally)
{
    free(tally->hiccups);
    *tally = (struct tally){0};
}
