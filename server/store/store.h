/*
 * Where the server keeps everything but debug files. `struct store_ops` is all that a kind of store
 * implements; sqlite/ and clickhouse/ do. Every operation is safe from any thread, and from other
 * processes on the same data. One that fails returns -errno and has logged the cause.
 */
#ifndef SERVER_STORE_STORE_H
#define SERVER_STORE_STORE_H

#include "server/base/settings.h"
#include "server/store/event.h"

enum role {
    ROLE_WRITE,
    ROLE_SYMBOLS,
    ROLE_READ,
    ROLE_ADMIN,
    ROLES,
};

#define KEY_HASH_SIZE 65

struct key {
    char hash[KEY_HASH_SIZE]; /* SHA-256, in hexadecimal */
    enum role role;
    char app[PROTO_NAME_SIZE]; /* "" for all games */
    int64_t created_ms;
};

#define REFUSAL_SIZE 128

/* Invalid events that share a reason. The reason is the server's own text, never the sender's. */
struct refusal {
    char reason[REFUSAL_SIZE];
    uint64_t count;
    int64_t last_ms;
};

/* What one request brought for one game. */
struct batch {
    const char *app;
    struct event *events;
    size_t event_count;
    struct refusal *refusals;
    size_t refusal_count;

    size_t added; /* set by add_batch(): the events that the store did not have already */
};

/* What a store has of one player. */
struct player_data {
    uint64_t sessions;
    uint64_t events; /* those that are still kept whole */
};

struct store_usage {
    uint64_t game_bytes; /* roughly what the game's events and figures take */
    uint64_t free_bytes; /* on the disk that they go to */
};

struct store;
struct query_ops;    /* see query.h */
struct document_ops; /* see documents.h */

struct store_ops {
    void (*close)(struct store *store);

    /* Returns 0 once all of it is stored. After an error it can be added again, and counts once. */
    int (*add_batch)(struct store *store, struct batch *batch);
    /*
     * As add_batch(), but it keeps no pointer into the batch and returns at once. Another thread
     * calls `done` with the result. It is NULL unless the store needs thousands of batches to wait.
     */
    void (*submit_batch)(struct store *store, const struct batch *batch,
                         void (*done)(void *context, int error), void *context);
    /* Most recent first. The caller frees the list. */
    int (*list_refusals)(struct store *store, const char *app, struct refusal **list,
                         size_t *count);

    /*
     * Deletes each session of the game in which an event has that anonymousId or userId, with its
     * events and its part in every sum. Their messageIds stay known, so a copy counts as a
     * duplicate. `id` is not "". With `dry_run` it only counts. After an error, call it again.
     */
    int (*delete_player)(struct store *store, const char *app, const char *id, bool dry_run,
                         struct player_data *found);
    /* It must be cheap: the collector calls it for each busy write key, at least once a second. */
    int (*measure)(struct store *store, const char *app, struct store_usage *usage);

    int (*add_key)(struct store *store, const struct key *key);
    /* These two return -ENOENT if there is no such key. */
    int (*find_key)(struct store *store, const char *hash, struct key *key);
    int (*remove_key)(struct store *store, const char *hash);
    /* Oldest first. The caller frees the list. */
    int (*list_keys)(struct store *store, struct key **list, size_t *count);

    /* Deletes a little of what is past its retention. Returns 1 if more is left, or 0. */
    int (*expire)(struct store *store, int64_t now_ms);
    /*
     * Does a little of the work that makes queries faster, and changes no answer. Returns as
     * expire() does. It is NULL if the store needs none.
     */
    int (*roll_up)(struct store *store, int64_t now_ms);
    /* Writes a consistent copy into that empty folder, while others go on writing. */
    int (*back_up)(struct store *store, const char *folder);
};

struct store {
    const struct store_ops *ops;
    const struct query_ops *queries;
    const struct document_ops *documents;
    const struct settings *settings;
};

#endif
