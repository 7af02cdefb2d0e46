/*
 * An orphan is a session that an earlier daemon left open. Its checkpoint waits in memory, so that
 * resuming needs no disk. If its game is found to have gone, it ends with the reason `unknown`.
 */
#ifndef DAEMON_SESSION_ORPHAN_H
#define DAEMON_SESSION_ORPHAN_H

#include "daemon/session/store_writer.h"

struct orphan {
    struct list link;
    struct checkpoint state;
    struct window *open; /* NULL unless that daemon stopped cleanly */
    unsigned checks;
    bool seen_gone;
    bool awaits_consent;
};

struct orphans {
    /* Set by the owner. */
    struct store_writers *writers;
    struct consent_registry *consent;
    const struct machine *machine;
    void (*catch_up)(void *context); /* takes in the games that are waiting on the sockets */
    void *context;

    struct list waiting;
    uv_timer_t timer;
};

/* Returns 0 or -errno. Call orphans_close() in either case. */
int orphans_load(struct orphans *orphans, uv_loop_t *loop, struct store *store);

/* Their checkpoints stay in the store for the next daemon. */
void orphans_close(struct orphans *orphans);

/* Ends the orphans whose game has gone, which a timer otherwise does each second. */
void orphans_check(struct orphans *orphans);

/* Drops that user's orphans, with their ids and frames: of one game, or with NULL of all games. */
void orphans_forget(struct orphans *orphans, uid_t uid, const char *app);

/* Takes that session's orphan out of the list, for the caller to free. NULL if there is none. */
struct orphan *orphan_claim(struct orphans *orphans, uid_t uid, const char *session_id);
void orphan_free(struct orphans *orphans, struct orphan *orphan);

#endif
