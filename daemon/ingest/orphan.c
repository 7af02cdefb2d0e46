#include "daemon/ingest/orphan.h"

#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/ingest/outlet.h"
#include "daemon/ingest/process.h"

#define CHECK_PERIOD_MS 1000U

/* A running game connects within a second, and may bring a denial of consent with it. */
#define HOLD_CHECKS 3U

/* A game in another PID namespace, or one that /proc hides, gets an hour. */
#define UNSEEN_CHECKS 3600U

static bool game_has_gone(const struct ingest *ingest, const struct orphan *orphan)
{
    const struct checkpoint *state = &orphan->state;
    if (strcmp(state->boot_id, ingest->machine.boot_id) != 0 ||
        (state->pid && process_has_ended(state->pid)))
        return true;
    uint64_t start_ticks = process_start_ticks(state->pid);
    if (!start_ticks || !state->start_ticks)
        return orphan->checks >= UNSEEN_CHECKS;
    return start_ticks != state->start_ticks;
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

static void end_orphan(struct ingest *ingest, struct orphan *orphan)
{
    struct checkpoint *state = &orphan->state;
    struct outlet *outlet = outlet_open(ingest, state, NULL);
    struct event event = outlet_new_event(outlet, "session_end", unix_ms());
    struct window *tail = orphan->open;
    if (tail) {
        tail->end = WINDOW_SESSION_END;
        if (window_frames(tail) && tail->first_frame <= state->denied_through) {
            account_discard(&state->account, tail);
        } else {
            account_report(&state->account, tail, event.properties);
            event.window = window_frames(tail) ? tail : NULL;
            orphan->open = event.window ? NULL : tail;
        }
    }
    json_add_text(event.properties, "end_reason", "unknown");
    /* The game's count went with it. The last one known is that of the stored state. */
    account_describe(&state->account, account_frames(&state->account), event.properties);
    outlet_finish(outlet, &event, false);
    outlet_close(outlet);
    log_info("%s (pid %d): session %s ended while no daemon ran", state->app, state->pid,
             state->session_id);
    list_remove(&orphan->link);
    orphan_free(ingest, orphan);
}

static void check_orphans(uv_timer_t *timer)
{
    struct ingest *ingest = CONTAINER_OF(timer, struct ingest, orphan_timer);
    LIST_EACH (struct orphan, orphan, &ingest->orphans) {
        orphan->seen_gone = game_has_gone(ingest, orphan);
        if (++orphan->checks >= HOLD_CHECKS)
            release_delivery(ingest, orphan);
    }
    /* A game that has gone may have left its ring waiting on the socket, with its true end. */
    ingest_catch_up(ingest);
    LIST_EACH (struct orphan, orphan, &ingest->orphans)
        if (orphan->seen_gone)
            end_orphan(ingest, orphan);
    if (list_empty(&ingest->orphans))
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
    LIST_EACH (struct orphan, orphan, &ingest->orphans) {
        list_remove(&orphan->link);
        orphan_free(ingest, orphan);
    }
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
