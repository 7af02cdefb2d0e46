/*
 * Takes a session's finished windows to the store, in order. On its way a window may wait twice:
 *
 * 1. It is held while a probe is still to complete one of its hiccups, as are all later windows.
 * 2. A short cut window then waits to be merged with the next ones.
 *
 * A window enters the account only when it leaves. So a checkpoint never covers a frame that is
 * still waiting, and after a crash the next daemon reads that frame again or counts it as lost.
 */
#ifndef DAEMON_SESSION_REPORTS_H
#define DAEMON_SESSION_REPORTS_H

#include "daemon/report/hiccup_events.h"

struct session;
struct report;

/* All zero is empty. */
struct reports {
    struct report *oldest_held;
    struct report *newest_held;
    unsigned held_count;
    struct report *merging;
    struct hiccup_allowance allowance;
};

/* The hooks of windower.h, whose context is the session. */
void reports_window_closed(void *context, struct window *window);
void reports_window_finished(void *context, struct window *window);

/* The held window that has that frame, or NULL. */
struct window *reports_find_held(const struct reports *reports, uint64_t frame);

/* Sends what has waited long enough. Returns when a held window is due, or 0 if none is held. */
uint64_t reports_advance(struct session *session, uint64_t now_ns);

/* Lets hiccup_flush() return once all windows that are finished by now are stored. */
void reports_flush(struct session *session, uint32_t ticket);

/* Sends everything without waiting. */
void reports_drain(struct session *session);

#endif
