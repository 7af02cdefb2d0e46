/* Merging cut windows, so that a game that pauses every few frames sends few events. */
#ifndef DAEMON_REPORT_MERGE_H
#define DAEMON_REPORT_MERGE_H

#include "daemon/report/event.h"

/* Whether the later window may join the earlier one, with that `interval` in the config. */
bool merge_is_allowed(const struct window *earlier, const struct window *later,
                      uint64_t interval_ns);

/* Whether the window is long enough to be sent. */
bool merge_is_done(const struct window *window, uint64_t interval_ns);

/* Makes `event` the report of both windows, and frees `later`. */
void merge_reports(struct event *event, struct event *later);

/* Corrects what depends on all the frames. Call it once, after the last merge. */
void merge_finish(struct event *event);

#endif
