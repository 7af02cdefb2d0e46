/* Random UUIDs (version 4), for session, message and anonymous ids. */
#ifndef PROTO_UUID_H
#define PROTO_UUID_H

#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

#define PROTO_UUID_SIZE 37

/* Returns 0 or -errno. It fails rather than wait for entropy early in a boot. */
static inline int proto_uuid_generate(uint8_t bytes[16])
{
    if (getrandom(bytes, 16, GRND_NONBLOCK) < 0)
        return -errno;
    bytes[6] = (uint8_t)((bytes[6] & 0x0f) | 0x40);
    bytes[8] = (uint8_t)((bytes[8] & 0x3f) | 0x80);
    return 0;
}

static inline void proto_uuid_format(const uint8_t bytes[16], char text[PROTO_UUID_SIZE])
{
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

#endif
