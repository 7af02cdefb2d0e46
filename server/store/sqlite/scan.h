/* Reading the slices of sessions, one session at a time. */
#ifndef SERVER_STORE_SQLITE_SCAN_H
#define SERVER_STORE_SQLITE_SCAN_H

#include "server/rollups/id_map.h"
#include "server/store/sqlite/rollup.h"

/* A filter with its names looked up. The id 0 keeps everything, and no name has the id -1. */
struct scan {
    struct db *db;
    int64_t app;
    const struct filter *filter;
    int64_t version;
    int64_t names[HICCUP_DIMENSIONS];

    bool with_texts; /* without it, the names of slices have only their ids */
    struct id_map texts;
    size_t text_bytes;
};

struct scan scan_begin(struct db *db, int64_t app, const struct filter *filter, bool with_texts);
void scan_end(struct scan *scan);

/* The text of a name. It lasts until the scan is next used. */
const char *scan_text(struct scan *scan, uint64_t id);

struct session_visitor {
    void (*visit)(struct scan *scan, const struct session_info *session, void *context);
    void *context;
};

/* The sessions that the filter may keep slices of. The second has only those in no block. */
void scan_sessions(struct scan *scan, struct session_visitor visitor);
void scan_loose_sessions(struct scan *scan, struct session_visitor visitor);

/* The session with that key, if it has the filter's version and is in `block`, unless that is 0. */
void scan_session(struct scan *scan, uint64_t key, int64_t block, struct session_visitor visitor);

void scan_slices(struct scan *scan, const struct session_info *session, enum scan_flags flags,
                 void (*take)(void *context, const struct slice *slice), void *context);
void scan_hiccup_slices(struct scan *scan, const struct session_info *session,
                        void (*take)(void *context, const struct hiccup_slice *slice),
                        void *context);

/* The context of a visitor that gives each slice to `take_slice`, or else to `take_hiccups`. */
struct slice_taker {
    enum scan_flags flags;
    void (*take_slice)(void *context, const struct slice *slice);
    void (*take_hiccups)(void *context, const struct hiccup_slice *slice);
    void *context;
};

struct session_visitor scan_visitor(struct slice_taker *taker);

#endif
