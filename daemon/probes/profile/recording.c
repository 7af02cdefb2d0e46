#include "daemon/probes/profile/recording.h"

#include <stdio.h>
#include <stdlib.h>

/* The game may be in the middle of writing one event beyond its head. */
#define SAFE_WORDS (PROFILE_RING_WORDS - PROFILE_EVENT_WORDS)

bool recorder_ready(const struct proto_profile *shm)
{
    if (proto_observe(&shm->version) != PROFILE_VERSION)
        return false;
    uint32_t clock = proto_peek(&shm->clock);
    return clock == PROFILE_CLOCK_COUNTER || clock == PROFILE_CLOCK_MONOTONIC;
}

uint32_t recorder_tracks(const struct recorder *recorder)
{
    return (uint32_t)min_u64(proto_observe(&recorder->shm->tracks_used), PROFILE_TRACKS);
}

int recorder_find_thread(const struct recorder *recorder, uint32_t tid)
{
    int found = -1;
    for (uint32_t i = 0, count = recorder_tracks(recorder); i < count; i++) {
        const struct profile_track *track = &recorder->shm->tracks[i];
        /* A thread that has exited may have had the same id. */
        if (proto_observe(&track->session) == recorder->session && proto_peek(&track->tid) == tid &&
            (found < 0 || proto_peek(&track->owner)))
            found = (int)i;
    }
    return found;
}

void recorder_name(const struct recorder *recorder, uint32_t name, char out[PROFILE_NAME_SIZE])
{
    if (name >= PROFILE_NAME_LOST) {
        snprintf(out, PROFILE_NAME_SIZE, "(too many names)");
        return;
    }
    for (size_t i = 0; i < PROFILE_NAME_SIZE / 8; i++) {
        uint64_t word = proto_peek(&recorder->shm->names[name][i]);
        memcpy(out + 8 * i, &word, 8);
    }
    out[PROFILE_NAME_SIZE - 1] = '\0';
}

int64_t recorder_time_ns(const struct recorder *recorder, uint64_t word)
{
    int64_t ticks = profile_word_ticks_after(word, recorder->now_ticks);
    return recorder->now_ns + (int64_t)((double)ticks * recorder->ns_per_tick);
}

bool recorder_allocations(const struct recorder *recorder, uint64_t frame, struct allocations *out)
{
    *out = (struct allocations){0};
    bool reported = false;
    for (uint32_t i = 0, count = recorder_tracks(recorder); i < count; i++) {
        const struct profile_track *track = &recorder->shm->tracks[i];
        if (!proto_observe(&track->allocates))
            continue;
        reported = true;
        const struct profile_tally *counts = &track->tallies[frame % PROFILE_TALLIES];
        uint64_t stamp = proto_observe(&counts->stamp);
        struct allocations seen = {proto_observe(&counts->allocations),
                                   proto_observe(&counts->frees), proto_observe(&counts->bytes)};
        if (stamp != profile_tally_stamp(recorder->session, frame) ||
            stamp != proto_observe(&counts->stamp))
            continue;
        out->count += seen.count;
        out->frees += seen.frees;
        out->bytes += seen.bytes;
    }
    return reported;
}

bool recorder_pass(const struct recorder *recorder, uint64_t number, struct profile_pass *out)
{
    const proto_u64 *record = recorder->shm->passes[number % PROFILE_PASSES];
    if (!number || proto_record_read(record, out, sizeof *out) != number)
        return false;
    out->name[sizeof out->name - 1] = '\0';
    return out->session == recorder->session;
}

/* Copies only entries in use: reading a page that the game never wrote would allocate it. */
struct recorder recorder_copy(const struct recorder *recorder)
{
    const struct proto_profile *from = recorder->shm;
    struct proto_profile *to = xcalloc(1, RECORDER_COPY_BYTES);
    to->names_lost = proto_peek(&from->names_lost);
    to->threads_lost = proto_peek(&from->threads_lost);

    uint64_t names = min_u64(proto_observe(&from->name_count), PROFILE_NAMES - 1);
    for (uint64_t name = 1; name <= names; name++)
        for (size_t i = 0; i < PROFILE_NAME_SIZE / 8; i++)
            proto_publish(&to->names[name][i], proto_peek(&from->names[name][i]));

    uint64_t newest = proto_observe(&from->pass_count);
    to->pass_count = newest;
    for (uint64_t age = min_u64(newest, PROFILE_PASSES); age--;) {
        struct profile_pass pass;
        uint64_t number = newest - age;
        if (recorder_pass(recorder, number, &pass))
            proto_record_write(to->passes[number % PROFILE_PASSES], number, &pass, sizeof pass);
    }
    struct recorder copy = *recorder;
    copy.shm = to;
    return copy;
}

void recorder_free_copy(struct recorder *copy)
{
    free((void *)copy->shm);
    copy->shm = NULL;
}

void recording_copy(struct recording *recording, const struct recorder *recorder, uint32_t index,
                    size_t max_words)
{
    const struct profile_track *track = &recorder->shm->tracks[index];
    struct recorded_track *copy = &recording->tracks[index];
    if (proto_observe(&track->session) != recorder->session)
        return;
    struct recorded_track next = *copy;
    next.tid = proto_observe(&track->tid);
    next.name = proto_observe(&track->name) % PROFILE_NAMES;
    next.fiber = proto_observe(&track->fiber) % PROFILE_NAMES;
    next.open_zone = proto_observe(&track->open_zone) % PROFILE_NAMES;
    next.until_ns = recorder->now_ns;
    uint64_t start = copy->count ? copy->head : proto_observe(&track->first);
    next.head = proto_observe(&track->head);
    if (next.head < start)
        return;

    size_t count = (size_t)min_u64(next.head - start, min_u64(max_words, SAFE_WORDS));
    next.words = copy->words =
        xreallocarray(copy->words, copy->count + count + 1, sizeof(uint64_t));
    uint64_t *added = next.words + copy->count, from = next.head - count;
    for (size_t i = 0; i < count; i++)
        added[i] = proto_observe(&track->ring[(from + i) % PROFILE_RING_WORDS]);

    /* Reread the head: the game may have lapped the oldest words while we copied. */
    uint64_t written = proto_observe(&track->head) - from;
    size_t torn = written > SAFE_WORDS ? (size_t)min_u64(written - SAFE_WORDS, count) : 0;
    if (from + torn != start) {
        if (copy->count)
            return;
        next.lacks_start = true;
        memmove(added, added + torn, (count - torn) * sizeof *added);
    }
    next.count += count - torn;
    *copy = next;
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < PROFILE_TRACKS; i++)
        free(recording->tracks[i].words);
    *recording = (struct recording){0};
}
