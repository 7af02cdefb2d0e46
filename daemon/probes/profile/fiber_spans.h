/* A recording cut at each change of thread or fiber, to follow a fiber across tracks. */
#ifndef DAEMON_PROBES_PROFILE_FIBER_SPANS_H
#define DAEMON_PROBES_PROFILE_FIBER_SPANS_H

#include "daemon/probes/profile/recording.h"

/* An unbroken stretch of one thread, in one fiber or in none. */
struct stint {
    const uint64_t *words;
    int64_t begin_ns;
    int64_t end_ns;
    uint32_t count;
    uint32_t order;  /* among stints that begin at once */
    uint32_t thread; /* an index into stints.threads */
    uint16_t fiber;  /* its name, or 0 */
    bool exits;      /* the thread's last */
};

struct stint_thread {
    const struct recorded_track *track;
    uint32_t tid;
    uint32_t name;
    int64_t since_ns;
    bool lacks_start;
};

struct stints {
    struct stint *list; /* by their beginnings */
    uint32_t count;
    struct stint_thread *threads;
    uint32_t thread_count;
    uint32_t tracks_left_out; /* for changing thread or fiber more often than is worth following */
};

void stints_find(struct stints *out, const struct recording *recording,
                 const struct recorder *recorder);
void stints_free(struct stints *stints);

/* The payload of the event at `word`, padded with zeros. It ends with a NUL. */
struct payload {
    char bytes[PROFILE_EVENT_WORDS * PROFILE_DATA_BYTES + 1];
};
struct payload payload_read(const uint64_t *word, const uint64_t *end);
uint32_t payload_u32(const struct payload *payload);

#endif
