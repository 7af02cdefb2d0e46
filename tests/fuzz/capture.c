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

static void check(const struct capture *capture, bool displayed)
{
    const struct capture_stream *stream = capture_choose(capture, &(struct capture_choice){0});
    assert(stream);
    struct capture_view view = {.capture = capture, .stream = stream, .displayed = displayed};
    uint64_t frames = 0;
    int error = view_each(&view, count_frame, &frames);
    assert(!error && (displayed ? !frames == !stream->has_displayed : frames == stream->frames));

    struct capture_summary summary;
    error = capture_summarize(&view, 50e6, &summary);
    assert(!error && summary.counts.frames == frames && summary.hiccups <= frames);
    assert(summary.percentile_50_ns <= summary.percentile_99_ns);
    assert(summary.percentile_99_ns <= summary.max_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer why = {0};
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct capture *capture = capture_read(file, "fuzz", &why);
    assert(!capture == (why.size > 0));
    if (capture) {
        check(capture, false);
        check(capture, true);
    }
    capture_free(capture);
    buffer_free(&why);
    fclose(file);
    return 0;
}
