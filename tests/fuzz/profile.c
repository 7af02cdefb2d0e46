/* Any bytes as two tracks of the flight recorder: they give a trace that is JSON. */
#include <assert.h>
#include <stdlib.h>

#include "daemon/probes/profile/pending_trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct proto_profile shm = {.tracks_used = 2};
    size_t count = (size_t)min_u64(size / 16, PROFILE_RING_WORDS);
    for (size_t i = 0; i < 2 && count; i++) {
        struct profile_track *track = &shm.tracks[i];
        memcpy(track->ring, bytes + 8 * count * i, 8 * count);
        track->head = count;
        track->tid = 1;
        track->fiber = track->open_zone = track->name = bytes[i];
    }
    if (!count)
        return 0;

    /* The frame spans all times that a word can stand for. */
    const int64_t middle_ns = INT64_C(1) << 51;
    struct recorder recorder = {.shm = &shm, .now_ns = middle_ns, .ns_per_tick = 1};
    struct trace_frame frames[TRACE_FRAMES_BEFORE + 1] = {
        [TRACE_FRAMES_BEFORE] = {.id = 1, .end_ns = 2 * middle_ns}};
    struct pending_trace *pending = pending_trace_start(&recorder, 1, frames, cJSON_CreateObject());
    pending_trace_seal(pending, &recorder);
    char *json = pending_trace_write(pending);
    pending_trace_free(pending);
    cJSON *trace = json_parse(json, strlen(json));
    assert(trace);
    cJSON_Delete(trace);
    free(json);
    return 0;
}
