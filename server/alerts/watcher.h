/* The thread that checks each game for alerts, and posts them until their webhook takes them. */
#ifndef SERVER_ALERTS_WATCHER_H
#define SERVER_ALERTS_WATCHER_H

#include "server/http/request.h"

/* `address` is where this server listens, and tells it from others on the same host. */
ALLOCATES struct watcher *watcher_new(const struct request *shared, const char *address,
                                      int stop_fd);
void watcher_free(struct watcher *watcher);

/* The thread's function, for a watcher. It returns once `stop_fd` is readable. */
void *watcher_run(void *context);

#endif
