/* The questions that span sessions. Blocks answer what they can, and slices the rest. */
#ifndef SERVER_STORE_SQLITE_ACROSS_H
#define SERVER_STORE_SQLITE_ACROSS_H

#include "server/store/sqlite/scan.h"

void across_add_up(struct scan *scan, const struct grouping *groupings, size_t count);

/*
 * Gives the slices of the first sessions in that order, with their texts, and returns how many
 * sessions there are. They are ranked by their hiccups with `stacks`, unless that is NULL.
 */
uint64_t across_give_top(struct scan *scan, const struct session_order *order,
                         const struct id_map *stacks, struct slice_taker *taker);

#endif
