/* What set a window's pace, and how much of it was stutter. */
#ifndef DAEMON_REPORT_PACE_H
#define DAEMON_REPORT_PACE_H

#include "daemon/report/window.h"

/* Adds `hiccups_ms_per_second`, and `bottleneck` if the window's times can tell. */
void pace_describe(const struct window *window, cJSON *properties);

/* Adds only `hiccups_ms_per_second`. */
void pace_describe_hiccups(const struct window *window, cJSON *properties);

#endif
