/*
 * Rollups across sessions. Sessions that have ended or gone quiet are gathered in blocks, each of
 * one version and the same days, and rollups/block.h adds up each block in several ways.
 *
 * A block's parts are never updated. When one of its sessions changes, that session becomes loose
 * and the block stale, until it is built anew without it. Queries read the slices of loose sessions
 * and of stale blocks, so their answers never depend on how far the building has come.
 */
#ifndef SERVER_STORE_SQLITE_BLOCKS_H
#define SERVER_STORE_SQLITE_BLOCKS_H

#include "server/rollups/block.h"
#include "server/store/sqlite/scan.h"

/* Call it in the transaction that changes or deletes a session. */
void blocks_release_session(struct db *db, int64_t session);

/* What to do with the sessions that a filter may keep slices of. */
struct block_visitor {
    /* Returns false if the block cannot answer all of the question. */
    bool (*visit)(const struct block *block, void *context);
    void *context;
    struct session_visitor loose;      /* for those in no block or a stale one */
    struct session_visitor unanswered; /* for those of a block for which `visit` returned false */
};

void blocks_scan(struct scan *scan, const struct block_visitor *visitor);

#endif
