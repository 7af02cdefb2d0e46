/*
 * Rollups across sessions. gather.c puts sessions that have ended or gone quiet into blocks, and
 * upkeep.c stores the sums that rollups/block.h makes of each.
 *
 * A block's parts are never updated. When one of its sessions changes, that session becomes loose
 * and the block stale, until it is built anew without it. Queries read the slices of loose sessions
 * and of stale blocks, so their answers never depend on how far the building has come.
 */
#ifndef SERVER_STORE_SQLITE_BLOCKS_H
#define SERVER_STORE_SQLITE_BLOCKS_H

#include "server/rollups/block.h"
#include "server/store/sqlite/scan.h"

/* Of the slices in a block. This bounds the memory for building it. */
#define BLOCK_MAX_BYTES ((int64_t)8 * MIB)
#define BLOCK_MAX_SESSION_BYTES (BLOCK_MAX_BYTES / 8)

/* Roughly what a session's slices take in a block. It stops counting past the limit above. */
int64_t blocks_session_bytes(struct db *db, int64_t session);

#define SEVERAL_VERSIONS (-1)

/* What some sessions cover together. */
struct span {
    int64_t last_day;
    int64_t first_day;
    int64_t version; /* or SEVERAL_VERSIONS */
};

/* The sessions of a new block. */
struct members {
    int64_t keys[BLOCK_MAX_SESSIONS];
    int64_t count;
    int64_t bytes;
    struct span span;
};

/* The new block is stale. */
void blocks_add(struct db *db, int64_t app, const struct members *members);
void blocks_write_part(struct db *db, int64_t block, unsigned part, const struct buffer *bytes);
/* Its sessions must go to another block in the same transaction. */
void blocks_delete(struct db *db, int64_t block);

/* Call it in the transaction that changes or deletes a session, before that is done. */
void blocks_release_session(struct db *db, int64_t session);

void blocks_each_member(struct db *db, int64_t app, int64_t block, struct session_visitor visitor);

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
