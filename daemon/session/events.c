#include "daemon/session/events.h"

#include "proto/ring.h"

bool session_is_muted(const struct session *session)
{
    return !session->enabled || session->superseded ||
           !consent_allows_events(&session->state.consent);
}

struct event session_new_event(struct session *session, enum event_type type, int64_t unix_ms)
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
        session_new_event(session, EVENT_SESSION_START,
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

/* Reads the strings now: the game's log may no longer have them when the frame settles. */
static void list_hiccup(struct session *session, const struct frame *frame,
                        struct window_hiccups *hiccups)
{
    struct window_hiccup hiccup = {.frame = frame->id, .position = frame->position};
    if (window_hiccups_have_room(hiccups)) {
        hiccup.properties = cJSON_CreateObject();
        hiccup.strings = cJSON_CreateObject();
        keys_add_strings(&session->keys, frame->id, hiccup.strings);
    }
    window_hiccups_add(hiccups, hiccup);
}

static void describe_hiccup(struct session *session, const struct frame *frame)
{
    struct window_hiccups *hiccups = &windower_find(&session->windower, frame->id)->hiccups;
    struct window_hiccup *hiccup = window_hiccups_find(hiccups, frame->id);
    struct probe_hiccup found = {.strings = hiccup->strings, .properties = cJSON_CreateObject()};
    PROBES_CALL(&session->probes, describe_hiccup, frame, &found);
    hiccup->cause = found.cause;
    hiccup->incomplete = found.incomplete;
    window_hiccups_describe(hiccups, hiccup, found.properties);
}

static void frame_added(void *context, const struct frame *frame)
{
    struct session *session = context;
    session->recent_ns[session->recent_count++ % SESSION_RECENT_FRAMES] = frame->interval_ns;
    session->played_ns += frame->interval_ns;
    struct window *window = session->windower.open;
    string_tracker_add_frame(&session->string_tracker, &session->keys, frame, &window->strings);
    if (is_hiccup(frame->interval_ns, frame->threshold_ns))
        list_hiccup(session, frame, &window->hiccups);
    PROBES_CALL(&session->probes, frame_read, frame);
}

static void frame_settled(void *context, const struct frame *frame)
{
    struct session *session = context;
    PROBES_CALL(&session->probes, frame_settled, frame);
    if (is_hiccup(frame->interval_ns, frame->threshold_ns))
        describe_hiccup(session, frame);
}

const struct windower_hooks session_window_hooks = {
    .gpu_time = gpu_time,
    .excludes_frame = excludes_frame,
    .frame_added = frame_added,
    .frame_settled = frame_settled,
    .window_closed = reports_window_closed,
    .window_finished = reports_window_finished,
};

static void emit_event(void *context, enum event_type type, cJSON *properties)
{
    struct session *session = context;
    if (!session_is_muted(session) && store_writer_has_room(session->writer)) {
        session_announce(session);
        struct event event = session_new_event(session, type, unix_ms());
        json_move_members(event.properties, properties);
        json_add_float(event.properties, FIELD(session_played_seconds),
                       (double)session->played_ns / 1e9);
        event.keys = cJSON_CreateObject();
        keys_add_strings(&session->keys, session->windower.position + 1, event.keys);
        store_writer_save(session->writer, &event, true);
    }
    cJSON_Delete(properties);
}

static void complete_hiccup(void *context, uint64_t frame, cJSON *properties)
{
    struct session *session = context;
    struct window *window = windower_find(&session->windower, frame);
    if (!window)
        window = reports_find_held(&session->reports, frame);
    struct window_hiccup *hiccup = window ? window_hiccups_find(&window->hiccups, frame) : NULL;
    if (!hiccup || !hiccup->incomplete) {
        cJSON_Delete(properties);
        return;
    }
    hiccup->incomplete = false;
    window_hiccups_describe(&window->hiccups, hiccup, properties);
    session_advance_soon(session);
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
    .complete_hiccup = complete_hiccup,
    .emit_trace = emit_trace,
    .save_state = save_state,
    .frame_overdue = frame_overdue,
    .describe_freeze = describe_freeze,
};
