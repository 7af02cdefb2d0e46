/*
 * One download of a settings file, on a thread of its own, which also checks the file and saves it
 * in the cache. Call these on the loop.
 */
#ifndef DAEMON_REMOTE_FETCH_H
#define DAEMON_REMOTE_FETCH_H

#include <uv.h>

#include "common/remote/settings.h"
#include "daemon/config/config.h"

/*
 * Takes over `settings`, which is NULL unless a good file came. `problem` is "" if nothing went
 * wrong, or if the fetch was cancelled. It holds no secret. The fetch is freed afterwards.
 */
typedef void fetch_done(void *context, struct remote_settings *settings, const char *problem);

struct fetch;

/* Copies what it needs. `done` is called on a later turn of the loop. */
struct fetch *fetch_start(uv_loop_t *loop, const struct segment_config *config,
                          const char *state_dir, fetch_done *done, void *context);

/* No further byte is sent. `done` still follows. */
void fetch_cancel(struct fetch *fetch);

/*
 * For the daemon's end: cancels the fetch, and `done` is never called. It waits for the thread,
 * unless that is stuck in a DNS lookup. Running the loop once more frees the fetch.
 */
void fetch_abandon(struct fetch *fetch);

#endif
