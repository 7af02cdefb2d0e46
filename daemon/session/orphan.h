/*
 * Sessions that an earlier daemon left open. Each waits in memory for its game, so that going on
 * needs no disk, and ends as `unknown` once the game is seen to have gone.
 */
#ifndef DAEMON_SESSION_ORPHAN_H
#define DAEMON_SESSION_ORPHAN_H

#include "daemon/session/checkpoint.h"
#include "daemon/session/ingest.h"

struct orphan {
    struct list link;
    struct checkpoint state;
    struct window *open; /* NULL unless that daemon stopped cleanly */
    unsigned checks;
    bool seen_gone;
    bool holds_delivery;
};

/* Returns 0 or -errno. */
int orphans_load(struct ingest *ingest);

/* Leaves them to the next daemon. */
void orphans_close(struct ingest *ingest);

/* Drops that user's, with their ids and frames: of one game, or with NULL of all. */
#define EVERY_USER ((uid_t)-1)
void orphans_forget(struct ingest *ingest, uid_t uid, const char *app);

/* Takes that session's orphan out of the list; NULL if it has none. */
struct orphan *orphan_claim(struct ingest *ingest, uid_t uid, const char *session_id);
void orphan_free(struct ingest *ingest, struct orphan *orphan);

#endif
