#include "daemon/session/reports.h"

#include <stdlib.h>

#include "daemon/log/log.h"
#include "daemon/report/merge.h"
#include "daemon/session/events.h"

/* A game may cut in every frame, and each saved state costs a write to the disk. */
#define DISCARD_SAVE_PERIOD_NS NS_PER_S

/* Held windows are not yet in the queue to the store, so its limit does not bound their memory. */
#define MAX_HELD_WINDOWS 128

struct player_ids {
    char user[PROTO_TEXT_SIZE];
    char anonymous[PROTO_TEXT_SIZE];
};

/* A window, with the session's state when it closed. It is finished up to 17 frames later. */
struct report {
    struct event event; /* `properties` is NULL if the window could not be reported */
    struct key_totals totals;
    struct player_ids ids; /* at the last frame: another player may have signed in since */
    uint32_t cuts;
    bool found_queue_full;
    uint64_t finished_ns;

    bool answers_flush;
    uint32_t flush_ticket;
    struct report *next;
};

static enum event_type type_of(const struct window *window)
{
    if (window->end == WINDOW_SESSION_END)
        return EVENT_SESSION_END;
    return window->end == WINDOW_CUT_REPORT ? EVENT_CUT_REPORT : EVENT_PERFORMANCE_REPORT;
}

/* The answer can change while a window waits, because the player can deny consent at any time. */
static bool may_report(const struct session *session, const struct window *window)
{
    return window->end != WINDOW_DISCARDED && !session_is_muted(session) &&
           (!window_frames(window) ||
            consent_allows_frames(&session->state.consent, window->first_frame));
}

static bool is_reported(const struct session *session, const struct report *report)
{
    return report->event.properties && may_report(session, report->event.window);
}

static struct player_ids get_ids(const struct checkpoint *state)
{
    struct player_ids ids;
    memcpy(ids.user, state->user_id, sizeof ids.user);
    memcpy(ids.anonymous, state->anonymous_id, sizeof ids.anonymous);
    return ids;
}

static void set_ids(struct checkpoint *state, const struct player_ids *ids)
{
    memcpy(state->user_id, ids->user, sizeof ids->user);
    memcpy(state->anonymous_id, ids->anonymous, sizeof ids->anonymous);
}

/* ---- Leaving: into the account and the store ---- */

/* Adds the report's window to the account, and moves the report's contents into a new event. */
static struct event take_event(struct session *session, struct report *report)
{
    struct checkpoint *state = &session->state;
    struct event *draft = &report->event;
    struct window *window = draft->window;
    struct event event = session_new_event(session, draft->type, draft->unix_ms);
    event.keys = draft->keys;
    event.detail = draft->detail;
    draft->keys = draft->detail = NULL;
    json_move_members(event.properties, draft->properties);
    if (event.type != EVENT_CUT_REPORT) {
        keys_add_counters(&session->keys, &state->totals, &report->totals, event.keys);
        state->totals = report->totals;
    }
    if (window_frames(window)) {
        event.window = window;
        draft->window = NULL;
        hiccup_events_add(&event, &session->host.config, state->account.played_ns,
                          &session->reports.allowance);
    }
    account_report(&state->account, window, event.properties);
    return event;
}

static void send_report(struct session *session, struct report *report)
{
    struct event event = take_event(session, report);
    if (event.type == EVENT_PERFORMANCE_REPORT) {
        cJSON_Delete(session->last_report);
        session->last_report = cJSON_Duplicate(event.properties, true);
    }
    struct player_ids latest = get_ids(&session->state);
    set_ids(&session->state, &report->ids);
    store_writer_save(session->writer, &event, false);
    set_ids(&session->state, &latest);
}

static void send_end(struct session *session, struct report *report)
{
    struct event event;
    if (is_reported(session, report)) {
        event = take_event(session, report);
    } else {
        event = session_new_event(session, EVENT_SESSION_END, report->event.unix_ms);
        account_discard(&session->state.account, report->event.window);
    }
    checkpoint_describe_end(&session->state, session->end_reason, session->frames_total,
                            event.properties);
    PROBES_CALL(&session->probes, session_ended, event.properties);

    if (!session->state.announced)
        event_free(&event);
    store_writer_finish(session->writer, event.properties ? &event : NULL,
                        !strcmp(session->end_reason, "abnormal"));
}

static void discard(struct session *session, const struct window *window)
{
    account_discard(&session->state.account, window);
    if (session->now_ns - session->last_discard_saved_ns >= DISCARD_SAVE_PERIOD_NS &&
        store_writer_has_room(session->writer)) {
        session->last_discard_saved_ns = session->now_ns;
        store_writer_save(session->writer, NULL, false);
    }
}

/* Frees the report. */
static void leave(struct session *session, struct report *report)
{
    const struct window *window = report->event.window;
    if (is_reported(session, report))
        session_announce(session);
    session->state.cuts = report->cuts;
    if (window->end == WINDOW_SESSION_END) {
        send_end(session, report);
    } else if (is_reported(session, report)) {
        send_report(session, report);
    } else if (report->found_queue_full && may_report(session, window)) {
        log_warning("%s: lost %u frames: the queue to the store is full", session->state.app,
                    window_frames(window));
        account_lose(&session->state.account, window);
    } else {
        discard(session, window);
    }
    event_free(&report->event);
    free(report);
}

/* ---- Waiting to be merged ---- */

static void end_merge(struct session *session)
{
    struct report *report = session->reports.merging;
    if (!report)
        return;
    session->reports.merging = NULL;
    merge_finish(&report->event);
    leave(session, report);
}

/* Takes over the report. */
static void merge(struct session *session, struct report *report)
{
    struct reports *reports = &session->reports;
    uint64_t interval_ns = session->host.config.interval_ns;
    if (reports->merging &&
        (!is_reported(session, reports->merging) ||
         !merge_is_allowed(reports->merging->event.window, report->event.window, interval_ns)))
        end_merge(session);

    if (reports->merging) {
        merge_reports(&reports->merging->event, &report->event);
        reports->merging->ids = report->ids;
        reports->merging->cuts = report->cuts;
        free(report);
    } else {
        reports->merging = report;
    }
    if (merge_is_done(reports->merging->event.window, interval_ns))
        end_merge(session);
}

/* ---- Waiting for the probes ---- */

static void release_oldest(struct session *session)
{
    struct reports *reports = &session->reports;
    struct report *report = reports->oldest_held;
    reports->oldest_held = report->next;
    reports->held_count--;
    if (!report->next)
        reports->newest_held = NULL;

    bool answers_flush = report->answers_flush;
    uint32_t ticket = report->flush_ticket;
    if (report->event.type == EVENT_CUT_REPORT && is_reported(session, report)) {
        merge(session, report);
    } else {
        end_merge(session);
        leave(session, report);
    }
    if (answers_flush) {
        end_merge(session);
        store_writer_answer_flush(session->writer, ticket);
    }
}

/* Returns the deadline of the oldest window that is still held, or 0 if none is. */
static uint64_t release_ready(struct session *session, uint64_t now_ns)
{
    for (const struct report *report; (report = session->reports.oldest_held);) {
        uint64_t due_ns = report->finished_ns + PROBE_HICCUP_WAIT_NS;
        bool may_wait = now_ns < due_ns && session->reports.held_count <= MAX_HELD_WINDOWS;
        if (may_wait && is_reported(session, report) &&
            !window_hiccups_are_complete(&report->event.window->hiccups))
            return due_ns;
        release_oldest(session);
    }
    return 0;
}

void reports_window_closed(void *context, struct window *window)
{
    struct session *session = context;
    struct report *report = window->attachment = xcalloc(1, sizeof *report);
    struct event *event = &report->event;
    *event = (struct event){.type = type_of(window), .unix_ms = unix_ms(), .window = window};
    report->cuts = session->windower.cuts;
    report->found_queue_full =
        window->end != WINDOW_SESSION_END && !store_writer_has_room(session->writer);
    if (report->found_queue_full || !may_report(session, window))
        return;

    event->keys = cJSON_CreateObject();
    event->properties = cJSON_CreateObject();
    event->detail = cJSON_CreateObject();
    uint64_t frame = window_frames(window) ? window->last_frame : session->windower.position + 1;
    session_sample(session, frame, event->keys, &report->totals, event->properties);

    struct player_ids latest = get_ids(&session->state);
    session_read_ids(session, frame);
    report->ids = get_ids(&session->state);
    set_ids(&session->state, &latest);
}

void reports_window_finished(void *context, struct window *window)
{
    struct session *session = context;
    struct reports *reports = &session->reports;
    struct report *report = window->attachment;
    if (window_frames(window)) {
        struct probe_output output = {report->event.properties, report->event.detail};
        PROBES_CALL(&session->probes, window_finished, window,
                    is_reported(session, report) ? &output : NULL);
    }
    report->finished_ns = session->now_ns;
    *(reports->newest_held ? &reports->newest_held->next : &reports->oldest_held) = report;
    reports->newest_held = report;
    reports->held_count++;
    release_ready(session, session->now_ns);
}

struct window *reports_find_held(const struct reports *reports, uint64_t frame)
{
    for (const struct report *report = reports->oldest_held; report; report = report->next)
        if (window_has_frame(report->event.window, frame))
            return report->event.window;
    return NULL;
}

uint64_t reports_advance(struct session *session, uint64_t now_ns)
{
    uint64_t due_ns = release_ready(session, now_ns);
    const struct report *merging = session->reports.merging;
    /* After a denial, do not keep the player's ids and strings for any longer. */
    if (merging && (now_ns >= merging->finished_ns + session->host.config.interval_ns ||
                    !is_reported(session, merging)))
        end_merge(session);
    return due_ns;
}

void reports_flush(struct session *session, uint32_t ticket)
{
    struct report *newest = session->reports.newest_held;
    if (newest) {
        newest->answers_flush = true;
        newest->flush_ticket = ticket;
        return;
    }
    end_merge(session);
    store_writer_answer_flush(session->writer, ticket);
}

void reports_drain(struct session *session)
{
    while (session->reports.oldest_held)
        release_oldest(session);
    end_merge(session);
}
