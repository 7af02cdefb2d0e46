/* Any bytes as a capture: they give as many possible frames as they claim, or else a cause. */
#include <assert.h>

#include "cli/capture/summary.h"
#include "proto/session.h"

static int count_frame(void *context, const struct capture_frame *frame)
{
    assert(frame->interval_ns <= PROTO_MAX_TIME_NS);
    assert(frame->cpu_ns <= PROTO_MAX_TIME_NS || frame->cpu_ns == CAPTURE_UNKNOWN);
    assert(frame->gpu_ns <= PROTO_MAX_TIME_NS || frame->gpu_ns == CAPTURE_UNKNOWN);
    ++*(uint64_t *)context;
    return 0;
}

static void check(const struct capture *capture)
{
    const struct capture_stream *stream = capture_choose(capture, &(struct capture_choice){0});
    assert(stream);
    uint64_t frames = 0;
    int error = capture_each(capture, stream, count_frame, &frames);
    assert(!error && frames == stream->frames);

    struct capture_summary summary;
    error = capture_summarize(capture, stream, 50e6, &summary);
    assert(!error && summary.hiccups <= frames);
    assert(summary.percentile_50_ns <= summary.percentile_99_ns);
    assert(summary.percentile_99_ns <= summary.max_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer why = {0};
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct capture *capture = capture_read(file, "fuzz", &why);
    assert(!capture == (why.size > 0));
    if (capture)
        check(capture);
    capture_free(capture);
    buffer_free(&why);
    fclose(file);
    return 0;
}
