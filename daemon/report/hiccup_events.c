#include "daemon/report/hiccup_events.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "daemon/report/cause_totals.h"

#define ALLOWANCE_EVENTS 32U
#define ALLOWANCE_PERIOD_NS (10 * NS_PER_S)

/* The hiccups that one event stands for. */
struct group {
    uint64_t count;
    uint64_t total_ns;
    double lost_ns;
    struct hiccup_cursor longest;
};

struct groups {
    struct group *items;
    size_t count;
    struct group overflow;
};

static void add_totals(const struct window *window, bool causes, cJSON *properties)
{
    struct cause_totals totals = {0};
    struct hiccup_cursor cursor = {0}, worst = {0};
    uint64_t with_stack = 0;
    while (window_next_hiccup(window, &cursor)) {
        cause_totals_add(&totals, cursor.cause, cursor.interval_ns);
        with_stack += cursor.hiccup && cursor.hiccup->has_stack;
        if (cursor.interval_ns >= worst.interval_ns)
            worst = cursor;
    }
    json_add_count(properties, FIELD(hiccups_with_stack), with_stack);
    if (causes)
        cause_totals_describe(&totals, true, properties);
    if (causes && worst.interval_ns)
        json_add_text(properties, FIELD(worst_hiccup_cause), cause_name(worst.cause));
}

static bool have_same_text(const cJSON *a, const cJSON *b, const char *key)
{
    return json_has_text(a, key, json_get_text(b, key, ""));
}

static bool belong_together(const struct window_hiccup *a, const struct window_hiccup *b)
{
    if (!a || !b)
        return a == b;
    return a->cause == b->cause && a->has_stack == b->has_stack &&
           have_same_text(a->properties, b->properties,
                          a->has_stack ? FIELD(hiccup_stack_id) : FIELD(hiccup_zone)) &&
           have_same_text(a->strings, b->strings, "scene");
}

static struct group *group_for(struct groups *groups, const struct window_hiccup *hiccup)
{
    if (hiccup && !hiccup->properties)
        return &groups->overflow;
    for (size_t i = 0; i < groups->count; i++)
        if (belong_together(groups->items[i].longest.hiccup, hiccup))
            return &groups->items[i];
    groups->items = array_grow(groups->items, groups->count, sizeof *groups->items);
    groups->items[groups->count] = (struct group){0};
    return &groups->items[groups->count++];
}

static void join(struct group *group, const struct group *other)
{
    group->count += other->count;
    group->total_ns += other->total_ns;
    group->lost_ns += other->lost_ns;
    if (other->longest.interval_ns > group->longest.interval_ns)
        group->longest = other->longest;
}

static int most_lost_first(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    if (x->lost_ns != y->lost_ns)
        return x->lost_ns > y->lost_ns ? -1 : 1;
    return x->longest.position < y->longest.position ? -1 : 1;
}

static struct groups group_hiccups(const struct window *window)
{
    struct groups groups = {0};
    struct hiccup_cursor cursor = {0};
    while (window_next_hiccup(window, &cursor)) {
        double lost_ns = (double)cursor.interval_ns - window->threshold_ns;
        join(group_for(&groups, cursor.hiccup),
             &(struct group){1, cursor.interval_ns, lost_ns, cursor});
    }
    if (groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, most_lost_first);
    return groups;
}

/* Returns how many of the `wanted` events a window may have. Its first is free. */
static size_t take_allowance(struct hiccup_allowance *allowance, size_t wanted, uint64_t played_ns)
{
    size_t granted = 1;
    for (; granted < min_u64(wanted, EVENT_MAX_HICCUPS); granted++) {
        uint64_t full_at_ns = max_u64(allowance->full_at_ns, played_ns) + ALLOWANCE_PERIOD_NS;
        if (full_at_ns > played_ns + ALLOWANCE_EVENTS * ALLOWANCE_PERIOD_NS)
            break;
        allowance->full_at_ns = full_at_ns;
    }
    return granted;
}

static void limit_groups(struct groups *groups, struct hiccup_allowance *allowance,
                         uint64_t played_ns)
{
    size_t wanted = groups->count + (groups->overflow.count > 0);
    size_t granted = take_allowance(allowance, wanted, played_ns);
    while (granted < wanted && groups->count >= granted)
        join(&groups->overflow, &groups->items[--groups->count]);
}

static void add_details(struct event_hiccup *event, const struct window_hiccup *hiccup,
                        bool overflow)
{
    if (hiccup)
        event->strings = cJSON_Duplicate(hiccup->strings, true);
    if (hiccup && !overflow)
        event->detail = cJSON_Duplicate(hiccup->properties, true);
    if (json_get(event->detail, FIELD(hiccup_stack)) ||
        json_get(event->detail, FIELD(hiccup_stack_missing)))
        return;
    const char *reason = "unsampled";
    if (overflow)
        reason = "overflow";
    else if (!hiccup)
        reason = "restart";
    else if (hiccup->incomplete)
        reason = "timeout";
    json_add_text(event->properties, FIELD(hiccup_stack_missing), reason);
}

static void add_events(struct event *event, const struct groups *groups, bool causes,
                       uint64_t played_ns)
{
    /* Round the running sum of lost time, so that the rounded values add up to the window's. */
    struct group sum = {0};
    double rounded_ns = 0;
    for (size_t i = 0; i < groups->count + (groups->overflow.count > 0); i++) {
        const struct group *group = i < groups->count ? &groups->items[i] : &groups->overflow;
        join(&sum, group);
        double before_ns = rounded_ns;
        rounded_ns = round((double)sum.total_ns - event->window->threshold_ns * (double)sum.count);

        struct event_hiccup *hiccup = &event->hiccups[event->hiccup_count++];
        cJSON *properties = hiccup->properties = cJSON_CreateObject();
        json_add_count(properties, FIELD(hiccup_count), group->count);
        json_add_ms(properties, FIELD(hiccup_total_time), group->total_ns);
        json_add_float(properties, FIELD(hiccup_lost_time), (rounded_ns - before_ns) / 1e6);
        json_add_ms(properties, FIELD(hiccup_max_time), group->longest.interval_ns);
        json_add_float(properties, FIELD(session_played_seconds),
                       (double)(played_ns + group->longest.began_ns) / 1e9);
        if (causes)
            json_add_text(properties, FIELD(hiccup_cause), cause_name(group->longest.cause));
        add_details(hiccup, group->longest.hiccup, group == &groups->overflow);
    }
}

void hiccup_events_add(struct event *event, const struct report_config *config, uint64_t played_ns,
                       struct hiccup_allowance *allowance)
{
    add_totals(event->window, config->causes, event->properties);
    if (!config->hiccup_events)
        return;
    struct groups groups = group_hiccups(event->window);
    limit_groups(&groups, allowance, played_ns + window_played_ns(event->window));
    add_events(event, &groups, config->causes, played_ns);
    free(groups.items);
}
