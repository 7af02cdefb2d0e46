/* How long the player waited for loading, and whether they gave up. Only a linked game says. */
#include "daemon/probes/probe.h"

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    return host->source == PROTO_SOURCE_CLIENT ? host : NULL;
}

static void stop(void *state)
{
    (void)state;
}

static void session_ended(void *state, cJSON *properties)
{
    const struct proto_game *game = &((const struct probe_host *)state)->shm->game;
    bool loading = proto_observe(&game->pause_reasons) & PROTO_PAUSE_LOADING;
    double total_ns = (double)proto_peek(&game->loading_ns);
    uint64_t since_ns = proto_peek(&game->loading_since_ns), now_ns = monotonic_ns();
    if (loading && since_ns < now_ns)
        total_ns += (double)(now_ns - since_ns);
    json_add_count(properties, FIELD(session_loading_pauses),
                   min_u64(proto_peek(&game->loading_count), UINT32_MAX));
    json_add_float(properties, FIELD(session_loading_seconds), total_ns / 1e9);
    json_add_bool(properties, FIELD(session_quit_while_loading), loading);
}

const struct probe probe_loading = {
    .start = start,
    .stop = stop,
    .session_ended = session_ended,
};
