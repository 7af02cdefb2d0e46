/* The frame statistics of docs/events.md. */
#ifndef DAEMON_REPORT_STATISTICS_H
#define DAEMON_REPORT_STATISTICS_H

#include "daemon/report/window.h"

#define STATISTICS_MAX_SAMPLES 2048U

/* All but the samples, for a window with at least one frame. It sorts the window's times. */
void statistics_add(struct window *window, cJSON *properties);

/* The few that a part of `frame_parts` has. It sorts the times too. */
void statistics_add_part(struct window *part, cJSON *properties);

/* Sets the samples of a sorted window to at most `limit` values each; 0 removes them. */
void statistics_set_samples(const struct window *window, unsigned limit, cJSON *properties);

#endif
