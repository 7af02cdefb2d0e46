/*
 * The bytes are LEB128 numbers: the sums in the order of `enum measure`, worst_ns, frames_total,
 * has_start, and then the histogram's first slot, its number of slots and each count.
 */
#include "server/rollups/amounts.h"

#include "server/rollups/varint.h"

_Static_assert(MEASURES == 29, "stores keep these sums, so a change needs a migration");

size_t amounts_pack(const struct amounts *amounts, uint8_t out[PACKED_MAX_SIZE])
{
    const struct cell *cell = &amounts->cell;
    uint8_t *at = out;
    for (size_t i = 0; i < MEASURES; i++)
        at = varint_put(at, cell->sums[i]);
    at = varint_put(at, amounts->worst_ns);
    at = varint_put(at, amounts->frames_total);
    at = varint_put(at, amounts->has_start);
    at = varint_put(at, cell->frames.first_slot);
    at = varint_put(at, cell->frames.slot_count);
    for (size_t i = 0; i < cell->frames.slot_count; i++)
        at = varint_put(at, cell->frames.counts[i]);
    return (size_t)(at - out);
}

bool amounts_unpack(struct amounts *amounts, uint64_t *counts, const uint8_t *bytes, size_t size)
{
    struct varints reader = {.bytes = bytes, .left = size};
    struct cell *cell = &amounts->cell;
    *cell = (struct cell){.frames.counts = counts};
    for (size_t i = 0; i < MEASURES; i++)
        cell->sums[i] = varint_get(&reader);
    amounts->worst_ns = varint_get(&reader);
    amounts->frames_total = varint_get(&reader);
    amounts->has_start = varint_get(&reader) != 0;
    uint64_t first_slot = varint_get(&reader), slot_count = varint_get(&reader);
    if (first_slot >= HISTOGRAM_SLOTS || slot_count > HISTOGRAM_SLOTS - first_slot)
        return false;
    if (counts) {
        cell->frames.first_slot = (size_t)first_slot;
        cell->frames.slot_count = (size_t)slot_count;
        for (size_t i = 0; i < slot_count; i++)
            counts[i] = varint_get(&reader);
    }
    return !reader.damaged;
}

void amounts_add(struct amounts *sum, const struct amounts *more)
{
    cell_add(&sum->cell, &more->cell);
    sum->worst_ns = max_u64(sum->worst_ns, more->worst_ns);
    sum->frames_total = max_u64(sum->frames_total, more->frames_total);
    sum->has_start |= more->has_start;
}
