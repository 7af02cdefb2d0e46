#include "server/store/sqlite/across.h"

#include <stdlib.h>

#include "server/rollups/top.h"
#include "server/store/sqlite/blocks.h"

static struct block_filter block_filter_of(const struct scan *scan)
{
    struct block_filter filter = {
        scan->filter->first_day, scan->filter->last_day, (uint64_t)scan->version, {0}};
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        filter.names[i] = (uint64_t)scan->names[i];
    return filter;
}

struct adding {
    struct block_filter filter;
    struct totals *totals;
    size_t count;
    bool has_unanswered;
};

static bool add_block(const struct block *block, void *context)
{
    const struct adding *adding = context;
    for (size_t i = 0; i < adding->count; i++)
        if (block_can_add_up(&adding->filter, adding->totals[i].grouping))
            block_add_up(block, &adding->filter, &adding->totals[i]);
    return !adding->has_unanswered;
}

static void add_session(struct scan *scan, const struct session_info *session, void *context)
{
    struct totals_scans *scans = context;
    for (size_t i = 0; i < COUNT_OF(scans->windows); i++)
        if (scans->windows[i].count)
            scan_slices(scan, session, scans->windows[i].flags, totals_scan_slice,
                        &scans->windows[i]);
    if (scans->hiccups.count)
        scan_hiccup_slices(scan, session, totals_scan_hiccup_slice, &scans->hiccups);
}

/* A total may need two texts at once. */
struct texts {
    struct scan *scan;
    char *latest[MAX_GROUP_KEYS];
    size_t count;
};

static const char *text_of(void *context, uint64_t id)
{
    struct texts *texts = context;
    char **text = &texts->latest[texts->count++ % MAX_GROUP_KEYS];
    free(*text);
    return *text = xstrdup(scan_text(texts->scan, id));
}

void across_add_up(struct scan *scan, const struct grouping *groupings, size_t count)
{
    struct adding adding = {.filter = block_filter_of(scan),
                            .totals = xcalloc(count, sizeof *adding.totals),
                            .count = count};
    struct totals_scans all = {0}, unanswered = {0};
    for (size_t i = 0; i < count; i++) {
        totals_begin(&adding.totals[i], &groupings[i]);
        totals_scans_add(&all, &adding.totals[i], scan->filter);
        if (!block_can_add_up(&adding.filter, &groupings[i])) {
            totals_scans_add(&unanswered, &adding.totals[i], scan->filter);
            adding.has_unanswered = true;
        }
    }
    blocks_scan(scan, &(struct block_visitor){add_block, &adding, .loose = {add_session, &all},
                                              .unanswered = {add_session, &unanswered}});
    totals_scans_free(&unanswered);
    totals_scans_free(&all);

    struct texts texts = {.scan = scan};
    for (size_t i = 0; i < count; i++)
        totals_finish(&adding.totals[i], &(struct name_source){text_of, &texts});
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        free(texts.latest[i]);
    free(adding.totals);
}

struct ranking {
    struct block_filter filter;
    const struct id_map *stacks;
    struct top top;

    /* Of the session whose slices are being read. */
    struct share share;
    bool has_slices;
};

static bool rank_block(const struct block *block, void *context)
{
    struct ranking *ranking = context;
    block_rank(block, &ranking->filter, ranking->stacks, &ranking->top);
    return true;
}

static void rank_slice(void *context, const struct slice *slice)
{
    struct ranking *ranking = context;
    struct share share = share_of(&slice->amounts);
    share_add(&ranking->share, &share);
    ranking->has_slices = true;
}

static void rank_hiccup_slice(void *context, const struct hiccup_slice *slice)
{
    struct ranking *ranking = context;
    if (!id_map_get(ranking->stacks, slice->stack_id))
        return;
    ranking->share.lost += slice->lost_ns;
    ranking->has_slices = true;
}

static void rank_session(struct scan *scan, const struct session_info *session, void *context)
{
    struct ranking *ranking = context;
    ranking->share = (struct share){0};
    ranking->has_slices = false;
    if (ranking->stacks)
        scan_hiccup_slices(scan, session, rank_hiccup_slice, ranking);
    else
        scan_slices(scan, session, 0, rank_slice, ranking);
    if (ranking->has_slices)
        top_offer(&ranking->top, session->key, session->started_ms, &ranking->share);
}

uint64_t across_give_top(struct scan *scan, const struct session_order *order,
                         const struct id_map *stacks, struct slice_taker *taker)
{
    struct ranking ranking = {
        .filter = block_filter_of(scan), .stacks = stacks, .top.order = *order};
    blocks_scan(scan,
                &(struct block_visitor){rank_block, &ranking, .loose = {rank_session, &ranking}});
    top_trim(&ranking.top);
    scan->with_texts = true;
    for (size_t i = 0; i < ranking.top.count; i++)
        scan_session(scan, ranking.top.items[i].key, 0, scan_visitor(taker));
    free(ranking.top.items);
    return ranking.top.total;
}
