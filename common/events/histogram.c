#include "common/events/histogram.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/sort.h"

#define LETTERS 26U
/* Enough for a window's 262,144 frames. */
#define MAX_LETTERS 4
#define MAX_DIGITS 6

static int bucket_of(uint64_t ns, int scale)
{
    double finest = ceil(ldexp(log2((double)ns / NS_PER_MS), HISTOGRAM_SCALE)) - 1;
    return (int)floor(ldexp(fmin(finest, HISTOGRAM_LAST_BUCKET), scale - HISTOGRAM_SCALE));
}

/* Where the bucket of times[first] ends. Bisecting spares most frames a logarithm. */
static size_t bucket_end(const uint64_t *times_ns, size_t first, size_t count, int scale)
{
    int bucket = bucket_of(times_ns[first], scale);
    size_t low = first + 1;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bucket_of(times_ns[middle], scale) == bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_letters(struct buffer *out, size_t count)
{
    char letters[16];
    size_t first = sizeof letters;
    for (size_t a = 'A'; count > 0; a = 'a', count = (count - 1) / LETTERS)
        letters[--first] = (char)(a + (count - 1) % LETTERS);
    buffer_add(out, letters + first, sizeof letters - first);
}

static void encode_at(int scale, const uint64_t *times_ns, size_t count, struct buffer *out)
{
    size_t first = 0;
    while (first < count && times_ns[first] == 0)
        first++;
    buffer_printf(out, "%d:%zu:", scale, first);

    for (int next = 0; first < count;) {
        int bucket = bucket_of(times_ns[first], scale);
        size_t end = bucket_end(times_ns, first, count, scale);
        if (bucket != next)
            buffer_printf(out, "%d", bucket - next);
        add_letters(out, end - first);
        next = bucket + 1;
        first = end;
    }
}

void histogram_encode(const uint64_t *ascending_ns, size_t count, struct buffer *out)
{
    size_t start = out->size;
    int scale = HISTOGRAM_SCALE;
    do {
        buffer_truncate(out, start);
        encode_at(scale, ascending_ns, count, out);
    } while (out->size - start > HISTOGRAM_MAX_LENGTH && scale-- > 0);
}

/* Returns 0 if there are no digits. Digits past MAX_DIGITS stay unread, so the caller fails. */
static int read_digits(const char **text)
{
    int value = 0;
    for (int i = 0; i < MAX_DIGITS && **text >= '0' && **text <= '9'; i++)
        value = value * 10 + (*(*text)++ - '0');
    return value;
}

/* 0 if there is no count. */
static uint32_t read_letters(const char **text)
{
    uint32_t count = 0;
    for (int i = 0; i < MAX_LETTERS; i++) {
        char letter = *(*text)++;
        if (letter >= 'A' && letter <= 'Z')
            return count * LETTERS + (uint32_t)(letter - 'A' + 1);
        if (letter < 'a' || letter > 'z')
            break;
        count = count * LETTERS + (uint32_t)(letter - 'a' + 1);
    }
    return 0;
}

/* 0 for a bucket that no time can fall in. */
static uint32_t slot_of(int bucket, int scale)
{
    int width = 1 << (HISTOGRAM_SCALE - scale);
    if (bucket * width > HISTOGRAM_LAST_BUCKET || (bucket + 1) * width <= HISTOGRAM_FIRST_BUCKET)
        return 0;
    int slot = bucket * width + width / 2 - HISTOGRAM_FIRST_BUCKET + 1;
    return slot < 1 ? 1 : (uint32_t)min_u64((uint64_t)slot, HISTOGRAM_SLOTS - 1);
}

int histogram_decode(const char *text, struct histogram_decoded *out)
{
    if (!text || strlen(text) > HISTOGRAM_MAX_LENGTH)
        return -EINVAL;
    if (text[0] < '0' || text[0] > '0' + HISTOGRAM_SCALE || text[1] != ':' || text[2] == ':')
        return -EINVAL;
    out->scale = text[0] - '0';
    out->size = 0;
    text += 2;

    uint32_t zeros = (uint32_t)read_digits(&text);
    if (*text++ != ':')
        return -EINVAL;
    if (zeros > 0)
        out->entries[out->size++] = (struct histogram_entry){0, zeros};

    int sign = text[0] == '-' && text[1] != '\0' ? -1 : 1;
    text += sign < 0;
    for (int bucket = 0; *text; bucket++, sign = 1) {
        bucket += sign * read_digits(&text);
        struct histogram_entry entry = {slot_of(bucket, out->scale), read_letters(&text)};
        if (entry.slot == 0 || entry.count == 0)
            return -EINVAL;
        out->entries[out->size++] = entry;
    }
    return 0;
}

double histogram_slot_ms(size_t slot)
{
    if (slot == 0)
        return 0;
    /* The harmonic mean of the bounds is as far from one as from the other, in proportion. */
    int bucket = (int)slot - 1 + HISTOGRAM_FIRST_BUCKET;
    double low = exp2(ldexp(bucket, -HISTOGRAM_SCALE));
    double high = exp2(ldexp(bucket + 1, -HISTOGRAM_SCALE));
    return 2 * low * high / (low + high);
}

/* Widens the range to include the slots from `first` to just before `end`. */
static void widen(struct histogram_range *range, size_t first, size_t end)
{
    if (range->slot_count == 0)
        range->first_slot = first;
    first = (size_t)min_u64(first, range->first_slot);
    end = (size_t)max_u64(end, range->first_slot + range->slot_count);
    if (end - first == range->slot_count)
        return;
    uint64_t *counts = xcalloc(end - first, sizeof *counts);
    if (range->counts)
        memcpy(counts + (range->first_slot - first), range->counts,
               range->slot_count * sizeof *counts);
    free(range->counts);
    range->first_slot = first;
    range->slot_count = end - first;
    range->counts = counts;
}

void histogram_range_add_slot(struct histogram_range *sum, size_t slot, uint64_t count)
{
    widen(sum, slot, slot + 1);
    sum->counts[slot - sum->first_slot] += count;
}

void histogram_range_add(struct histogram_range *sum, const struct histogram_range *more)
{
    if (more->slot_count == 0)
        return;
    widen(sum, more->first_slot, more->first_slot + more->slot_count);
    uint64_t *counts = sum->counts + (more->first_slot - sum->first_slot);
    for (size_t i = 0, count = more->slot_count; i < count; i++)
        counts[i] += more->counts[i];
}

int histogram_range_merge(struct histogram_range *sum, const char *text)
{
    struct histogram_decoded decoded;
    int error = histogram_decode(text, &decoded);
    if (error || decoded.size == 0)
        return error;
    widen(sum, decoded.entries[0].slot, decoded.entries[decoded.size - 1].slot + 1);
    for (size_t i = 0; i < decoded.size; i++)
        sum->counts[decoded.entries[i].slot - sum->first_slot] += decoded.entries[i].count;
    return 0;
}

uint64_t histogram_range_total(const struct histogram_range *range)
{
    uint64_t total = 0;
    for (size_t i = 0; i < range->slot_count; i++)
        total += range->counts[i];
    return total;
}

double histogram_range_percentile_ms(const struct histogram_range *range, double percent)
{
    uint64_t total = histogram_range_total(range);
    if (total == 0)
        return NAN;
    uint64_t rank = max_u64(nearest_rank(total, (uint64_t)llround(percent * 1000), 100000), 1);
    size_t index = 0;
    for (uint64_t seen = range->counts[0]; seen < min_u64(rank, total);)
        seen += range->counts[++index];
    return histogram_slot_ms(range->first_slot + index);
}
