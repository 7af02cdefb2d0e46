/*
 * Chooses which of a game's quiet sessions share a new block.
 *
 * Those of one version and the same days, a cohort, make the best blocks: they have few rows, and
 * filters skip them whole. But anyone can make up versions and days. So once a game has many loose
 * sessions and small blocks, those are swept into one block, whatever their cohorts.
 */
#ifndef SERVER_STORE_SQLITE_GATHER_H
#define SERVER_STORE_SQLITE_GATHER_H

#include "server/store/sqlite/private.h"

/* Adds at most one stale block. Returns 1 if there was something to do, 0, or -errno. */
int gather_block(struct store *store, int64_t app, int64_t now_ms);

#endif
