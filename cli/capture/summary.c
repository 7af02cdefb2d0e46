#include "cli/capture/summary.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/sort.h"
#include "common/events/fields.h"

/* Radix selection: the time at a rank is found one digit at a time, with one pass for each. */
#define DIGIT_BITS 14
#define TIME_BITS (3 * DIGIT_BITS)
_Static_assert(PROTO_MAX_TIME_NS >> TIME_BITS == 0, "the digits hold any frame's time");

enum {
    PERCENTILE_50,
    PERCENTILE_95,
    PERCENTILE_99,
    FASTEST_OF_SLOWEST,
    SEARCHES,
};

struct radix_select {
    struct search {
        uint64_t rank; /* from 1, among the times that start with `found` */
        uint64_t found;
        uint64_t counts[1 << DIGIT_BITS];
    } searches[SEARCHES];
    int shift;

    double threshold_ns, sum_ns;
    double slowest_excess_ns; /* over the fastest of the slowest 1% */
    struct capture_summary *summary;
};

static int count_digits(void *context, const struct capture_frame *frame)
{
    struct radix_select *state = context;
    uint64_t digits = frame->interval_ns >> state->shift;
    for (struct search *search = state->searches; search < state->searches + SEARCHES; search++)
        if (digits >> DIGIT_BITS == search->found)
            search->counts[digits % COUNT_OF(search->counts)]++;
    return 0;
}

static void take_digit(struct search *search)
{
    size_t digit = 0;
    while (digit < COUNT_OF(search->counts) - 1 && search->rank > search->counts[digit])
        search->rank -= search->counts[digit++];
    search->found = search->found << DIGIT_BITS | digit;
    memset(search->counts, 0, sizeof search->counts);
}

static int add_up(void *context, const struct capture_frame *frame)
{
    struct radix_select *state = context;
    uint64_t ns = frame->interval_ns, slow_ns = state->searches[FASTEST_OF_SLOWEST].found;
    state->sum_ns += (double)ns;
    state->slowest_excess_ns += (double)(max_u64(ns, slow_ns) - slow_ns);
    state->summary->max_ns = max_u64(state->summary->max_ns, ns);
    state->summary->hiccups += is_hiccup(ns, state->threshold_ns);
    return 0;
}

static double per_second(double count, double ns)
{
    return ns > 0 ? count * 1e9 / ns : 0;
}

int capture_summarize(const struct capture_view *view, double threshold_ns,
                      struct capture_summary *out)
{
    *out = (struct capture_summary){0};
    int error = view_count(view, &out->counts);
    if (error || !out->counts.frames)
        return error;

    struct radix_select *state = xcalloc(1, sizeof *state);
    state->threshold_ns = threshold_ns;
    state->summary = out;
    struct search *searches = state->searches;
    uint64_t frames = out->counts.frames, slowest = nearest_rank(frames, 1, 100);
    searches[PERCENTILE_50].rank = nearest_rank(frames, 50, 100);
    searches[PERCENTILE_95].rank = nearest_rank(frames, 95, 100);
    searches[PERCENTILE_99].rank = nearest_rank(frames, 99, 100);
    searches[FASTEST_OF_SLOWEST].rank = frames - slowest + 1;

    for (int shift = TIME_BITS - DIGIT_BITS; shift >= 0 && !error; shift -= DIGIT_BITS) {
        state->shift = shift;
        error = view_each(view, count_digits, state);
        for (size_t i = 0; i < SEARCHES; i++)
            take_digit(&searches[i]);
    }
    if (!error)
        error = view_each(view, add_up, state);

    out->played_s = state->sum_ns / 1e9;
    out->fps = per_second((double)frames, state->sum_ns);
    out->fps_1_percent_low = per_second(1, (double)searches[FASTEST_OF_SLOWEST].found +
                                               state->slowest_excess_ns / (double)slowest);
    out->percentile_50_ns = searches[PERCENTILE_50].found;
    out->percentile_95_ns = searches[PERCENTILE_95].found;
    out->percentile_99_ns = searches[PERCENTILE_99].found;
    free(state);
    return error;
}
