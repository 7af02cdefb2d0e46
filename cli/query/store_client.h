/* Sends requests about the store to the daemon, or with none running opens the store itself. */
#ifndef CLI_QUERY_STORE_CLIENT_H
#define CLI_QUERY_STORE_CLIENT_H

#include "daemon/store/store.h"

struct store_client {
    int socket_fd;       /* or -1 */
    struct store *store; /* or NULL */
};

/*
 * Returns the state_dir of that config, or for NULL of the config that a daemon would find. Returns
 * NULL if the config sets none or is invalid. The caller frees the result.
 */
char *configured_state_dir(const char *config_path);

/* Where a daemon of this user keeps its store. NULL for a user without a home; free it. */
char *own_state_dir(void);

/*
 * With a `state_dir` it opens that store, and otherwise the daemon's or the user's own. Returns 0,
 * or -errno with the cause in `why`: -ENOENT if nothing was ever stored there.
 */
int store_client_open(struct store_client *client, const char *state_dir, enum store_mode mode,
                      struct buffer *why);

/* Takes the requests of store_answer(). `out` gets the answer, or the cause of a failure. */
int store_client_ask(const struct store_client *client, const cJSON *request, struct buffer *out);

void store_client_close(struct store_client *client);

#endif
