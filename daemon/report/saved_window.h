/* The open window as a clean stop leaves it in the checkpoint. */
#ifndef DAEMON_REPORT_SAVED_WINDOW_H
#define DAEMON_REPORT_SAVED_WINDOW_H

#include "common/base/buffer.h"
#include "daemon/report/window.h"

/* Loading returns NULL unless the bytes hold all of a window's times. */
void window_save(const struct window *window, struct buffer *out);
struct window *window_load(const void *bytes, size_t size);

#endif
