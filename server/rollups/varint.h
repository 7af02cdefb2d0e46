/* Numbers as LEB128, which is how stores keep sums. */
#ifndef SERVER_ROLLUPS_VARINT_H
#define SERVER_ROLLUPS_VARINT_H

#include "common/base/buffer.h"

#define VARINT_MAX_SIZE 10

/* Returns the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static inline void varint_add(struct buffer *buffer, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_SIZE];
    buffer_add(buffer, bytes, (size_t)(varint_put(bytes, number) - bytes));
}

/* Bytes that are being read. Reading past their end gives 0 and sets `damaged`. */
struct varints {
    const uint8_t *bytes;
    size_t left;
    bool damaged;
};

static inline struct varints varints_of(const struct buffer *buffer)
{
    return (struct varints){.bytes = (const uint8_t *)buffer_text(buffer), .left = buffer->size};
}

static inline uint64_t varint_get(struct varints *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; reader->left > 0 && shift < 64; shift += 7) {
        uint8_t byte = *reader->bytes++;
        reader->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->damaged = true;
    return 0;
}

/* Splits off the next `size` bytes. */
static inline struct varints varints_take(struct varints *reader, uint64_t size)
{
    reader->damaged |= size > reader->left;
    struct varints taken = {.bytes = reader->bytes, .left = (size_t)min_u64(size, reader->left)};
    reader->bytes += taken.left;
    reader->left -= taken.left;
    return taken;
}

#endif
