#include "daemon/report/merge.h"

#include <math.h>

#include "daemon/report/pace.h"

/* How a property of two windows becomes one. Any other is a gauge, and the later value holds. */
static const struct rule {
    const char *field;
    enum {
        MERGE_COUNT,      /* the sum, if both have it */
        MERGE_AMOUNT,     /* likewise, of floats */
        MERGE_RARE_COUNT, /* the sum; a window leaves out 0 */
        MERGE_PER_FRAME,
        MERGE_IF_EQUAL,
        MERGE_OF_WORST, /* that of the window with the longest frame */
    } how;
} rules[] = {
    {FIELD(frame_allocations), MERGE_COUNT},
    {FIELD(frame_frees), MERGE_COUNT},
    {FIELD(gpu_pipelines_created), MERGE_COUNT},
    {FIELD(frame_allocated_memory), MERGE_AMOUNT},
    {FIELD(gpu_pipeline_creation_time), MERGE_AMOUNT},
    {FIELD(hiccup_profile_losses), MERGE_RARE_COUNT},
    {FIELD(gpu_barriers_per_frame), MERGE_PER_FRAME},
    {FIELD(gpu_redundant_barriers_per_frame), MERGE_PER_FRAME},
    {FIELD(bottleneck), MERGE_IF_EQUAL},
    {FIELD(worst_hiccup_zone), MERGE_OF_WORST},
    {FIELD(worst_hiccup_zone_time), MERGE_OF_WORST},
};

bool merge_is_allowed(const struct window *earlier, const struct window *later,
                      uint64_t interval_ns)
{
    /* The higher threshold holds for both, which can hide hiccups, so avoid it where we can. */
    bool is_short = window_played_ns(earlier) + window_played_ns(later) < interval_ns / 4;
    return (earlier->threshold_ns == later->threshold_ns || is_short) &&
           window_frames(earlier) + window_frames(later) <= WINDOW_MAX_FRAMES;
}

bool merge_is_done(const struct window *window, uint64_t interval_ns)
{
    return window_played_ns(window) >= interval_ns / 2;
}

static uint64_t longest_ns(const struct window *window)
{
    uint64_t ns = 0;
    for (enum family family = 0; family < FAMILIES; family++)
        ns = max_u64(ns, window->series[family].summary.max_ns);
    return ns;
}

static void add_of_worst(const struct event *a, const struct event *b, const char *field,
                         cJSON *merged)
{
    const struct event *worst = longest_ns(b->window) > longest_ns(a->window) ? b : a;
    const cJSON *value = json_get(worst->properties, field);
    double threshold_ns = fmax(a->window->threshold_ns, b->window->threshold_ns);
    if (value && is_hiccup(longest_ns(worst->window), threshold_ns))
        json_add(merged, field, cJSON_Duplicate(value, false));
}

static void apply(const struct rule *rule, const struct event *a, const struct event *b,
                  cJSON *merged)
{
    const char *field = rule->field;
    /* A missing number makes the result NaN, which json_add_float() leaves out. */
    double x = json_get_number(a->properties, field, NAN);
    double y = json_get_number(b->properties, field, NAN);
    uint64_t count = json_get_count(a->properties, field) + json_get_count(b->properties, field);
    double x_frames = window_frames(a->window), y_frames = window_frames(b->window);
    const char *text = json_get_text(a->properties, field, NULL);

    if ((rule->how == MERGE_COUNT && !isnan(x + y)) || (rule->how == MERGE_RARE_COUNT && count))
        json_add_count(merged, field, count);
    else if (rule->how == MERGE_AMOUNT)
        json_add_float(merged, field, x + y);
    else if (rule->how == MERGE_PER_FRAME)
        json_add_float(merged, field, (x * x_frames + y * y_frames) / (x_frames + y_frames));
    else if (rule->how == MERGE_IF_EQUAL && text && json_has_text(b->properties, field, text))
        json_add_text(merged, field, text);
    else if (rule->how == MERGE_OF_WORST)
        add_of_worst(a, b, field, merged);
}

void merge_reports(struct event *event, struct event *later)
{
    cJSON *merged = cJSON_CreateObject();
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        apply(rule, event, later, merged);
        cJSON_DeleteItemFromObjectCaseSensitive(later->properties, rule->field);
    }
    json_move_members(later->properties, merged);
    cJSON_Delete(merged);
    cJSON_Delete(later->detail);
    later->detail = NULL;
    window_append(event->window, later->window);

    struct event earlier = *event;
    *event = *later;
    event->window = earlier.window;
    earlier.window = later->window;
    event_free(&earlier);
    *later = (struct event){0};
}

void merge_finish(struct event *event)
{
    pace_describe_hiccups(event->window, event->properties);
}
