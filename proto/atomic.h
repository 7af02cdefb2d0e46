/*
 * All memory ordering between the game and the daemon. Each shared word has one writing process,
 * and neither side ever waits for the other.
 */
#ifndef PROTO_ATOMIC_H
#define PROTO_ATOMIC_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* i386 aligns 64-bit members to four bytes unless told otherwise. */
typedef _Atomic uint64_t proto_u64 __attribute__((aligned(8)));
typedef _Atomic uint32_t proto_u32;
_Static_assert(__atomic_always_lock_free(8, 0), "a lock cannot be shared between processes");

/* Release and acquire: a reader that sees the value also sees all earlier writes. Free on x86. */
#define proto_publish(word, value) atomic_store_explicit(word, value, memory_order_release)
#define proto_observe(word) atomic_load_explicit(word, memory_order_acquire)

/* A relaxed load, for a word that implies nothing about other memory. */
#define proto_peek(word) atomic_load_explicit(word, memory_order_relaxed)

static inline uint64_t proto_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double proto_to_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/*
 * A record is a seqlock: a stamp, then the words of a plain struct whose size is a multiple of 8.
 *
 *     proto_u64 record[PROTO_RECORD_WORDS(struct thing)];
 *
 * The stamp is 0 while the record is empty or being written, and differs with each write.
 */
#define PROTO_RECORD_WORDS(type) (1 + sizeof(type) / 8)

/* Every store is a release, so a reader that sees any new word also sees the old stamp cleared. */
static inline void proto_record_write(proto_u64 *record, uint64_t stamp, const void *data,
                                      size_t size)
{
    proto_publish(&record[0], 0);
#pragma GCC unroll 8
    for (size_t i = 0; i < size / 8; i++) {
        uint64_t word;
        memcpy(&word, (const char *)data + 8 * i, 8);
        proto_publish(&record[1 + i], word);
    }
    proto_publish(&record[0], stamp);
}

/* Copies a record and returns its stamp, or 0 if it is empty or the copy is torn. */
static inline uint64_t proto_record_read(const proto_u64 *record, void *data, size_t size)
{
    uint64_t stamp = proto_observe(&record[0]);
    for (size_t i = 0; i < size / 8; i++) {
        uint64_t word = proto_observe(&record[1 + i]);
        memcpy((char *)data + 8 * i, &word, 8);
    }
    /* Reread the stamp: the writer may have lapped us while we copied. */
    return proto_observe(&record[0]) == stamp ? stamp : 0;
}

#endif
