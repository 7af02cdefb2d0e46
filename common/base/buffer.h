/* A growable byte buffer. All zero is empty. After the first addition, `data` ends with a NUL. */
#ifndef COMMON_BASE_BUFFER_H
#define COMMON_BASE_BUFFER_H

#include "common/base/base.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Reads `fd` to its end. Returns 0, or -errno: -EFBIG once the buffer passes `max_bytes`. */
int buffer_read(struct buffer *buffer, int fd, size_t max_bytes);

/* The contents as a string, also when empty. */
const char *buffer_text(const struct buffer *buffer);

/* Keeps the first `size` bytes, and the memory. */
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#endif
