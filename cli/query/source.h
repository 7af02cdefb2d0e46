/* Where questions about the store go: to the daemon, or with none running to the file. */
#ifndef CLI_QUERY_SOURCE_H
#define CLI_QUERY_SOURCE_H

#include "daemon/store/store.h"

struct source {
    int socket_fd;       /* or -1 */
    struct store *store; /* or NULL */
};

/*
 * The state_dir of that config, or for NULL of the one that a daemon would find. NULL if it sets
 * none or has a fault. The caller frees it.
 */
char *source_configured_dir(const char *config_path);

/* Where a daemon of this user keeps its store. NULL for a user without a home; free it. */
char *source_own_dir(void);

/*
 * With a `state_dir` it opens that store, and otherwise the daemon's or the user's own. Returns 0,
 * or -errno with the cause in `why`: -ENOENT if nothing was ever stored there.
 */
int source_open(struct source *source, const char *state_dir, enum store_mode mode,
                struct buffer *why);

/* A request of store_answer. On failure `out` says why. */
int source_ask(const struct source *source, const cJSON *request, struct buffer *out);

void source_close(struct source *source);

#endif
