/* The `frame_parts` property of docs/events.md, which common/events/parts.h reads. */
#ifndef DAEMON_REPORT_FRAME_PARTS_H
#define DAEMON_REPORT_FRAME_PARTS_H

#include "daemon/report/window.h"

/*
 * Adds it if a string changed within the window. The parts have causes if `properties` has. The
 * window's times must not be sorted yet.
 */
void frame_parts_add(const struct window *window, cJSON *properties);

#endif
