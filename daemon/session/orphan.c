#include "daemon/session/orphan.h"

#include <stdlib.h>

#include "daemon/log/log.h"
#include "daemon/procfs/process.h"
#include "daemon/report/hiccup_events.h"
#include "daemon/report/pace.h"
#include "daemon/report/saved_window.h"

#define CHECK_PERIOD_MS 1000U

/* A running game connects within a second, and may bring a denial of consent with it. */
#define CONSENT_CHECKS 3U

/* True only if that is certain. A game that came back would end twice, and repeat frames. */
static bool game_has_gone(const struct orphans *orphans, const struct checkpoint *state)
{
    if (strcmp(state->boot_id, orphans->machine->boot_id) != 0 ||
        (state->pid && process_has_ended(state->pid)))
        return true;
    uint64_t start_ticks = process_start_ticks(state->pid);
    return start_ticks && state->start_ticks && start_ticks != state->start_ticks;
}

static void stop_awaiting_consent(struct orphans *orphans, struct orphan *orphan)
{
    if (orphan->awaits_consent)
        consent_stop_awaiting(orphans->consent, orphan->state.app);
    orphan->awaits_consent = false;
}

void orphan_free(struct orphans *orphans, struct orphan *orphan)
{
    stop_awaiting_consent(orphans, orphan);
    window_free(orphan->open);
    free(orphan);
}

static void drop(struct orphans *orphans, struct orphan *orphan)
{
    list_remove(&orphan->link);
    orphan_free(orphans, orphan);
}

/* Counts the window that a clean stop saved, and hands it to the event if it may be reported. */
static void add_tail(struct orphan *orphan, const struct report_config *config, struct event *event)
{
    struct window *tail = orphan->open;
    if (!window_frames(tail) || !consent_allows_frames(&orphan->state.consent, tail->first_frame)) {
        account_discard(&orphan->state.account, tail);
        return;
    }
    tail->end = WINDOW_SESSION_END;
    event->window = tail;
    orphan->open = NULL;
    event->keys = cJSON_CreateObject();
    window_strings_add_last(&tail->strings, event->keys);
    hiccup_events_add(event, config, orphan->state.account.played_ns,
                      &(struct hiccup_allowance){0});
    account_report(&orphan->state.account, tail, event->properties);
    pace_describe(tail, event->properties);
}

static void end_orphan(struct orphans *orphans, struct orphan *orphan)
{
    struct checkpoint *state = &orphan->state;
    struct store_writer *writer = store_writer_open(orphans->writers, state, NULL);
    struct event event =
        checkpoint_new_event(state, orphans->machine, EVENT_SESSION_END, unix_ms());
    if (orphan->open)
        add_tail(orphan, &config_for_app(orphans->writers->remote->config, state->app)->report,
                 &event);
    /* The game's own count of frames is gone, so use the checkpoint's. */
    checkpoint_describe_end(state, "unknown", account_frames(&state->account), event.properties);
    store_writer_finish(writer, &event, false);
    store_writer_close(writer);
    log_info("%s (pid %d): session %s ended while no daemon read it", state->app, state->pid,
             state->session_id);
    drop(orphans, orphan);
}

void orphans_check(struct orphans *orphans)
{
    LIST_EACH (struct orphan, orphan, &orphans->waiting) {
        struct checkpoint *state = &orphan->state;
        orphan->seen_gone = game_has_gone(orphans, state);
        /* A game that had recovered from its hang would have connected by now. */
        if (!orphan->seen_gone && state->hang.since_ns)
            state->hang.seen_ns = monotonic_ns();
    }
    /* A game that has gone may have left its ring waiting on the socket, with its true end. */
    orphans->catch_up(orphans->context);
    LIST_EACH (struct orphan, orphan, &orphans->waiting)
        if (orphan->seen_gone)
            end_orphan(orphans, orphan);
}

static void on_timer(uv_timer_t *timer)
{
    struct orphans *orphans = CONTAINER_OF(timer, struct orphans, timer);
    bool worth_watching = false;
    LIST_EACH (struct orphan, orphan, &orphans->waiting) {
        if (++orphan->checks >= CONSENT_CHECKS)
            stop_awaiting_consent(orphans, orphan);
        /* A game outside our PID namespace has no pid to watch. It ends after the next boot. */
        worth_watching |= orphan->awaits_consent || orphan->state.pid;
    }
    orphans_check(orphans);
    if (!worth_watching || list_empty(&orphans->waiting))
        uv_timer_stop(timer);
}

static void adopt(void *context, const struct store_checkpoint *stored)
{
    struct orphans *orphans = context;
    struct orphan *orphan = xcalloc(1, sizeof *orphan);
    if (!checkpoint_parse(&orphan->state, stored->uid, stored->json)) {
        log_warning("the stored state of session %s is unreadable", stored->session_id);
        free(orphan);
        return;
    }
    orphan->open = window_load(stored->frames, stored->frames_size);
    orphan->awaits_consent = true;
    list_append(&orphans->waiting, &orphan->link);
}

int orphans_load(struct orphans *orphans, uv_loop_t *loop, struct store *store)
{
    list_init(&orphans->waiting);
    uv_timer_init(loop, &orphans->timer);
    int error = store_each_checkpoint(store, adopt, orphans);
    LIST_EACH (struct orphan, orphan, &orphans->waiting)
        consent_await_answer(orphans->consent, orphan->state.app);
    if (!list_empty(&orphans->waiting))
        uv_timer_start(&orphans->timer, on_timer, 0, CHECK_PERIOD_MS);
    return error;
}

void orphans_close(struct orphans *orphans)
{
    uv_close((uv_handle_t *)&orphans->timer, NULL);
    LIST_EACH (struct orphan, orphan, &orphans->waiting)
        drop(orphans, orphan);
}

void orphans_forget(struct orphans *orphans, uid_t uid, const char *app)
{
    LIST_EACH (struct orphan, orphan, &orphans->waiting)
        if ((uid == ANY_UID || orphan->state.uid == uid) &&
            (!app || !strcmp(orphan->state.app, app)))
            drop(orphans, orphan);
}

struct orphan *orphan_claim(struct orphans *orphans, uid_t uid, const char *session_id)
{
    LIST_EACH (struct orphan, orphan, &orphans->waiting) {
        if (orphan->state.uid == uid && !strcmp(orphan->state.session_id, session_id)) {
            list_remove(&orphan->link);
            return orphan;
        }
    }
    return NULL;
}
