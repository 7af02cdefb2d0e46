#include "daemon/session/events.h"

#include <stdlib.h>

#include "daemon/log/log.h"
#include "proto/ring.h"

/* A game may cut in every frame, and each saved state costs a write to the disk. */
#define DISCARD_SAVE_PERIOD_NS NS_PER_S

/* The session's state when a window closed. The window is finished up to 17 frames later. */
struct snapshot {
    int64_t unix_ms;
    uint32_t cuts;
    cJSON *keys; /* NULL if the window will not be reported */
    struct key_totals totals;
    cJSON *memory;
};

bool session_is_muted(const struct session *session)
{
    return !session->enabled || session->superseded ||
           !consent_allows_events(&session->state.consent);
}

static struct event new_event(struct session *session, enum event_type type, int64_t unix_ms)
{
    struct event event =
        checkpoint_new_event(&session->state, session->sessions->machine, type, unix_ms);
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
        new_event(session, EVENT_SESSION_START,
                  session->start_unix_ms < now_ms ? session->start_unix_ms : now_ms);
    machine_describe(session->sessions->machine, event.properties);
    store_writer_save(session->writer, &event, false);
}

void session_read_memory(struct session *session, uint64_t max_age_ns)
{
    if (session->state.source == PROTO_SOURCE_REPLAY ||
        (session->memory_read_ns && session->now_ns - session->memory_read_ns <= max_age_ns))
        return;
    process_read_memory(session->state.pid, &session->memory);
    session->memory_read_ns = session->now_ns;
}

void session_read_ids(struct session *session, uint64_t frame)
{
    struct checkpoint *state = &session->state;
    if (!consent_allows_events(&state->consent))
        return;
    keys_read_id(&session->keys, PROTO_TEXT_USER_ID, frame, state->user_id);
    keys_read_id(&session->keys, PROTO_TEXT_ANONYMOUS_ID, frame, state->anonymous_id);
}

void session_sample(struct session *session, uint64_t frame, cJSON *keys, struct key_totals *totals,
                    cJSON *properties)
{
    keys_add_strings(&session->keys, frame, keys);
    keys_add_gauges(&session->keys, keys, totals);
    session_read_memory(session, 0);
    process_describe_memory(&session->memory, keys, properties);
}

static bool gpu_time(void *context, uint64_t id, uint64_t *gpu_ns)
{
    const struct session *session = context;
    return proto_gpu_read(session->shm, id, gpu_ns);
}

static bool excludes_frame(void *context, const struct frame *frame)
{
    const struct session *session = context;
    return probes_exclude_frame(&session->probes, frame);
}

static void frame_added(void *context, const struct frame *frame)
{
    struct session *session = context;
    session->recent_ns[session->recent_count++ % SESSION_RECENT_FRAMES] = frame->interval_ns;
    PROBES_CALL(&session->probes, frame_read, frame);
}

static void frame_settled(void *context, const struct frame *frame)
{
    struct session *session = context;
    PROBES_CALL(&session->probes, frame_settled, frame);
}

static void window_closed(void *context, struct window *window)
{
    struct session *session = context;
    struct snapshot *snapshot = window->attachment = xcalloc(1, sizeof *snapshot);
    snapshot->unix_ms = unix_ms();
    snapshot->cuts = session->windower.cuts;
    bool room = window->end == WINDOW_SESSION_END || store_writer_has_room(session->writer);
    if (window->end == WINDOW_DISCARDED || !room)
        return;
    snapshot->keys = cJSON_CreateObject();
    snapshot->memory = cJSON_CreateObject();
    uint64_t frame = window_frames(window) ? window->last_frame : session->windower.position + 1;
    session_sample(session, frame, snapshot->keys, &snapshot->totals, snapshot->memory);
}

/* Counts the window as reported, and hands it and its snapshot to the event. */
static void fill_event(struct session *session, struct event *event, struct window *window,
                       struct snapshot *snapshot)
{
    struct checkpoint *state = &session->state;
    event->detail = cJSON_CreateObject();
    event->keys = snapshot->keys;
    snapshot->keys = NULL;
    keys_add_counters(&session->keys, &state->totals, &snapshot->totals, event->keys);
    state->totals = snapshot->totals;
    json_move_members(event->properties, snapshot->memory);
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

static void report(struct session *session, struct window *window, struct snapshot *snapshot)
{
    /* Another player may have signed in since. */
    session_read_ids(session, window->last_frame);
    struct event event = new_event(session, EVENT_PERFORMANCE_REPORT, snapshot->unix_ms);
    fill_event(session, &event, window, snapshot);
    cJSON_Delete(session->last_report);
    session->last_report = cJSON_Duplicate(event.properties, true);
    store_writer_save(session->writer, &event, false);
    session_read_ids(session, UINT64_MAX);
}

static void report_end(struct session *session, struct window *window, struct snapshot *snapshot,
                       bool wanted)
{
    struct event event = new_event(session, EVENT_SESSION_END, snapshot->unix_ms);
    if (wanted)
        fill_event(session, &event, window, snapshot);
    else
        drop_window(session, window, false);
    checkpoint_describe_end(&session->state, session->end_reason, session->frames_total,
                            event.properties);
    PROBES_CALL(&session->probes, session_ended, event.properties);

    if (!session->state.announced)
        event_free(&event);
    store_writer_finish(session->writer, event.properties ? &event : NULL,
                        !strcmp(session->end_reason, "abnormal"));
}

static void window_finished(void *context, struct window *window)
{
    struct session *session = context;
    struct snapshot *snapshot = window->attachment;
    session->state.cuts = snapshot->cuts;
    bool wanted = window->end != WINDOW_DISCARDED && !session_is_muted(session) &&
                  (!window_frames(window) ||
                   consent_allows_frames(&session->state.consent, window->first_frame));

    if (window->end == WINDOW_SESSION_END) {
        report_end(session, window, snapshot, wanted);
    } else if (!wanted) {
        drop_window(session, window, false);
        if (session->now_ns - session->last_discard_saved_ns >= DISCARD_SAVE_PERIOD_NS &&
            store_writer_has_room(session->writer)) {
            session->last_discard_saved_ns = session->now_ns;
            store_writer_save(session->writer, NULL, false);
        }
    } else if (!snapshot->keys) {
        log_warning("%s: lost %u frames: the queue to the store is full", session->state.app,
                    window_frames(window));
        drop_window(session, window, true);
    } else {
        report(session, window, snapshot);
    }
    cJSON_Delete(snapshot->keys);
    cJSON_Delete(snapshot->memory);
    free(snapshot);
}

const struct windower_hooks session_window_hooks = {
    .gpu_time = gpu_time,
    .excludes_frame = excludes_frame,
    .frame_added = frame_added,
    .frame_settled = frame_settled,
    .window_closed = window_closed,
    .window_finished = window_finished,
};

static void emit_event(void *context, enum event_type type, cJSON *properties)
{
    struct session *session = context;
    if (!session_is_muted(session) && store_writer_has_room(session->writer)) {
        session_announce(session);
        struct event event = new_event(session, type, unix_ms());
        json_move_members(event.properties, properties);
        event.keys = cJSON_CreateObject();
        keys_add_strings(&session->keys, session->windower.position + 1, event.keys);
        store_writer_save(session->writer, &event, true);
    }
    cJSON_Delete(properties);
}

static void emit_trace(void *context, struct pending_trace *trace)
{
    struct session *session = context;
    if (session_is_muted(session))
        pending_trace_free(trace);
    else
        store_writer_add_trace(session->writer, trace);
}

static void save_state(void *context)
{
    struct session *session = context;
    if (store_writer_has_room(session->writer))
        store_writer_save(session->writer, NULL, false);
}

static void frame_overdue(void *context, const struct overdue_sample *sample)
{
    struct session *session = context;
    PROBES_CALL(&session->probes, frame_overdue, sample);
}

static void describe_freeze(void *context, struct probe_freeze *freeze)
{
    struct session *session = context;
    PROBES_CALL(&session->probes, describe_freeze, freeze);
}

const struct probe_services session_probe_services = {
    .emit_event = emit_event,
    .emit_trace = emit_trace,
    .save_state = save_state,
    .frame_overdue = frame_overdue,
    .describe_freeze = describe_freeze,
};
