/*
 * A block is some sessions, added up in advance by several sets of keys. Each such
 * rollup has a row for each combination of its keys. A row also lists its sessions, so distinct
 * sessions and players stay exact when rows are merged, as when symbols join two stacks.
 *
 * A block consists of numbered parts, which are bytes for a store to keep. block_format.h has
 * their layout.
 */
#ifndef SERVER_ROLLUPS_BLOCK_H
#define SERVER_ROLLUPS_BLOCK_H

#include "server/rollups/top.h"
#include "server/rollups/totals.h"
#include "server/rollups/varint.h"

#define BLOCK_MAX_SESSIONS 2048
#define BLOCK_PARTS 96

ALLOCATES struct block_builder *block_builder_new(void);
/* It may be NULL. */
void block_builder_free(struct block_builder *builder);

/* Add a session, and then its slices with their histograms and all their names' ids. */
void block_builder_add_session(struct block_builder *builder, const struct session_info *session);
void block_builder_add_whole(void *builder, const struct slice *slice);
void block_builder_add_split(void *builder, const struct slice *slice);
void block_builder_add_hiccups(void *builder, const struct hiccup_slice *slice);

/*
 * Makes further parts, until it has made at least `bytes`. Those have `data`, and the caller frees
 * them. Returns whether more are left.
 */
bool block_builder_make(struct block_builder *builder, struct buffer parts[BLOCK_PARTS],
                        size_t bytes);

/* A stored block. */
struct block {
    size_t sessions;
    void (*read)(void *context, unsigned part, struct buffer *bytes); /* appends it */
    void (*fail)(void *context);                                      /* its bytes are damaged */
    void *context;
};

struct block_filter {
    int32_t first_day;
    int32_t last_day;
    uint64_t version; /* here and in the names, 0 keeps everything */
    uint64_t names[HICCUP_DIMENSIONS];
};

/* Whether blocks have a rollup that answers the grouping. */
bool block_can_add_up(const struct block_filter *filter, const struct grouping *grouping);
void block_add_up(const struct block *block, const struct block_filter *filter,
                  struct totals *totals);

/* Offers each session with its windows, or unless `stacks` is NULL with its hiccups of those. */
void block_rank(const struct block *block, const struct block_filter *filter,
                const struct id_map *stacks, struct top *top);

#endif
