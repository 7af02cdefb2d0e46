/* Collects the answer to one grouping in bounded memory, from slices or from partial sums. */
#ifndef SERVER_ROLLUPS_TOTALS_H
#define SERVER_ROLLUPS_TOTALS_H

#include "server/rollups/id_map.h"
#include "server/rollups/share.h"

struct totals_row {
    struct total total;      /* it owns the histogram, and the texts, which may be NULL */
    struct distinct players; /* totals_finish() adds its count to the total's */

    /* The rest belongs to totals.c. */
    uint64_t session; /* whose slices are being added */
    struct share share;
};

struct totals {
    const struct grouping *grouping;
    struct id_map mappings[MAX_GROUP_KEYS];
    struct id_map by_ids;
    struct totals_row **rows;
    size_t count;
};

void totals_begin(struct totals *totals, const struct grouping *grouping);

/* Applies the mapping of the key at that index, if it has one. */
uint64_t totals_map(const struct totals *totals, size_t key, uint64_t id);

/*
 * The row with those names, whose ids have been mapped. It is made if need be, and lasts until the
 * next totals_trim().
 */
struct totals_row *totals_row(struct totals *totals, const struct name names[MAX_GROUP_KEYS]);

/* Drops the lightest rows if there are far more than the limit. Call it now and then. */
void totals_trim(struct totals *totals);

/* A slice's name for any key. */
struct name slice_name(const struct slice *slice, enum dimension dimension);
struct name hiccup_slice_name(const struct hiccup_slice *slice, enum dimension dimension);

/* Gives the text of a name that came without one. It need last only until the next total. */
struct name_source {
    const char *(*text_of)(void *context, uint64_t id);
    void *context;
};

/* Gives the totals within the limit to the grouping, and frees all. */
void totals_finish(struct totals *totals, const struct name_source *names);

/* Whether it has that dimension as a key. */
bool grouping_has(const struct grouping *grouping, enum dimension dimension);

/* Sorts totals by the scan that feeds them. All zero is empty. */
struct totals_scans {
    struct totals_scan {
        struct totals **totals;
        size_t count;
        enum scan_flags flags;
    } windows[2], hiccups; /* the windows whole, and split by scene */
};

void totals_scans_add(struct totals_scans *scans, struct totals *totals,
                      const struct filter *filter);
void totals_scans_free(struct totals_scans *scans);

/* Callbacks whose context is a `struct totals_scan`. A session's slices must come together. */
void totals_scan_slice(void *scan, const struct slice *slice);
void totals_scan_hiccup_slice(void *scan, const struct hiccup_slice *slice);

#endif
