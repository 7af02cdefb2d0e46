#include "daemon/session/orphan.h"

#include <stdlib.h>

#include "daemon/log/log.h"
#include "daemon/procfs/process.h"
#include "daemon/report/pace.h"
#include "daemon/session/store_writer.h"

#define CHECK_PERIOD_MS 1000U

/* A running game connects within a second, and may bring a denial of consent with it. */
#define HOLD_CHECKS 3U

/* Never a guess: a game that came back would end twice, and repeat its last frames. */
static bool game_has_gone(const struct ingest *ingest, const struct checkpoint *state)
{
    if (strcmp(state->boot_id, ingest->machine.boot_id) != 0 ||
        (state->pid && process_has_ended(state->pid)))
        return true;
    uint64_t start_ticks = process_start_ticks(state->pid);
    return start_ticks && state->start_ticks && start_ticks != state->start_ticks;
}

static void release_delivery(struct ingest *ingest, struct orphan *orphan)
{
    if (orphan->holds_delivery)
        deliver_release(ingest->deliver, orphan->state.app);
    orphan->holds_delivery = false;
}

void orphan_free(struct ingest *ingest, struct orphan *orphan)
{
    release_delivery(ingest, orphan);
    window_free(orphan->open);
    free(orphan);
}

static void drop(struct ingest *ingest, struct orphan *orphan)
{
    list_remove(&orphan->link);
    orphan_free(ingest, orphan);
}

/* Books the window that a clean stop saved, and hands it to the event if it is to be reported. */
static void add_tail(struct orphan *orphan, struct event *event)
{
    struct window *tail = orphan->open;
    if (!window_frames(tail) || tail->first_frame <= orphan->state.denied_through) {
        account_discard(&orphan->state.account, tail);
        return;
    }
    tail->end = WINDOW_SESSION_END;
    account_report(&orphan->state.account, tail, event->properties);
    pace_describe(tail, event->properties);
    event->window = tail;
    orphan->open = NULL;
}

static void end_orphan(struct ingest *ingest, struct orphan *orphan)
{
    struct checkpoint *state = &orphan->state;
    struct outlet *outlet = outlet_open(ingest, state, NULL);
    struct event event = outlet_new_event(outlet, "session_end", unix_ms());
    if (orphan->open)
        add_tail(orphan, &event);
    /* The game's count went with it. The last one known is that of the stored state. */
    checkpoint_describe_end(state, "unknown", account_frames(&state->account), event.properties);
    outlet_finish(outlet, &event, false);
    outlet_close(outlet);
    log_info("%s (pid %d): session %s ended while no daemon read it", state->app, state->pid,
             state->session_id);
    drop(ingest, orphan);
}

static void check_orphans(uv_timer_t *timer)
{
    struct ingest *ingest = CONTAINER_OF(timer, struct ingest, orphan_timer);
    LIST_EACH (struct orphan, orphan, &ingest->orphans) {
        struct checkpoint *state = &orphan->state;
        orphan->seen_gone = game_has_gone(ingest, state);
        /* A frozen game cannot connect, and one that goes on does so at once. */
        if (!orphan->seen_gone && state->frozen.since_ns)
            state->frozen.seen_ns = monotonic_ns();
        if (++orphan->checks >= HOLD_CHECKS)
            release_delivery(ingest, orphan);
    }
    /* A game that has gone may have left its ring waiting on the socket, with its true end. */
    ingest_catch_up(ingest);

    /* Of a game outside our PID namespace, only the next boot can tell that it has gone. */
    bool worth_watching = false;
    LIST_EACH (struct orphan, orphan, &ingest->orphans) {
        if (orphan->seen_gone)
            end_orphan(ingest, orphan);
        else
            worth_watching |= orphan->holds_delivery || orphan->state.pid;
    }
    if (!worth_watching)
        uv_timer_stop(timer);
}

static void adopt(void *context, const struct store_checkpoint *stored)
{
    struct ingest *ingest = context;
    struct orphan *orphan = xcalloc(1, sizeof *orphan);
    if (!checkpoint_parse(&orphan->state, stored->uid, stored->json)) {
        log_warning("the stored state of session %s is unreadable", stored->session_id);
        free(orphan);
        return;
    }
    orphan->open = window_load(stored->frames, stored->frames_size);
    orphan->holds_delivery = true;
    list_append(&ingest->orphans, &orphan->link);
}

int orphans_load(struct ingest *ingest)
{
    list_init(&ingest->orphans);
    uv_timer_init(ingest->loop, &ingest->orphan_timer);
    int error = store_each_checkpoint(ingest->store, adopt, ingest);
    LIST_EACH (struct orphan, orphan, &ingest->orphans)
        deliver_hold(ingest->deliver, orphan->state.app);
    if (!list_empty(&ingest->orphans))
        uv_timer_start(&ingest->orphan_timer, check_orphans, 0, CHECK_PERIOD_MS);
    return error;
}

void orphans_close(struct ingest *ingest)
{
    uv_close((uv_handle_t *)&ingest->orphan_timer, NULL);
    LIST_EACH (struct orphan, orphan, &ingest->orphans)
        drop(ingest, orphan);
}

void orphans_forget(struct ingest *ingest, uid_t uid, const char *app)
{
    LIST_EACH (struct orphan, orphan, &ingest->orphans)
        if ((uid == EVERY_USER || orphan->state.uid == uid) &&
            (!app || !strcmp(orphan->state.app, app)))
            drop(ingest, orphan);
}

struct orphan *orphan_claim(struct ingest *ingest, uid_t uid, const char *session_id)
{
    LIST_EACH (struct orphan, orphan, &ingest->orphans) {
        if (orphan->state.uid == uid && !strcmp(orphan->state.session_id, session_id)) {
            list_remove(&orphan->link);
            return orphan;
        }
    }
    return NULL;
}
