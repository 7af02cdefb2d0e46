/* A slice's amounts as the bytes that a store keeps. */
#ifndef SERVER_ROLLUPS_AMOUNTS_H
#define SERVER_ROLLUPS_AMOUNTS_H

#include "server/store/query.h"

/* Each number takes at most 10 bytes. */
#define PACKED_MAX_SIZE (10 * (MEASURES + HISTOGRAM_SLOTS + 5))

/* Returns the size. */
size_t amounts_pack(const struct amounts *amounts, uint8_t out[PACKED_MAX_SIZE]);

/*
 * The histogram goes to `counts`, which has HISTOGRAM_SLOTS items, or is left out if that is NULL.
 * Returns false for damaged bytes.
 */
bool amounts_unpack(struct amounts *amounts, uint64_t *counts, const uint8_t *bytes, size_t size);

/* The caller frees `sum->cell.frames.counts`. */
void amounts_add(struct amounts *sum, const struct amounts *more);

#endif
