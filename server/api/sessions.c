/* The list of sessions. */
#include <stdlib.h>
#include <string.h>

#include "server/api/routes.h"
#include "server/api/summary.h"

#define DEFAULT_LIMIT 50
#define MAX_LIMIT 1000
#define MAX_OFFSET 10000

static const char *const sort_names[] = {"started", "lost_ms", "hiccups", "played_s", NULL};
static const char *const only_names[] = {"slow", "hangs", "abnormal", NULL};

struct listing {
    struct session_order order;
    struct summary *candidates; /* it has room for twice the limit */
    size_t count;
    struct summary latest;
};

static int highest_first(const void *a, const void *b, void *context)
{
    const struct summary *x = a, *y = b;
    const struct session_order *order = context;
    uint64_t x_rank = share_rank(&x->share, x->started_ms, order->sort);
    uint64_t y_rank = share_rank(&y->share, y->started_ms, order->sort);
    if (x_rank != y_rank)
        return x_rank > y_rank ? -1 : 1;
    return x->started_ms == y->started_ms  ? strcmp(x->id, y->id)
           : x->started_ms > y->started_ms ? -1
                                           : 1;
}

static void keep_highest(struct listing *listing, size_t count)
{
    qsort_r(listing->candidates, listing->count, sizeof *listing->candidates, highest_first,
            &listing->order);
    while (listing->count > count)
        summary_free(&listing->candidates[--listing->count]);
}

static void close_session(struct listing *listing)
{
    if (!listing->latest.key || !share_is(&listing->latest.share, listing->order.only)) {
        summary_free(&listing->latest);
        return;
    }
    if (listing->count == 2 * listing->order.limit)
        keep_highest(listing, listing->order.limit);
    listing->candidates[listing->count++] = listing->latest;
    listing->latest = (struct summary){0};
}

static void take_slice(void *context, const struct slice *slice)
{
    struct listing *listing = context;
    if (listing->latest.key != slice->session->key)
        close_session(listing);
    summary_add(&listing->latest, slice);
}

static cJSON *answer(struct call *call)
{
    size_t offset = call_number(call, "offset", 0, MAX_OFFSET, 0);
    struct session_order order = {
        .sort = (enum session_sort)call_choice(call, "sort", sort_names, SORT_STARTED),
        .only = (enum session_kind)call_choice(call, "only", only_names, ONLY_ANY),
        .limit = offset + call_number(call, "limit", 1, MAX_LIMIT, DEFAULT_LIMIT),
    };
    if (call->error_status)
        return NULL;
    struct listing listing = {.order = order,
                              .candidates = xcalloc(2 * order.limit, sizeof(struct summary))};
    uint64_t total =
        call->queries->each_top_slice(call->snapshot, &call->filter, &order, take_slice, &listing);
    close_session(&listing);
    keep_highest(&listing, order.limit);

    cJSON *json = cJSON_CreateObject();
    json_add_count(json, "total", total);
    cJSON *list = json_add_array(json, "sessions");
    for (size_t i = offset; i < listing.count; i++)
        summary_add_json(json_add_item(list), &listing.candidates[i]);
    keep_highest(&listing, 0);
    free(listing.candidates);
    return json;
}

void get_sessions(struct request *request)
{
    call_serve(request, PARAMETERS(FILTERS, "sort", "only", "limit", "offset"), answer);
}
