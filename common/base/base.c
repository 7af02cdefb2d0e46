#include "common/base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

int64_t unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void timestamp_format(int64_t ms, char out[TIMESTAMP_SIZE])
{
    if (ms < 0)
        ms = 0;
    time_t seconds = (time_t)(ms / 1000);
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    size_t length = strftime(out, TIMESTAMP_SIZE, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(out + length, TIMESTAMP_SIZE - length, ".%03dZ", (int)(ms % 1000));
}

void uuid_random(char out[PROTO_UUID_SIZE])
{
    uint8_t bytes[16], ignored;
    /* Generating fails only before the kernel has entropy. A blocking read waits for that. */
    while (proto_uuid_generate(bytes) != 0)
        if (getrandom(&ignored, 1, 0) < 0 && errno != EINTR)
            abort();
    proto_uuid_format(bytes, out);
}

static void *allocated(void *memory)
{
    if (memory)
        return memory;
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    abort();
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}
