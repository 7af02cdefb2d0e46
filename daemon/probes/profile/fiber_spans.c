#include "daemon/probes/profile/fiber_spans.h"

#include <stdlib.h>

/* Bounds the sorting. Three full rings of nothing but switches still fit. */
#define MAX_FIBER_SPANS 65536U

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

static void add(struct fiber_spans *spans, struct fiber_span span, const uint64_t *end,
                int64_t end_ns)
{
    span.count = (uint32_t)(end - span.words);
    span.end_ns = end_ns > span.begin_ns ? end_ns : span.begin_ns;
    span.order = spans->count;
    spans->list[spans->count++] = span;
}

/* The track's header identifies only its last thread. Earlier ones are set by their EXIT events. */
static uint32_t add_thread(struct fiber_spans *spans, const struct recorded_track *track,
                           int64_t since_ns, bool lacks_start)
{
    spans->threads[spans->thread_count] =
        (struct fiber_thread){track, track->tid, track->name, since_ns, lacks_start};
    return spans->thread_count++;
}

static void split_track(struct fiber_spans *spans, const struct recorded_track *track,
                        const struct recorder *recorder)
{
    const uint64_t *word = track->words, *end = word + track->count;
    while (word < end && profile_word_kind(*word) == PROFILE_DATA)
        word++;
    struct fiber_span span = {
        .words = word,
        .begin_ns = word < end ? recorder_time_ns(recorder, *word) : track->until_ns,
        .fiber = (uint16_t)track->fiber,
    };
    span.thread = add_thread(spans, track, span.begin_ns, track->lacks_start);

    for (; word < end; word++) {
        if (!is_boundary(*word))
            continue;
        /* Take the fiber from the span's last event, because its first may be lost. */
        enum profile_kind kind = profile_word_kind(*word);
        uint16_t name = (uint16_t)profile_word_name(*word);
        span.fiber = kind == PROFILE_FIBER_LEAVE ? name : 0;
        span.exits = kind == PROFILE_EXIT;
        add(spans, span, word, recorder_time_ns(recorder, *word));

        span = (struct fiber_span){
            .words = word,
            .begin_ns = spans->list[spans->count - 1].end_ns,
            .thread = span.thread,
            .fiber = kind == PROFILE_FIBER_ENTER ? name : 0,
        };
        if (kind == PROFILE_EXIT) {
            struct payload payload = payload_read(word, end);
            spans->threads[span.thread].tid = payload_u32(&payload);
            spans->threads[span.thread].name = name;
            span.thread = add_thread(spans, track, span.begin_ns, false);
        }
    }
    add(spans, span, end, track->until_ns);
}

static int by_begin_time(const void *left, const void *right)
{
    const struct fiber_span *a = left, *b = right;
    if (a->begin_ns != b->begin_ns)
        return a->begin_ns < b->begin_ns ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

void fiber_spans_find(struct fiber_spans *out, const struct recording *recording,
                      const struct recorder *recorder)
{
    *out = (struct fiber_spans){0};
    for (size_t i = 0; i < PROFILE_TRACKS; i++) {
        const struct recorded_track *track = &recording->tracks[i];
        if (!track->count)
            continue;
        size_t more = 1;
        for (size_t at = 0; at < track->count; at++)
            more += is_boundary(track->words[at]);
        if (out->count + more > MAX_FIBER_SPANS) {
            out->tracks_left_out++;
            continue;
        }
        out->list = xreallocarray(out->list, out->count + more, sizeof *out->list);
        out->threads = xreallocarray(out->threads, out->thread_count + more, sizeof *out->threads);
        split_track(out, track, recorder);
    }
    if (out->count)
        qsort(out->list, out->count, sizeof *out->list, by_begin_time);
}

void fiber_spans_free(struct fiber_spans *spans)
{
    free(spans->list);
    free(spans->threads);
}
