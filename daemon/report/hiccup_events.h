/* What the events of a reported window say of its hiccups. */
#ifndef DAEMON_REPORT_HICCUP_EVENTS_H
#define DAEMON_REPORT_HICCUP_EVENTS_H

#include "daemon/report/event.h"
#include "daemon/report/settings.h"

/*
 * A token bucket in played time, which bounds the events of a game that stutters without end. All
 * zero is full.
 */
struct hiccup_allowance {
    uint64_t full_at_ns;
};

/*
 * Adds the causes and `hiccups_with_stack` to an event that has a window, and gives it its `hiccup`
 * events. The window began after `played_ns` of the session, and its times must not be sorted yet.
 */
void hiccup_events_add(struct event *event, const struct report_config *config, uint64_t played_ns,
                       struct hiccup_allowance *allowance);

#endif
