/* Fitting a game's text into a field of fixed size. */
#ifndef PROTO_TEXT_H
#define PROTO_TEXT_H

#include <string.h>

/* How many bytes of `text` fit in `size` with a NUL, without splitting a UTF-8 character. */
static inline size_t proto_text_fit(const char *text, size_t size)
{
    size_t length = strnlen(text, size - 1);
    for (int back = 0; back < 3 && length && (text[length] & 0xc0) == 0x80; back++)
        length--;
    return length;
}

/* Copies what fits and zeroes the rest, so that two fields can be compared with memcmp(). */
static inline void proto_text_copy(char *field, size_t size, const char *text)
{
    size_t length = proto_text_fit(text, size);
    memset(field, 0, size);
    memcpy(field, text, length);
}

#endif
