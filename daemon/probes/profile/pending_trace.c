#include "daemon/probes/profile/pending_trace.h"

#include <stdlib.h>

/* The first copy's limit for all threads but the frame thread. The second copy adds half of it. */
#define MAX_WORDS (8 * PROFILE_RING_WORDS)

static void copy_rings(struct pending_trace *trace, const struct recorder *recorder,
                       size_t max_words)
{
    int frame_track = recorder_find_thread(recorder, trace->frame_tid);
    for (uint32_t i = 0, count = recorder_tracks(recorder); i < count; i++)
        recording_copy(&trace->recording, recorder, i,
                       (int)i == frame_track ? PROFILE_RING_WORDS : max_words / count);
}

static void copy_again(struct pending_trace *trace, const struct recorder *recorder)
{
    if (!trace->copied_again)
        copy_rings(trace, recorder, MAX_WORDS / 2);
    trace->copied_again = true;
}

/* Whether the frames are consecutive, with no lost frame or long pause between them. */
static bool follows(const struct trace_frame *before, const struct trace_frame *frame)
{
    return before->id && before->id + 1 == frame->id && before->end_ns <= frame->end_ns &&
           frame->begin_ns - before->end_ns < (int64_t)NS_PER_S;
}

/* Frames that a game times itself can overlap. Trim the neighbours, never the hiccup. */
static void cut_at(struct trace_frame *frame, int64_t ns)
{
    frame->end_ns = frame->end_ns < ns ? frame->end_ns : ns;
    frame->begin_ns = frame->begin_ns < ns ? frame->begin_ns : ns;
}

struct pending_trace *pending_trace_start(const struct recorder *recorder, uint32_t frame_tid,
                                          const struct trace_frame frames[TRACE_FRAMES_BEFORE + 1],
                                          cJSON *about)
{
    struct pending_trace *trace = xcalloc(1, sizeof *trace);
    size_t first = TRACE_FRAMES_BEFORE;
    while (first && follows(&frames[first - 1], &frames[first]))
        first--;
    trace->frame_count = TRACE_FRAMES_BEFORE + 1 - first;
    memcpy(trace->frames, frames + first, trace->frame_count * sizeof *frames);
    for (size_t i = trace->frame_count - 1; i; i--)
        cut_at(&trace->frames[i - 1], trace->frames[i].begin_ns);

    trace->last_frame = frames[TRACE_FRAMES_BEFORE].id + 1;
    trace->frame_tid = frame_tid;
    trace->deadline_ns = recorder->now_ns + TRACE_TIMEOUT_NS;
    trace->about = about;
    copy_rings(trace, recorder, MAX_WORDS);
    return trace;
}

void pending_trace_add_frame(struct pending_trace *trace, const struct trace_frame *frame)
{
    const struct trace_frame *last = &trace->frames[trace->frame_count - 1];
    if (frame->id != trace->last_frame || !follows(last, frame))
        return;
    struct trace_frame *added = &trace->frames[trace->frame_count++];
    *added = *frame;
    added->begin_ns = frame->begin_ns > last->end_ns ? frame->begin_ns : last->end_ns;
}

bool pending_trace_poll(struct pending_trace *trace, const struct recorder *recorder,
                        uint64_t last_frame_read)
{
    if (last_frame_read >= trace->last_frame) {
        copy_again(trace, recorder);
        struct profile_pass pass;
        uint64_t newest = proto_observe(&recorder->shm->pass_count);
        if (!newest || (recorder_pass(recorder, newest, &pass) && pass.frame > trace->last_frame))
            return true;
    }
    return recorder->now_ns >= trace->deadline_ns;
}

void pending_trace_seal(struct pending_trace *trace, const struct recorder *recorder)
{
    copy_again(trace, recorder);
    trace->sealed = recorder_copy(recorder);
}

char *pending_trace_write(struct pending_trace *trace)
{
    struct timeline_focus focus = {
        .from_ns = trace->frames[0].begin_ns,
        .to_ns = trace->frames[trace->frame_count - 1].end_ns,
    };
    struct timeline timeline;
    timeline_play(&timeline, &trace->recording, &trace->sealed, &focus);
    char *json =
        trace_write(&timeline, &trace->sealed, trace->frames, trace->frame_count, trace->about);
    timeline_free(&timeline);
    return json;
}

size_t pending_trace_size_bytes(const struct pending_trace *trace)
{
    size_t size = sizeof *trace + RECORDER_COPY_BYTES;
    for (size_t i = 0; i < PROFILE_TRACKS; i++)
        size += trace->recording.tracks[i].count * sizeof(uint64_t);
    return size;
}

void pending_trace_free(struct pending_trace *trace)
{
    if (!trace)
        return;
    recording_free(&trace->recording);
    recorder_free_copy(&trace->sealed);
    cJSON_Delete(trace->about);
    free(trace);
}
