#include "server/rollups/top.h"

#include <stdlib.h>

#include "common/base/array.h"

static int highest_first(const void *a, const void *b)
{
    const struct top_session *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank > y->rank ? -1 : 1;
    return (x->started_ms < y->started_ms) - (x->started_ms > y->started_ms);
}

void top_trim(struct top *top)
{
    size_t kept = top->order.limit;
    if (top->count <= kept)
        return;
    qsort(top->items, top->count, sizeof *top->items, highest_first);
    while (kept < top->count && highest_first(&top->items[kept - 1], &top->items[kept]) == 0)
        kept++;
    top->count = top->trimmed = kept;
}

void top_offer(struct top *top, uint64_t key, int64_t started_ms, const struct share *share)
{
    if (!share_is(share, top->order.only))
        return;
    top->total++;
    struct top_session session = {share_rank(share, started_ms, top->order.sort), started_ms, key};
    if (top->trimmed && highest_first(&session, &top->items[top->trimmed - 1]) > 0)
        return;
    top->items = array_grow(top->items, top->count, sizeof session);
    top->items[top->count++] = session;
    if (top->count / 2 >= max_u64(top->trimmed, top->order.limit))
        top_trim(top);
}
