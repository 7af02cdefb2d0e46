/* What explains a slow window: its bottleneck, and the state of the machine. */
#include <stdlib.h>

#include "daemon/probes/handoff.h"
#include "daemon/report/pace.h"

/* The kernel renews its averages every 2 s, and a game may finish thousands of windows in that. */
#define LOAD_PERIOD_NS NS_PER_S

struct conditions {
    const struct probe_host *host;
    struct machine *machine; /* NULL for a replay, whose frames are another machine's */
    cJSON *load;
    uint64_t load_read_ns;
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    struct conditions *conditions = xcalloc(1, sizeof *conditions);
    conditions->host = host;
    conditions->machine = host->source == PROTO_SOURCE_REPLAY ? NULL : host->machine;
    return conditions;
}

static void stop(void *state)
{
    struct conditions *conditions = state;
    cJSON_Delete(conditions->load);
    free(conditions);
}

static void before_read(void *state, uint64_t now_ns)
{
    struct conditions *conditions = state;
    if (conditions->machine)
        power_refresh(&conditions->machine->power, conditions->host->loop, now_ns);
}

static void describe(struct conditions *conditions, const struct window *window, cJSON *properties)
{
    /* CPU times that may be the wrong thread's say nothing about the bottleneck. */
    const struct handoff *handoff = conditions->host->handoff;
    struct window trusted = *window;
    if (handoff && handoff->cpu_doubtful_frame >= window->first_frame)
        trusted.cpu_measured = false;
    pace_describe(&trusted, properties);
    if (!conditions->machine)
        return;
    uint64_t now_ns = monotonic_ns();
    if (!conditions->load || now_ns - conditions->load_read_ns >= LOAD_PERIOD_NS) {
        cJSON_Delete(conditions->load);
        conditions->load = cJSON_CreateObject();
        conditions->load_read_ns = now_ns;
        machine_describe_load("/proc", conditions->load);
    }
    for (const cJSON *member = conditions->load->child; member; member = member->next)
        json_add(properties, member->string, cJSON_Duplicate(member, true));
    power_describe(&conditions->machine->power, properties);
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    if (out)
        describe(state, window, out->properties);
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    describe(state, open, json_child(game, "window"));
}

const struct probe probe_conditions = {
    .start = start,
    .stop = stop,
    .before_read = before_read,
    .window_finished = window_finished,
    .add_live = add_live,
};
