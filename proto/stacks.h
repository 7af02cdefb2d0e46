/* The add-on memory of hiccup_allow_stacks(). The layout is the same for 32 and 64 bits. */
#ifndef PROTO_STACKS_H
#define PROTO_STACKS_H

#include "proto/atomic.h"

/* `hiccup run --stack-timer` sets this to 1. */
#define PROTO_STACKS_ENV_TIMER "HICCUP_STACK_TIMER"

#define PROTO_STACK_SAMPLES 4u
#define PROTO_STACK_REGISTERS 33u
#define PROTO_STACK_BYTES 32768u

/* A thread is sampled at this period, which doubles whenever the stall has lasted 16 of them. */
#define PROTO_STACK_PERIOD_NS UINT64_C(5000000)

static inline uint64_t proto_stack_period_ns(uint64_t frame_age_ns)
{
    uint64_t period_ns = PROTO_STACK_PERIOD_NS;
    while (period_ns <= frame_age_ns / 16)
        period_ns *= 2;
    return period_ns;
}

/* What the timer's signal handler copied. */
struct proto_stack_sample {
    uint64_t frame;
    uint64_t time_ns;   /* CLOCK_MONOTONIC */
    uint64_t period_ns; /* the CPU time that it stands for */
    uint32_t tid;       /* in the game's own PID namespace */
    uint32_t stack_bytes;
    uint64_t registers[PROTO_STACK_REGISTERS]; /* by DWARF number, and then pc */
    uint8_t stack[PROTO_STACK_BYTES];          /* from sp upwards */
};

struct proto_stacks {
    /* Written by the daemon. */
    proto_u32 timer_wanted; /* it takes stacks, but perf is refused */
    proto_u32 daemon_pid;   /* for PR_SET_PTRACER; 0 unless that would help */
    uint32_t reserved[12];  /* zero; a later layout takes its version from here */
    /* Sample n is in slot n % PROTO_STACK_SAMPLES, and whole while `count` is n + 1 to n + 3. */
    proto_u64 count;
    struct proto_stack_sample samples[PROTO_STACK_SAMPLES];
};

_Static_assert(offsetof(struct proto_stacks, samples) == 64, "layout");
_Static_assert(sizeof(struct proto_stack_sample) == 33064, "layout");

#endif
