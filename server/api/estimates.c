#include "server/api/estimates.h"

#include <math.h>
#include <stdlib.h>

#include "server/api/figures.h"

/* A sample_rate that fewer sessions have may be forged. */
#define ENOUGH_SESSIONS 5
/* A lower rate counts as this one, which bounds the estimates. */
#define MIN_RATE 1e-5
/* Each band but the last costs a grouping, and anyone can make up rates. */
#define MAX_BANDS 16

/* A row of the table by rate, with the rate that it counts at. */
struct rated_row {
    const struct total *total;
    double rate;
};

/* The rows of one rate. The last band has all the lowest rates. */
struct band {
    size_t end;      /* the index after its last row */
    double sessions; /* added up over its rows */
    double scaled;   /* the same, each divided by its rate */
};

/* A game whose rate is 0 sends nothing, but what it has stored can be imported. */
static double rate_of(const struct total *total)
{
    double rate = strtod(total->names[0].text, NULL);
    return rate > 0 ? fmax(rate, MIN_RATE) : 1;
}

/* Of two that are as common, the higher, which gives the more modest estimate. */
static double commonest_rate(const struct table *by_rate)
{
    const struct total *best = NULL;
    for (size_t i = 0; i < by_rate->count; i++) {
        const struct total *row = &by_rate->rows[i];
        if (!best || row->sessions.all > best->sessions.all ||
            (row->sessions.all == best->sessions.all && rate_of(row) > rate_of(best)))
            best = row;
    }
    return best ? rate_of(best) : 1;
}

static int highest_first(const void *a, const void *b)
{
    const struct rated_row *x = a, *y = b;
    return (x->rate < y->rate) - (x->rate > y->rate);
}

/* Returns how many bands there are. */
static size_t make_bands(const struct rated_row *rows, size_t count, struct band bands[MAX_BANDS])
{
    size_t band_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (band_count < MAX_BANDS && (i == 0 || rows[i].rate != rows[i - 1].rate))
            bands[band_count++] = (struct band){0};
        struct band *band = &bands[band_count - 1];
        double sessions = (double)rows[i].total->sessions.all;
        *band =
            (struct band){i + 1, band->sessions + sessions, band->scaled + sessions / rows[i].rate};
    }
    return band_count;
}

/* For each of those bands, counts the distinct sessions that have its rate or a higher one. */
static void count_down_to(const struct call *call, const struct rated_row *rows,
                          const struct band *bands, size_t count, uint64_t *sessions)
{
    struct mapping rates = {0};
    for (size_t i = 0; i < bands[count - 1].end; i++)
        mapping_add(&rates, rows[i].total->names[0].id, 0);
    struct table tables[MAX_BANDS];
    for (size_t i = 0; i < count; i++) {
        struct group_key key = mapping_key(&rates, DIMENSION_SAMPLE_RATE, ID_DROPPED);
        key.count = bands[i].end;
        tables[i] = (struct table){.grouping.flags = TOTAL_SESSIONS, GROUP_BY(key)};
    }
    tables_read(call, &call->filter, tables, count);
    for (size_t i = 0; i < count; i++)
        sessions[i] = table_sum(&tables[i])->sessions.all;
    tables_free(tables, count);
    mapping_free(&rates);
}

/*
 * A session whose rate has changed is in several rows. The players in a sample are also in every
 * larger one, so the chance that a session is seen at all is its highest rate. It counts only
 * there.
 */
static double estimate_sessions(const struct call *call, const struct total *all,
                                const struct rated_row *rows, size_t count)
{
    struct band bands[MAX_BANDS];
    size_t band_count = make_bands(rows, count, bands);
    uint64_t down_to[MAX_BANDS], counted = 0;
    for (size_t i = 0; i < band_count; i++)
        down_to[i] = counted += (uint64_t)bands[i].sessions;
    if (band_count > 1 && counted > all->sessions.all)
        count_down_to(call, rows, bands, band_count - 1, down_to);

    double estimate = 0, above = 0;
    for (size_t i = 0; i < band_count; i++) {
        double sessions = (double)(i + 1 < band_count ? down_to[i] : all->sessions.all);
        estimate += (sessions - above) * bands[i].scaled / fmax(bands[i].sessions, 1);
        above = sessions;
    }
    return estimate;
}

void estimates_add_json(cJSON *json, const struct call *call, const struct total *all,
                        const struct table *by_rate)
{
    double commonest = commonest_rate(by_rate), sums[MEASURES] = {0};
    struct rated_row *rows = xcalloc(by_rate->count, sizeof *rows);
    struct cell rest = all->cell;
    for (size_t i = 0; i < by_rate->count; i++) {
        const struct total *row = &by_rate->rows[i];
        double rate = row->sessions.all >= ENOUGH_SESSIONS ? rate_of(row) : commonest;
        rows[i] = (struct rated_row){row, rate};
        for (enum measure k = 0; rate != commonest && k < MEASURE_FIRST_FAMILY; k++) {
            sums[k] += measure_value(&row->cell, k) / rate;
            rest.sums[k] -= min_u64(rest.sums[k], row->cell.sums[k]);
        }
    }
    for (enum measure k = 0; k < MEASURE_FIRST_FAMILY; k++)
        sums[k] += measure_value(&rest, k) / commonest;
    qsort(rows, by_rate->count, sizeof *rows, highest_first);

    cJSON *estimates = json_child(json, "estimates");
    json_add_rounded(estimates, "sessions", estimate_sessions(call, all, rows, by_rate->count));
    sums_add_json(estimates, sums);
    free(rows);
}
