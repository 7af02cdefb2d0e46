/*
 * The flight recorder's shared memory (PROTO_ADDON_PROFILE). Only the game writes it, and it serves
 * all sessions of one process. The layout is the same for 32-bit and 64-bit processes.
 *
 * Each thread has a track: a ring of words, oldest overwritten. An event is one word,
 *
 *     kind (4 bits) | name (13 bits) | time (47 bits: the clock's ticks, less their low 4 bits)
 *
 * and its payload follows in DATA words of 7 bytes each, padded with zeros. So every word tells
 * what it is, and a reader can start anywhere.
 */
#ifndef PROTO_PROFILE_H
#define PROTO_PROFILE_H

#include <time.h>

#include "proto/atomic.h"

#define PROFILE_VERSION 1U

#define PROFILE_TRACKS 64U
#define PROFILE_RING_WORDS 32768U
#define PROFILE_TALLIES 1024U
#define PROFILE_NAME_BITS 13
#define PROFILE_NAMES (1U << PROFILE_NAME_BITS)
#define PROFILE_NAME_SIZE 64U
#define PROFILE_TEXT_SIZE 256U
#define PROFILE_PASSES 2048U

/* Names are numbered from 1. The last number stands for all names that did not fit in the table. */
#define PROFILE_NAME_LOST (PROFILE_NAMES - 1)

#define PROFILE_TIME_BITS 47
#define PROFILE_TIME_SHIFT 4
#define PROFILE_DATA_BYTES 7U
#define PROFILE_PAYLOAD_BYTES (PROFILE_TEXT_SIZE + 4)
#define PROFILE_EVENT_WORDS (2 + PROFILE_PAYLOAD_BYTES / PROFILE_DATA_BYTES)

/* Each comment says what the word's name refers to, and then what the payload is. */
enum profile_kind {
    PROFILE_DATA,
    PROFILE_BEGIN,       /* the zone */
    PROFILE_END,         /* the zone again, in case its BEGIN was overwritten */
    PROFILE_RENAME,      /* no name; payload: the new name of the zone just begun */
    PROFILE_TAG,         /* the key; payload: the value */
    PROFILE_FIBER_ENTER, /* the fiber; payload: the name of its innermost open zone (4 bytes) */
    PROFILE_FIBER_LEAVE, /* the fiber */
    PROFILE_EXIT,        /* the exiting thread; payload: its id (4 bytes) */
    PROFILE_MARK,        /* the frame mark, or no name */
    PROFILE_PLOT,        /* the plot; payload: a double and its profile_format (1 byte) */
    PROFILE_MESSAGE,     /* no name; payload: the colour (4 bytes) and the text */
};

/* The values of HICCUP_PLOT_*. */
enum profile_format {
    PROFILE_FORMAT_NUMBER,
    PROFILE_FORMAT_BYTES,
    PROFILE_FORMAT_PERCENT,
};

enum profile_clock {
    PROFILE_CLOCK_UNSET,
    PROFILE_CLOCK_MONOTONIC,
    PROFILE_CLOCK_TSC,
    PROFILE_CLOCK_ARM_COUNTER,
};

/* What one thread allocated during one frame. */
struct profile_tally {
    proto_u64 stamp; /* profile_tally_stamp */
    proto_u64 bytes;
    proto_u32 allocations;
    proto_u32 frees;
};

struct profile_track {
    proto_u64 head;    /* counts the words written */
    proto_u64 first;   /* the words before it are another session's */
    proto_u32 owner;   /* the serial of the session in which a thread took it; 0 while free */
    proto_u32 session; /* profile_session_tag */
    proto_u32 tid;
    proto_u32 name;
    proto_u32 fiber;     /* the one that is running, or 0 */
    proto_u32 open_zone; /* the innermost, or 0 */
    proto_u32 allocates; /* whether `tallies` was ever written */
    proto_u32 reserved[21];
    struct profile_tally tallies[PROFILE_TALLIES];
    proto_u64 ring[PROFILE_RING_WORDS];
};

/* A record, stamped with its number from 1. */
struct profile_pass {
    uint64_t frame;
    uint64_t begin_ns; /* CLOCK_MONOTONIC */
    uint64_t end_ns;
    uint32_t session;
    uint16_t queue; /* a name */
    uint16_t calibrated;
    char name[48];
};

struct proto_profile {
    proto_u32 version; /* published after the clock */
    proto_u32 clock;
    proto_u32 tracks_used;
    proto_u32 name_count;
    proto_u32 threads_lost; /* threads that found no free track */
    proto_u32 names_lost;   /* lookups that found no room */
    proto_u64 pass_count;
    proto_u64 reserved[12];
    proto_u64 names[PROFILE_NAMES][PROFILE_NAME_SIZE / 8];
    proto_u64 passes[PROFILE_PASSES][PROTO_RECORD_WORDS(struct profile_pass)];
    /* Only the game reads these. They are here so that a forked child starts with them empty. */
    proto_u32 name_index[2 * PROFILE_NAMES];
    proto_u32 fiber_zones[PROFILE_NAMES];
    struct profile_track tracks[PROFILE_TRACKS];
};

_Static_assert(sizeof(struct profile_pass) == 80, "layout");
_Static_assert(offsetof(struct profile_track, tallies) == 128, "layout");
_Static_assert(offsetof(struct profile_track, ring) == 24704, "layout");
_Static_assert(offsetof(struct proto_profile, names) == 128, "layout");
_Static_assert(offsetof(struct proto_profile, passes) == 524416, "layout");
_Static_assert(offsetof(struct proto_profile, tracks) == 802944, "layout");
_Static_assert(sizeof(struct proto_profile) == 19161216, "layout");

static inline uint64_t profile_word(enum profile_kind kind, uint32_t name, uint64_t ticks)
{
    return (uint64_t)kind << 60 | (uint64_t)name << PROFILE_TIME_BITS |
           (ticks >> PROFILE_TIME_SHIFT & ((UINT64_C(1) << PROFILE_TIME_BITS) - 1));
}

static inline enum profile_kind profile_word_kind(uint64_t word)
{
    return (enum profile_kind)(word >> 60);
}

static inline uint32_t profile_word_name(uint64_t word)
{
    return (uint32_t)(word >> PROFILE_TIME_BITS) % PROFILE_NAMES;
}

/* How many ticks after `ticks` the word was written; negative for before. */
static inline int64_t profile_word_ticks_after(uint64_t word, uint64_t ticks)
{
    const int spare_bits = 64 - PROFILE_TIME_BITS - PROFILE_TIME_SHIFT;
    return (int64_t)(((word << PROFILE_TIME_SHIFT) - ticks) << spare_bits) >> spare_bits;
}

/* The first eight hex digits of the session_id. */
static inline uint32_t profile_session_tag(const char *session_id)
{
    uint32_t tag = 0;
    for (int i = 0; i < 8 && session_id[i]; i++)
        tag = tag << 4 | (uint32_t)(session_id[i] - (session_id[i] <= '9' ? '0' : 'a' - 10));
    return tag;
}

static inline uint64_t profile_tally_stamp(uint32_t session, uint64_t frame)
{
    return (uint64_t)session << 32 | (uint32_t)frame;
}

/* This CPU's cycle counter, and the kernel's name for it as a clocksource. */
#if defined(__x86_64__) || defined(__i386__)
#define PROFILE_CLOCK_COUNTER PROFILE_CLOCK_TSC
#define PROFILE_CLOCK_SOURCE "tsc"
static inline uint64_t profile_counter(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define PROFILE_CLOCK_COUNTER PROFILE_CLOCK_ARM_COUNTER
#define PROFILE_CLOCK_SOURCE "arch_sys_counter"
static inline uint64_t profile_counter(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    /* The counter can be as slow as 19 MHz, so keep the low bits that profile_word() drops. */
    return ticks << PROFILE_TIME_SHIFT;
}
#else
#define PROFILE_CLOCK_COUNTER PROFILE_CLOCK_MONOTONIC
#define PROFILE_CLOCK_SOURCE ""
#define profile_counter profile_monotonic_ns
#endif

__attribute__((noinline, unused)) static uint64_t profile_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t profile_ticks(uint32_t clock)
{
    return __builtin_expect(clock == PROFILE_CLOCK_COUNTER, 1) ? profile_counter()
                                                               : profile_monotonic_ns();
}

#endif
