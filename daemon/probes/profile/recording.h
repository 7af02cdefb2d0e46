/* A private copy of what the flight recorder's rings held at one moment. */
#ifndef DAEMON_PROBES_PROFILE_RECORDING_H
#define DAEMON_PROBES_PROFILE_RECORDING_H

#include "common/base/base.h"
#include "proto/profile.h"

/* The flight recorder's shared memory, the session to read, and the conversion of its ticks. */
struct recorder {
    const struct proto_profile *shm;
    uint32_t session;
    uint64_t now_ticks;
    int64_t now_ns;
    double ns_per_tick;
};

/* The name indexes are in range. Nothing else is validated. */
struct recorded_track {
    uint64_t *words;
    size_t count;
    uint64_t head;
    int64_t until_ns;
    bool lacks_start; /* the thread wrote more before these words */
    uint32_t tid;
    uint32_t name;
    uint32_t fiber;
    uint32_t open_zone;
};

/* All zero is empty. */
struct recording {
    struct recorded_track tracks[PROFILE_TRACKS];
};

struct allocations {
    uint64_t count;
    uint64_t frees;
    uint64_t bytes;
};

/* Whether the game has set up the memory, in a way that this daemon can read. */
bool recorder_ready(const struct proto_profile *shm);

/* Every track in use has an index below this. */
uint32_t recorder_tracks(const struct recorder *recorder);

/* The index of that thread's track, or -1. */
int recorder_find_thread(const struct recorder *recorder, uint32_t tid);

void recorder_name(const struct recorder *recorder, uint32_t name, char out[PROFILE_NAME_SIZE]);

/* When the word was written. */
int64_t recorder_time_ns(const struct recorder *recorder, uint64_t word);

/* Sums all threads' allocations in that frame. False if the game reports no allocations. */
bool recorder_allocations(const struct recorder *recorder, uint64_t frame, struct allocations *out);

/* The GPU pass of that number. False if it is overwritten, unwritten or another session's. */
bool recorder_pass(const struct recorder *recorder, uint64_t number, struct profile_pass *out);

/* Copies the names, GPU passes and loss counters, but no tracks. */
#define RECORDER_COPY_BYTES offsetof(struct proto_profile, name_index)
struct recorder recorder_copy(const struct recorder *recorder);
void recorder_free_copy(struct recorder *copy);

/*
 * Copies a track's newest words, at most `max_words`. A later call adds those written since,
 * unless some in between are lost.
 */
void recording_copy(struct recording *recording, const struct recorder *recorder, uint32_t index,
                    size_t max_words);
void recording_free(struct recording *recording);

#endif
