#include "daemon/probes/causes/hiccup_list.h"

#include <stdlib.h>

void hiccup_list_add(struct hiccup_list *list, struct hiccup hiccup)
{
    if (list->count == list->capacity) {
        list->capacity = max_u64(2 * list->capacity, HICCUP_LIST_RECENT);
        list->hiccups = xreallocarray(list->hiccups, list->capacity, sizeof *list->hiccups);
    }
    list->hiccups[list->count++] = hiccup;
}

void hiccup_list_revise(struct hiccup_list *list, uint64_t frame, enum proto_cause cause)
{
    for (size_t i = list->count; i-- && list->hiccups[i].frame >= frame;)
        if (list->hiccups[i].frame == frame)
            list->hiccups[i].cause = cause;
}

void hiccup_list_describe(const struct hiccup_list *list, const struct window *window,
                          cJSON *properties)
{
    const struct proto_family *summary = &window->series[FAMILY_PRESENT].summary;
    uint64_t counts[PROTO_CAUSES] = {[PROTO_CAUSE_UNKNOWN] = summary->hiccups};
    enum proto_cause worst = PROTO_CAUSE_UNKNOWN;
    for (size_t i = 0; i < list->count; i++) {
        const struct hiccup *hiccup = &list->hiccups[i];
        if (hiccup->frame < window->first_frame || hiccup->frame > window->last_frame ||
            !is_hiccup(hiccup->interval_ns, window->threshold_ns))
            continue;
        counts[PROTO_CAUSE_UNKNOWN]--;
        counts[hiccup->cause]++;
        if (hiccup->interval_ns == summary->max_ns)
            worst = hiccup->cause;
    }
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        json_add_count(properties, cause_field(cause), counts[cause]);
    if (summary->hiccups)
        json_add_text(properties, FIELD(worst_hiccup_cause), cause_name(worst));
}

static size_t first_recent(const struct hiccup_list *list)
{
    return list->count - min_u64(list->count, HICCUP_LIST_RECENT);
}

void hiccup_list_add_recent(const struct hiccup_list *list, uint64_t now_ns, cJSON *array)
{
    for (size_t i = first_recent(list); i < list->count; i++) {
        const struct hiccup *hiccup = &list->hiccups[i];
        cJSON *item = json_add(array, NULL, cJSON_CreateObject());
        json_add_count(item, "frame", hiccup->frame);
        json_add_ms(item, "interval_ms", hiccup->interval_ns);
        json_add_text(item, "cause", cause_name(hiccup->cause));
        json_add_float(item, "age_s", (double)(now_ns - hiccup->read_ns) / 1e9);
    }
}

void hiccup_list_forget(struct hiccup_list *list, uint64_t through_frame)
{
    size_t dropped = 0;
    while (dropped < first_recent(list) && list->hiccups[dropped].frame <= through_frame)
        dropped++;
    if (!dropped)
        return;
    list->count -= dropped;
    memmove(list->hiccups, list->hiccups + dropped, list->count * sizeof *list->hiccups);
}

void hiccup_list_free(struct hiccup_list *list)
{
    free(list->hiccups);
    *list = (struct hiccup_list){0};
}
