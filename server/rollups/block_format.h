/*
 * The layout of a block's parts. Stores keep them, so a change needs a migration, for which it is
 * enough to mark every block stale. Numbers are varints unless it says otherwise.
 */
#ifndef SERVER_ROLLUPS_BLOCK_FORMAT_H
#define SERVER_ROLLUPS_BLOCK_FORMAT_H

#include "server/rollups/block.h"

/* A session's place in these two is its number within the block. */
enum {
    PART_SESSIONS, /* for each, its key and started_ms */
    PART_PLAYERS,  /* for each, the hash_set_key() of its player, in 8 bytes of little endian */
    PART_FIRST_ROLLUP,
};

/*
 * Each rollup has these parts, and each part something for each row, so that a question reads only
 * the parts that it needs.
 */
enum column {
    /*
     * The ids of the rollup's keys in the order of `enum dimension`, the row's size in each further
     * column, and its size in the rest of this one. Then for windows its session_counts and its
     * packed amounts without the histogram, and for hiccups its sessions, count, lost_ns and
     * worst_ns.
     */
    COLUMN_HEADS,
    COLUMN_HISTOGRAMS, /* for windows, the packed amounts */
    COLUMN_MEMBERS,    /* its sessions' numbers, ascending, each as the step from the one before */
    COLUMN_SHARES,     /* for each of those, a `struct share`; for hiccups only its `lost` */
    COLUMNS,
};

#define KEY_BIT(dimension) (1U << (dimension))

enum slice_source {
    SOURCE_WHOLE,
    SOURCE_SPLIT, /* just the rollups of windows that have the scene as a key */
    SOURCE_HICCUPS,
    SOURCES,
};

struct rollup {
    enum slice_source source;
    unsigned keys; /* KEY_BIT() of each */
};

/* A question is answered from the first that has all the keys of its filter and its grouping. */
#define ROLLUPS 23
extern const struct rollup rollups[ROLLUPS];

static inline unsigned part_of(const struct rollup *rollup, enum column column)
{
    return PART_FIRST_ROLLUP + (unsigned)(rollup - rollups) * COLUMNS + column;
}

_Static_assert(PART_FIRST_ROLLUP + ROLLUPS * COLUMNS <= BLOCK_PARTS, "every part has a number");

#endif
