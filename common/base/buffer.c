#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Makes room for `size` more bytes and the NUL, and returns where they go. */
static char *reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->capacity - buffer->size <= size) {
        buffer->capacity = (size_t)max_u64(buffer->size + size + 1, 2 * buffer->capacity);
        buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *end = reserve(buffer, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->size += size;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 32;;) {
        char *end = reserve(buffer, needed);
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        needed = length < 0 ? 0 : (size_t)length;
        if (needed < room) {
            end[needed] = '\0';
            buffer->size += needed;
            return;
        }
    }
}

int buffer_read(struct buffer *buffer, int fd, size_t max_bytes)
{
    char chunk[16 * KIB];
    while (buffer->size <= max_bytes) {
        ssize_t size = read(fd, chunk, sizeof chunk);
        if (size == 0)
            return 0;
        if (size > 0)
            buffer_add(buffer, chunk, (size_t)size);
        else if (errno != EINTR)
            return -errno;
    }
    return -EFBIG;
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size)
        buffer->data[buffer->size = size] = '\0';
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
