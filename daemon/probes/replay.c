/* Whether a replayed capture's intervals are between presents or between changes of the screen. */
#include <stdlib.h>

#include "daemon/probes/probe.h"

struct replay {
    bool displayed;
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    return host->source == PROTO_SOURCE_REPLAY ? xcalloc(1, sizeof(struct replay)) : NULL;
}

static void frame_settled(void *state, const struct frame *frame)
{
    struct replay *replay = state;
    replay->displayed = frame->flags & PROTO_FRAME_DISPLAYED;
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    (void)window;
    const struct replay *replay = state;
    if (out)
        json_add_text(out->properties, FIELD(present_time_source), times_name(replay->displayed));
}

const struct probe probe_replay = {
    .start = start,
    .stop = free,
    .frame_settled = frame_settled,
    .window_finished = window_finished,
};
