/* One session's share of a total, and the rules by which sessions are counted and ranked. */
#ifndef SERVER_ROLLUPS_SHARE_H
#define SERVER_ROLLUPS_SHARE_H

#include "server/store/query.h"

/* A session is slow if it lost more than this, which is 1% of its played time. */
#define SLOW_LOST_MS_PER_S 10

#define POOLS (1U << 4 * POOL_ID_LENGTH)

/* The sum of some slices of one session. All zero is empty. */
struct share {
    /* These four are in the units of a cell. */
    uint64_t played;
    uint64_t lost;
    uint64_t hiccups;
    uint64_t frames;

    uint64_t frames_total;
    enum share_flags {
        SHARE_START = 1 << 0,
        SHARE_HANG = 1 << 1,
        SHARE_ABNORMAL_END = 1 << 2,
    } flags;
};

struct share share_of(const struct amounts *amounts);
void share_add(struct share *sum, const struct share *more);

bool share_is(const struct share *share, enum session_kind kind);
uint64_t share_rank(const struct share *share, int64_t started_ms, enum session_sort sort);

/* Counts one more session. */
void session_counts_add_share(struct session_counts *counts, const struct share *share);
void session_counts_add(struct session_counts *sum, const struct session_counts *more);

/* A comparison's pool, below POOLS: the last two hexadecimal digits of the id, or else a hash. */
uint64_t session_pool(const char *session_id);

#endif
