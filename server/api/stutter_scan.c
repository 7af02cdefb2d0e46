#include "server/api/stutter_scan.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

/* Whom a stutter reached, and when. */
struct reach {
    struct distinct players;
    uint64_t last_session;
    struct trend_day {
        int32_t day;
        uint64_t count;
        uint64_t lost_ns;
    } * days; /* ascending */
    size_t day_count;
};

static const char *const kind_names[] = {
    [STUTTER_NAMED] = "named",
    [STUTTER_UNNAMED] = "unnamed",
    [STUTTER_NO_STACK] = "no_stack",
    [STUTTER_UNEXPLAINED] = "unexplained",
};

/* Days come nearly in order, so the search starts at the end. */
static struct trend_day *trend_day_of(struct reach *reach, int32_t day)
{
    size_t at = reach->day_count;
    while (at > 0 && reach->days[at - 1].day > day)
        at--;
    if (at > 0 && reach->days[at - 1].day == day)
        return &reach->days[at - 1];
    reach->days = array_grow(reach->days, reach->day_count, sizeof *reach->days);
    memmove(&reach->days[at + 1], &reach->days[at],
            (reach->day_count++ - at) * sizeof *reach->days);
    reach->days[at] = (struct trend_day){.day = day};
    return &reach->days[at];
}

static void add_reach(struct reach *reach, const struct hiccup_slice *slice)
{
    if (reach->last_session != slice->session->key)
        distinct_add(&reach->players, slice->session->player);
    reach->last_session = slice->session->key;
    struct trend_day *day = trend_day_of(reach, slice->day);
    day->count += slice->count;
    day->lost_ns = add_saturating(day->lost_ns, slice->lost_ns);
}

static void take_hiccups(void *context, const struct hiccup_slice *slice)
{
    struct stutter_scan *scan = context;
    const struct stack_entry *stack = catalog_stack(&scan->catalog, slice->stack_id);
    struct hiccup_sum sum = catalog_slice_sum(&scan->catalog, stack, slice);
    if (!stack) {
        hiccup_set_add(&scan->set, &sum);
        return;
    }
    if (scan->variants[stack->index])
        hiccup_set_add_to(&scan->set, scan->variants[stack->index], &sum);
    else
        scan->variants[stack->index] = hiccup_set_add(&scan->set, &sum);
    add_reach(&scan->reaches[stack->history->index], slice);
    if (scan->watch_hiccups)
        scan->watch_hiccups(scan->context, slice, stack->history);
}

static void take_slice(void *context, const struct slice *slice)
{
    struct stutter_scan *scan = context;
    const uint64_t *sums = slice->amounts.cell.sums;
    if (scan->last_session != slice->session->key)
        distinct_add(&scan->players, slice->session->player);
    scan->last_session = slice->session->key;
    scan->played += sums[MEASURE_PLAYED_S];
    hiccup_set_add_windows(&scan->set, &(struct hiccup_sum){
                                           .count = sums[MEASURE_HICCUPS] / MEASURE_ONE,
                                           .lost_ns = sums[MEASURE_LOST_MS],
                                           .worst_ns = slice->amounts.worst_ns,
                                           .app = scan->catalog.call->app.name,
                                           .version = slice->session->version.text,
                                           .session_id = slice->session->id,
                                       });
    if (scan->watch_slice)
        scan->watch_slice(scan->context, slice);
}

void stutter_scan_begin(struct stutter_scan *scan, const struct call *call)
{
    *scan = (struct stutter_scan){0};
    catalog_read(&scan->catalog, call);
    catalog_read_histories(&scan->catalog);
    scan->variants = xcalloc(scan->catalog.stacks.count, sizeof(void *));
    scan->reaches = xcalloc(scan->catalog.histories.count, sizeof *scan->reaches);
}

void stutter_scan_run(struct stutter_scan *scan, enum scan_flags flags)
{
    const struct call *call = scan->catalog.call;
    call->queries->each_slice(call->snapshot, &call->filter, flags, take_slice, scan);
    call->queries->each_hiccup_slice(call->snapshot, &call->filter, take_hiccups, scan);
    scan->stutters = stutters_group(&scan->set, scan->catalog.cache);
}

void stutter_scan_free(struct stutter_scan *scan)
{
    stutters_free(&scan->stutters);
    hiccup_set_free(&scan->set);
    for (size_t i = 0; i < scan->catalog.histories.count; i++) {
        distinct_free(&scan->reaches[i].players);
        free(scan->reaches[i].days);
    }
    free(scan->reaches);
    free(scan->variants);
    distinct_free(&scan->players);
    catalog_free(&scan->catalog);
}

cJSON *stutter_scan_json(const struct stutter_scan *scan, const struct stutter *stutter)
{
    cJSON *json = stutter_json(stutter);
    char *title = stutter_describe(stutter);
    json_add_text(json, "title", title);
    free(title);
    json_add_text(json, "kind", kind_names[stutter->kind]);

    const struct history *history = catalog_find(&scan->catalog, stutter->id);
    catalog_add_status_json(json, &scan->catalog, history);
    if (!history)
        return json;
    history_add_versions_json(json, history);
    const struct reach *reach = &scan->reaches[history->index];
    json_add_players(json, &reach->players);
    cJSON *trend = json_add_array(json, "trend");
    for (size_t i = 0; i < reach->day_count; i++) {
        cJSON *item = json_add_item(trend);
        json_add_day(item, "day", reach->days[i].day);
        json_add_count(item, "count", reach->days[i].count);
        json_add_ms(item, "lost_ms", reach->days[i].lost_ns);
    }
    return json;
}
