/* The last good settings file of each URL, kept in the state directory. Both calls may block. */
#ifndef DAEMON_REMOTE_CACHE_H
#define DAEMON_REMOTE_CACHE_H

#include "common/remote/settings.h"

/* NULL if there is none, or if it is damaged, which is logged. The caller frees it. */
struct remote_settings *cache_load(const char *state_dir, const char *url,
                                   int64_t *fetched_unix_ms);

/* Replaces the file atomically. Returns 0 or -errno. */
int cache_save(const char *state_dir, const char *url, const struct buffer *text);

#endif
