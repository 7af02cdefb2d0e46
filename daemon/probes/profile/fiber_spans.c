#include "daemon/probes/profile/fiber_spans.h"

#include <stdlib.h>

/* Bounds the sorting. Three full rings of nothing but switches still fit. */
#define MAX_STINTS 65536U

struct payload payload_read(const uint64_t *word, const uint64_t *end)
{
    struct payload payload = {{0}};
    for (size_t i = 0; i < PROFILE_EVENT_WORDS && ++word < end; i++) {
        if (profile_word_kind(*word) != PROFILE_DATA)
            break;
        for (size_t byte = 0; byte < PROFILE_DATA_BYTES; byte++)
            payload.bytes[i * PROFILE_DATA_BYTES + byte] = (char)(*word >> 8 * byte);
    }
    return payload;
}

uint32_t payload_u32(const struct payload *payload)
{
    uint32_t value;
    memcpy(&value, payload->bytes, sizeof value);
    return value;
}

static bool is_boundary(uint64_t word)
{
    enum profile_kind kind = profile_word_kind(word);
    return kind == PROFILE_FIBER_ENTER || kind == PROFILE_FIBER_LEAVE || kind == PROFILE_EXIT;
}

static void add(struct stints *stints, struct stint stint, const uint64_t *end, int64_t end_ns)
{
    stint.count = (uint32_t)(end - stint.words);
    stint.end_ns = end_ns > stint.begin_ns ? end_ns : stint.begin_ns;
    stint.order = stints->count;
    stints->list[stints->count++] = stint;
}

/* The track's header names its last thread. Each one before is named by its EXIT. */
static uint32_t add_thread(struct stints *stints, const struct recorded_track *track,
                           int64_t since_ns, bool lacks_start)
{
    stints->threads[stints->thread_count] =
        (struct stint_thread){track, track->tid, track->name, since_ns, lacks_start};
    return stints->thread_count++;
}

static void cut_track(struct stints *stints, const struct recorded_track *track,
                      const struct recorder *recorder)
{
    const uint64_t *word = track->words, *end = word + track->count;
    while (word < end && profile_word_kind(*word) == PROFILE_DATA)
        word++;
    struct stint stint = {
        .words = word,
        .begin_ns = word < end ? recorder_time_ns(recorder, *word) : track->until_ns,
        .fiber = (uint16_t)track->fiber,
    };
    stint.thread = add_thread(stints, track, stint.begin_ns, track->lacks_start);

    for (; word < end; word++) {
        if (!is_boundary(*word))
            continue;
        /* The event that ends a stint says whose it was, even if the one that began it is lost. */
        enum profile_kind kind = profile_word_kind(*word);
        uint16_t name = (uint16_t)profile_word_name(*word);
        stint.fiber = kind == PROFILE_FIBER_LEAVE ? name : 0;
        stint.exits = kind == PROFILE_EXIT;
        add(stints, stint, word, recorder_time_ns(recorder, *word));

        stint = (struct stint){
            .words = word,
            .begin_ns = stints->list[stints->count - 1].end_ns,
            .thread = stint.thread,
            .fiber = kind == PROFILE_FIBER_ENTER ? name : 0,
        };
        if (kind == PROFILE_EXIT) {
            struct payload payload = payload_read(word, end);
            stints->threads[stint.thread].tid = payload_u32(&payload);
            stints->threads[stint.thread].name = name;
            stint.thread = add_thread(stints, track, stint.begin_ns, false);
        }
    }
    add(stints, stint, end, track->until_ns);
}

static int by_beginning(const void *left, const void *right)
{
    const struct stint *a = left, *b = right;
    if (a->begin_ns != b->begin_ns)
        return a->begin_ns < b->begin_ns ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

void stints_find(struct stints *out, const struct recording *recording,
                 const struct recorder *recorder)
{
    *out = (struct stints){0};
    for (size_t i = 0; i < PROFILE_TRACKS; i++) {
        const struct recorded_track *track = &recording->tracks[i];
        if (!track->count)
            continue;
        size_t more = 1;
        for (size_t at = 0; at < track->count; at++)
            more += is_boundary(track->words[at]);
        if (out->count + more > MAX_STINTS) {
            out->tracks_left_out++;
            continue;
        }
        out->list = xreallocarray(out->list, out->count + more, sizeof *out->list);
        out->threads = xreallocarray(out->threads, out->thread_count + more, sizeof *out->threads);
        cut_track(out, track, recorder);
    }
    if (out->count)
        qsort(out->list, out->count, sizeof *out->list, by_beginning);
}

void stints_free(struct stints *stints)
{
    free(stints->list);
    free(stints->threads);
}
