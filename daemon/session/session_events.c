/* Turning a session's windows into events. */
#include <stdlib.h>

#include "daemon/log/log.h"
#include "daemon/session/session.h"
#include "proto/ring.h"

/* A game may cut in every frame, and each saved state costs a write to the disk. */
#define DISCARD_SAVE_PERIOD_NS NS_PER_S

/* What held when a window closed. It is finished up to 17 frames later. */
struct closing {
    int64_t unix_ms;
    uint32_t cuts;
    cJSON *keys; /* NULL if it will not be reported */
    struct key_totals totals;
    cJSON *memory;
};

static struct session *session_of(struct windower *windower)
{
    return CONTAINER_OF(windower, struct session, windower);
}

static bool is_muted(const struct session *session)
{
    return !session->enabled || session->superseded || session->denied;
}

static struct event new_event(struct session *session, const char *name, int64_t unix_ms)
{
    struct event event = outlet_new_event(session->outlet, name, unix_ms);
    PROBES_CALL(&session->probes, add_context, event.context);
    return event;
}

void session_announce(struct session *session)
{
    if (session->state.announced || session->superseded)
        return;
    session->state.announced = true;
    int64_t now_ms = unix_ms();
    struct event event =
        new_event(session, "session_start",
                  session->start_unix_ms < now_ms ? session->start_unix_ms : now_ms);
    machine_describe(&session->ingest->machine, event.properties);
    outlet_save(session->outlet, &event, false);
}

void session_sample(struct session *session, uint64_t frame, cJSON *keys, struct key_totals *totals,
                    cJSON *properties)
{
    keys_add_strings(&session->keys, frame, keys);
    keys_add_gauges(&session->keys, keys, totals);
    session_read_memory(session, 0);
    process_describe_memory(&session->memory, keys, properties);
}

static bool gpu_time(struct windower *windower, uint64_t id, uint64_t *gpu_ns)
{
    return proto_gpu_read(session_of(windower)->shm, id, gpu_ns);
}

static void frame_added(struct windower *windower, const struct frame *frame)
{
    struct session *session = session_of(windower);
    session->recent_ns[session->recent_count++ % SESSION_RECENT_FRAMES] = frame->interval_ns;
    PROBES_CALL(&session->probes, frame_read, frame);
}

static void frame_settled(struct windower *windower, const struct frame *frame)
{
    PROBES_CALL(&session_of(windower)->probes, frame_settled, frame);
}

static void window_closed(struct windower *windower, struct window *window)
{
    struct session *session = session_of(windower);
    struct closing *closing = window->attachment = xcalloc(1, sizeof *closing);
    closing->unix_ms = unix_ms();
    closing->cuts = windower->cuts;
    bool room = window->end == WINDOW_SESSION_END || outlet_has_room(session->outlet);
    if (window->end == WINDOW_DISCARDED || !room)
        return;
    closing->keys = cJSON_CreateObject();
    closing->memory = cJSON_CreateObject();
    uint64_t frame = window_frames(window) ? window->last_frame : windower->position + 1;
    session_sample(session, frame, closing->keys, &closing->totals, closing->memory);
}

/* Books the window as reported, and hands it and what held at its close to the event. */
static void fill_event(struct session *session, struct event *event, struct window *window,
                       struct closing *closing)
{
    struct checkpoint *state = &session->state;
    event->detail = cJSON_CreateObject();
    event->keys = closing->keys;
    closing->keys = NULL;
    keys_add_counters(&session->keys, &state->totals, &closing->totals, event->keys);
    state->totals = closing->totals;
    json_move_members(event->properties, closing->memory);
    account_report(&state->account, window, event->properties);
    if (!window_frames(window)) {
        window_free(window);
        return;
    }
    struct probe_output output = {event->properties, event->detail};
    PROBES_CALL(&session->probes, window_finished, window, &output);
    event->window = window;
}

static void drop_window(struct session *session, struct window *window, bool lost)
{
    if (window_frames(window)) {
        PROBES_CALL(&session->probes, window_finished, window, NULL);
    }
    (lost ? account_lose : account_discard)(&session->state.account, window);
    window_free(window);
}

static void report(struct session *session, struct window *window, struct closing *closing)
{
    /* Another player may have signed in since. */
    session_read_ids(session, window->last_frame);
    struct event event = new_event(session, "performance_report", closing->unix_ms);
    fill_event(session, &event, window, closing);
    cJSON_Delete(session->last_report);
    session->last_report = cJSON_Duplicate(event.properties, true);
    outlet_save(session->outlet, &event, false);
    session_read_ids(session, UINT64_MAX);
}

static void report_end(struct session *session, struct window *window, struct closing *closing,
                       bool wanted)
{
    struct event event = new_event(session, "session_end", closing->unix_ms);
    if (wanted)
        fill_event(session, &event, window, closing);
    else
        drop_window(session, window, false);
    checkpoint_describe_end(&session->state, session->end_reason, session->frames_total,
                            event.properties);
    PROBES_CALL(&session->probes, session_ended, event.properties);

    if (!session->state.announced)
        event_free(&event);
    outlet_finish(session->outlet, event.name ? &event : NULL,
                  !strcmp(session->end_reason, "abnormal"));
}

static void window_finished(struct windower *windower, struct window *window)
{
    struct session *session = session_of(windower);
    struct closing *closing = window->attachment;
    session->state.cuts = closing->cuts;
    bool wanted = window->end != WINDOW_DISCARDED && !is_muted(session) &&
                  (!window_frames(window) || window->first_frame > session->state.denied_through);

    if (window->end == WINDOW_SESSION_END) {
        report_end(session, window, closing, wanted);
    } else if (!wanted) {
        drop_window(session, window, false);
        if (session->now_ns - session->last_discard_saved_ns >= DISCARD_SAVE_PERIOD_NS &&
            outlet_has_room(session->outlet)) {
            session->last_discard_saved_ns = session->now_ns;
            outlet_save(session->outlet, NULL, false);
        }
    } else if (!closing->keys) {
        log_warning("%s: lost %u frames: the queue to the store is full", session->state.app,
                    window_frames(window));
        drop_window(session, window, true);
    } else {
        report(session, window, closing);
    }
    cJSON_Delete(closing->keys);
    cJSON_Delete(closing->memory);
    free(closing);
}

const struct windower_hooks session_hooks = {
    .gpu_time = gpu_time,
    .frame_added = frame_added,
    .frame_settled = frame_settled,
    .window_closed = window_closed,
    .window_finished = window_finished,
};

void probe_emit_event(struct probe_host *host, const char *name, cJSON *properties)
{
    struct session *session = CONTAINER_OF(host, struct session, host);
    if (!is_muted(session) && outlet_has_room(session->outlet)) {
        session_announce(session);
        struct event event = new_event(session, name, unix_ms());
        json_move_members(event.properties, properties);
        event.keys = cJSON_CreateObject();
        keys_add_strings(&session->keys, session->windower.position + 1, event.keys);
        outlet_save(session->outlet, &event, true);
    }
    cJSON_Delete(properties);
}

void probe_emit_trace(struct probe_host *host, struct pending_trace *trace)
{
    struct session *session = CONTAINER_OF(host, struct session, host);
    if (is_muted(session))
        pending_trace_free(trace);
    else
        outlet_add_trace(session->outlet, trace);
}

void probe_save_state(struct probe_host *host)
{
    struct session *session = CONTAINER_OF(host, struct session, host);
    if (outlet_has_room(session->outlet))
        outlet_save(session->outlet, NULL, false);
}

void probe_describe_freeze(struct probe_host *host, struct probe_freeze *freeze)
{
    PROBES_CALL(&CONTAINER_OF(host, struct session, host)->probes, describe_freeze, freeze);
}
