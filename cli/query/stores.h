/* The stores that hold this user's events. Every command finds them here. */
#ifndef CLI_QUERY_STORES_H
#define CLI_QUERY_STORES_H

#include "cli/query/store_client.h"

/* In the user's state directory: the stores of `hiccup run`, and links to those kept elsewhere. */
#define PRIVATE_STORES "private"

struct stores {
    struct store_location *items; /* the first is the daemon's, or else the user's own */
    size_t count;
};

/*
 * Finds the running daemon's store, the user's own, a bundle's and those of `hiccup run`, each
 * once. If a config or the daemon cannot be read, the list may lack one: it then returns -errno,
 * with the cause in `why`. Call stores_free() in either case.
 */
int stores_find(struct stores *stores, struct buffer *why);

/* Only the store in that folder, to be opened directly. The folder must exist. */
int stores_at(struct stores *stores, const char *state_dir, struct buffer *why);

/* Only the running daemon's store, or none. */
int stores_of_daemon(struct stores *stores, struct buffer *why);

/* The store in that folder, however its path is spelled, or NULL. */
const struct store_location *stores_lookup(const struct stores *stores, const char *state_dir);

void stores_free(struct stores *stores);

/* Sets `*folder` to the config's state_dir, to be freed, or to NULL. Returns 0 or -errno. */
int stores_configured_dir(const char *config_path, char **folder, struct buffer *why);

/* Makes stores_find() include the store in that folder from now on. Returns 0 or -errno. */
int stores_record(const char *state_dir);

#endif
