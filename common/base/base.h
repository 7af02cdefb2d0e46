/* Units, clocks and allocation, for the daemon and the tool. */
#ifndef COMMON_BASE_BASE_H
#define COMMON_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/uuid.h"

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB 1024U
#define MIB (1024U * 1024U)

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

uint64_t monotonic_ns(void);
int64_t unix_ms(void);

/* As in "2026-01-31T12:00:00.000Z". */
#define TIMESTAMP_SIZE 32
void timestamp_format(int64_t ms, char out[TIMESTAMP_SIZE]);

void uuid_random(char out[PROTO_UUID_SIZE]);

/*
 * These end the process when memory runs out. All that matters is in the store or still in a
 * game's ring, so a restart recovers more than an error path could. cJSON allocates the same way.
 */
#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *memory, size_t count, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES PRINTF_LIKE(1, 2) char *xprintf(const char *format, ...);

#endif
