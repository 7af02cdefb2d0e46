#include "server/rollups/share.h"

#include <stdlib.h>
#include <string.h>

struct share share_of(const struct amounts *amounts)
{
    const uint64_t *sums = amounts->cell.sums;
    return (struct share){
        .played = sums[MEASURE_PLAYED_S],
        .lost = sums[MEASURE_LOST_MS],
        .hiccups = sums[MEASURE_HICCUPS],
        .frames = sums[MEASURE_FRAMES],
        .frames_total = amounts->frames_total,
        .flags = (amounts->has_start ? SHARE_START : 0) | (sums[MEASURE_HANGS] ? SHARE_HANG : 0) |
                 (sums[MEASURE_ABNORMAL_ENDS] ? SHARE_ABNORMAL_END : 0),
    };
}

void share_add(struct share *sum, const struct share *more)
{
    sum->played += more->played;
    sum->lost += more->lost;
    sum->hiccups += more->hiccups;
    sum->frames += more->frames;
    sum->frames_total = max_u64(sum->frames_total, more->frames_total);
    sum->flags |= more->flags;
}

bool share_is(const struct share *share, enum session_kind kind)
{
    if (kind == ONLY_SLOW)
        return share->played > 0 && share->lost > SLOW_LOST_MS_PER_S * share->played;
    return kind == ONLY_ANY ||
           (share->flags & (kind == ONLY_HANGS ? SHARE_HANG : SHARE_ABNORMAL_END));
}

uint64_t share_rank(const struct share *share, int64_t started_ms, enum session_sort sort)
{
    const uint64_t ranks[] = {[SORT_STARTED] = (uint64_t)started_ms,
                              [SORT_LOST] = share->lost,
                              [SORT_HICCUPS] = share->hiccups,
                              [SORT_PLAYED] = share->played};
    return ranks[sort];
}

void session_counts_add_share(struct session_counts *counts, const struct share *share)
{
    uint64_t uncovered =
        share->frames_total - min_u64(share->frames_total, share->frames / MEASURE_ONE);
    counts->all++;
    counts->with_frames += share->played > 0;
    counts->with_hiccups += share->hiccups > 0;
    counts->slow += share_is(share, ONLY_SLOW);
    counts->uncovered_frames += uncovered;
    if (share->flags & SHARE_START)
        counts->uncovered_frames_if_started += uncovered;
}

void session_counts_add(struct session_counts *sum, const struct session_counts *more)
{
    sum->all += more->all;
    sum->with_frames += more->with_frames;
    sum->with_hiccups += more->with_hiccups;
    sum->slow += more->slow;
    sum->uncovered_frames += more->uncovered_frames;
    sum->uncovered_frames_if_started += more->uncovered_frames_if_started;
}

/* An id that is no UUID gets one of the same pools, so that forged ids cannot multiply them. */
uint64_t session_pool(const char *session_id)
{
    size_t length = strlen(session_id);
    const char *end = session_id + length - min_u64(length, POOL_ID_LENGTH);
    if (strspn(end, "0123456789abcdef") == POOL_ID_LENGTH)
        return strtoul(end, NULL, 16);
    return hash_set_key(end) % POOLS;
}
