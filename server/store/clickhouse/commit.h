/* The rows that some events add to the tables, and inserting them. */
#ifndef SERVER_STORE_CLICKHOUSE_COMMIT_H
#define SERVER_STORE_CLICKHOUSE_COMMIT_H

#include "server/store/clickhouse/private.h"

/* The slot of 1 ms, with which the column `counts` starts. Few frames are shorter. */
#define FIRST_STORED_SLOT (1 - HISTOGRAM_FIRST_BUCKET)

/* A row of `entries`. */
struct entry {
    const char *app;
    const char *session_id;
    const char *anonymous_id;
    const char *user_id;
    const char *end_reason;
    double sample_rate;

    /* The rows of one event agree in these. */
    uint64_t message;
    uint64_t arrival; /* from entry_next_arrival() */
    int64_t time_ms;

    unsigned kinds;
    int32_t day;
    const char *names[DIMENSIONS]; /* NULL or "" for none */
    const struct amounts *amounts;
    const struct moment *moment; /* or NULL */
    uint32_t report_index;
};

/* Nanoseconds since 1970, and never the same twice in a process. */
uint64_t entry_next_arrival(void);

struct commit {
    struct store *store;
    struct buffer events, names, refusals, apps;
    struct ids name_rows; /* see `stored_names` */
    struct hash_set has_name_row;
    struct commit_shard {
        struct buffer entries;
        struct changed_game {
            uint64_t app;
            struct ids sessions;
        } * games;
        size_t game_count;
    } * shards;
};

struct commit commit_new(struct store *store);
void commit_free(struct commit *commit);

void commit_add_entry(struct commit *commit, const struct entry *entry);
void commit_add_entries(struct commit *commit, const char *app, const struct event *event);
/* Has the session's slices made again. */
void commit_add_session(struct commit *commit, uint64_t app, uint64_t session);
/* The row of hiccup.events. */
void commit_add_event(struct commit *commit, const cJSON *row);
void commit_add_refusal(struct commit *commit, const char *app, const struct refusal *refusal);
/* Keeps the text of a name for that day's week, and returns its id. */
uint64_t commit_add_name(struct commit *commit, const char *app, enum dimension dimension,
                         const char *text, int32_t day);

/* Copies the rows of another commit. */
void commit_add_commit(struct commit *commit, const struct commit *other);

/* After a failure some rows may be in. Those events still count once when they come again. */
void commit_send(struct commit *commit, struct link *link);

#endif
