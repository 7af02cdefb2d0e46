/* The list of sessions. */
#include <stdlib.h>
#include <string.h>

#include "server/api/routes.h"
#include "server/api/summary.h"

#define DEFAULT_LIMIT 50
#define MAX_LIMIT 1000
#define MAX_OFFSET 10000

enum sort {
    SORT_STARTED,
    SORT_LOST,
    SORT_HICCUPS,
    SORT_PLAYED,
};

enum only {
    ONLY_SLOW,
    ONLY_HANGS,
    ONLY_ABNORMAL,
    ONLY_ANY,
};

static const char *const sort_names[] = {"started", "lost_ms", "hiccups", "played_s", NULL};
static const char *const only_names[] = {"slow", "hangs", "abnormal", NULL};

struct candidate {
    uint64_t rank;
    struct summary summary;
};

struct listing {
    enum sort sort;
    enum only only;
    size_t wanted;
    struct candidate *candidates; /* it has room for twice as many */
    size_t count;
    uint64_t total;
    struct summary latest;
};

static uint64_t rank_of(const struct summary *summary, enum sort sort)
{
    static const enum measure measures[] = {[SORT_LOST] = MEASURE_LOST_MS,
                                            [SORT_HICCUPS] = MEASURE_HICCUPS,
                                            [SORT_PLAYED] = MEASURE_PLAYED_S};
    return sort == SORT_STARTED ? (uint64_t)summary->started_ms : summary->sums[measures[sort]];
}

static bool is_wanted(const struct summary *summary, enum only only)
{
    if (only == ONLY_SLOW)
        return summary_is_slow(summary);
    return only == ONLY_ANY ||
           summary->sums[only == ONLY_HANGS ? MEASURE_HANGS : MEASURE_ABNORMAL_ENDS] > 0;
}

static int highest_first(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    return x->rank == y->rank ? strcmp(x->summary.id, y->summary.id) : x->rank > y->rank ? -1 : 1;
}

static void keep_highest(struct listing *listing, size_t count)
{
    qsort(listing->candidates, listing->count, sizeof *listing->candidates, highest_first);
    while (listing->count > count)
        summary_free(&listing->candidates[--listing->count].summary);
}

static void close_session(struct listing *listing)
{
    if (!listing->latest.key || !is_wanted(&listing->latest, listing->only)) {
        summary_free(&listing->latest);
        return;
    }
    if (listing->count == 2 * listing->wanted)
        keep_highest(listing, listing->wanted);
    listing->candidates[listing->count++] =
        (struct candidate){rank_of(&listing->latest, listing->sort), listing->latest};
    listing->latest = (struct summary){0};
    listing->total++;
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
    struct listing listing = {
        .sort = (enum sort)call_choice(call, "sort", sort_names, SORT_STARTED),
        .only = (enum only)call_choice(call, "only", only_names, ONLY_ANY),
        .wanted = offset + call_number(call, "limit", 1, MAX_LIMIT, DEFAULT_LIMIT),
    };
    if (call->error_status)
        return NULL;
    listing.candidates = xcalloc(2 * listing.wanted, sizeof *listing.candidates);
    call->queries->each_slice(call->snapshot, &call->filter, 0, take_slice, &listing);
    close_session(&listing);
    keep_highest(&listing, listing.wanted);

    cJSON *json = cJSON_CreateObject();
    json_add_count(json, "total", listing.total);
    cJSON *list = json_add_array(json, "sessions");
    for (size_t i = offset; i < listing.count; i++)
        summary_add_json(json_add_item(list), &listing.candidates[i].summary);
    keep_highest(&listing, 0);
    free(listing.candidates);
    return json;
}

void get_sessions(struct request *request)
{
    call_serve(request, (const char *[]){"sort", "only", "limit", "offset", NULL}, answer);
}
