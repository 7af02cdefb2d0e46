/*
 * Frame times on OpenTelemetry's exponential buckets, in ms: at scale s, bucket i holds the times
 * above 2^(i / 2^s) and up to 2^((i + 1) / 2^s). Unlike percentiles, these add up across reports.
 *
 * The text is SCALE:ZEROS:COUNTS, as in "5:0:129CzZ12A". COUNTS runs up from bucket 0. A decimal
 * number skips that many buckets, and only the first may be negative. Letters are a bucket's count,
 * written as a spreadsheet names its columns, with only the last a capital: Z is 26 and aA is 27.
 */
#ifndef COMMON_EVENTS_HISTOGRAM_H
#define COMMON_EVENTS_HISTOGRAM_H

#include "common/base/buffer.h"

#define HISTOGRAM_SCALE 5
/* Some warehouses truncate longer strings. */
#define HISTOGRAM_MAX_LENGTH 512

/* The buckets of 1 ns and of one hour. */
#define HISTOGRAM_FIRST_BUCKET (-638)
#define HISTOGRAM_LAST_BUCKET 696
/* Slot 0 holds the times of zero, and the buckets follow in order. */
#define HISTOGRAM_SLOTS (HISTOGRAM_LAST_BUCKET - HISTOGRAM_FIRST_BUCKET + 2)

/*
 * Appends the text. Times too scattered for HISTOGRAM_MAX_LENGTH get the highest scale that fits,
 * which takes hundreds of filled buckets.
 */
void histogram_encode(const uint64_t *ascending_ns, size_t count, struct buffer *out);

/* One text's filled slots, ascending. A bucket of a lower scale goes to the slot at its middle. */
struct histogram_decoded {
    int scale;
    size_t size;
    struct histogram_entry {
        uint32_t slot;
        uint32_t count;
    } entries[HISTOGRAM_MAX_LENGTH];
};

/* Returns 0, or -EINVAL for NULL and for any other text than a histogram. */
int histogram_decode(const char *text, struct histogram_decoded *out);

/* The time that stands for a slot: within 1.1% of every time in it. */
double histogram_slot_ms(size_t slot);

/*
 * The sum of any number of histograms, without the empty slots at its two ends. All zero is empty.
 * The owner frees `counts`.
 */
struct histogram_range {
    size_t first_slot;
    size_t slot_count;
    uint64_t *counts;
};

void histogram_range_add_slot(struct histogram_range *sum, size_t slot, uint64_t count);
void histogram_range_add(struct histogram_range *sum, const struct histogram_range *more);

/* Adds the histogram in `text`. Fails as histogram_decode() does, and then adds nothing. */
int histogram_range_merge(struct histogram_range *sum, const char *text);

uint64_t histogram_range_total(const struct histogram_range *range);

/* The time at rank ceil(percent * total / 100), to a thousandth of a percent. NaN if empty. */
double histogram_range_percentile_ms(const struct histogram_range *range, double percent);

#endif
