/* Splits a recording at each thread or fiber switch, to follow a fiber across tracks. */
#ifndef DAEMON_PROBES_PROFILE_FIBER_SPANS_H
#define DAEMON_PROBES_PROFILE_FIBER_SPANS_H

#include "daemon/probes/profile/recording.h"

/* An interval in which one thread ran one fiber, or no fiber. */
struct fiber_span {
    const uint64_t *words;
    int64_t begin_ns;
    int64_t end_ns;
    uint32_t count;
    uint32_t order;  /* breaks ties in begin_ns */
    uint32_t thread; /* an index into fiber_spans.threads */
    uint16_t fiber;  /* its name, or 0 */
    bool exits;      /* the thread exits at the end of this span */
};

struct fiber_thread {
    const struct recorded_track *track;
    uint32_t tid;
    uint32_t name;
    int64_t since_ns;
    bool lacks_start;
};

struct fiber_spans {
    struct fiber_span *list; /* sorted by begin_ns */
    uint32_t count;
    struct fiber_thread *threads;
    uint32_t thread_count;
    uint32_t tracks_left_out; /* because they switch too often */
};

void fiber_spans_find(struct fiber_spans *out, const struct recording *recording,
                      const struct recorder *recorder);
void fiber_spans_free(struct fiber_spans *spans);

/* The payload of the event at `word`, padded with zeros. It ends with a NUL. */
struct payload {
    char bytes[PROFILE_EVENT_WORDS * PROFILE_DATA_BYTES + 1];
};
struct payload payload_read(const uint64_t *word, const uint64_t *end);
uint32_t payload_u32(const struct payload *payload);

#endif
