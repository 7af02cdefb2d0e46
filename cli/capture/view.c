#include "cli/capture/view.h"

/* Set `view`, and zero the rest. */
struct walk {
    const struct capture_view *view;
    uint64_t clock_ns; /* the sum of the intervals so far */
    struct capture_row row;
    uint64_t interval_ns; /* of `row`; CAPTURE_UNKNOWN if it is no frame of this view */
};

/* Moves to the stretch's next row. False at the end of the capture, and after an error. */
static bool next_row(struct walk *walk)
{
    const struct capture_view *view = walk->view;
    while (fread(&walk->row, sizeof walk->row, 1, view->capture->spool) == 1) {
        if (&view->capture->streams[walk->row.stream] != view->stream)
            continue;
        uint64_t start_ns = walk->clock_ns;
        walk->interval_ns = view->displayed ? walk->row.displayed_ns : walk->row.presented_ns;
        if (walk->interval_ns != CAPTURE_UNKNOWN)
            walk->clock_ns += walk->interval_ns;
        if (start_ns >= view->skip_ns &&
            (!view->duration_ns || start_ns - view->skip_ns < view->duration_ns))
            return true;
    }
    return false;
}

int view_each(const struct capture_view *view,
              int (*visit)(void *context, const struct capture_frame *frame), void *context)
{
    if (fseek(view->capture->spool, 0, SEEK_SET) != 0)
        return -errno;
    int result = 0;
    for (struct walk walk = {.view = view}; !result && next_row(&walk);) {
        struct capture_frame frame = {
            .interval_ns = walk.interval_ns,
            .cpu_ns = view_has_cpu(view) ? walk.row.cpu_ns : CAPTURE_UNKNOWN,
            .gpu_ns = view->stream->has_gpu ? walk.row.gpu_ns : CAPTURE_UNKNOWN,
        };
        if (frame.interval_ns != CAPTURE_UNKNOWN)
            result = visit(context, &frame);
    }
    return ferror(view->capture->spool) ? -EIO : result;
}

int view_count(const struct capture_view *view, struct view_counts *out)
{
    *out = (struct view_counts){0};
    if (fseek(view->capture->spool, 0, SEEK_SET) != 0)
        return -errno;
    struct walk walk = {.view = view};
    while (next_row(&walk)) {
        const struct capture_row *row = &walk.row;
        bool rendered = row->presented_ns != CAPTURE_UNKNOWN;
        bool lacks_time = view->stream->has_displayed && row->displayed_ns == CAPTURE_UNKNOWN;
        bool dropped = row->fate == FATE_DROPPED || (row->fate == FATE_UNSTATED && lacks_time);
        bool is_frame = walk.interval_ns != CAPTURE_UNKNOWN;
        out->frames += is_frame;
        out->lack_cpu += is_frame && view_has_cpu(view) && row->cpu_ns == CAPTURE_UNKNOWN;
        out->rendered += rendered;
        out->dropped += rendered && dropped;
        out->generated += !rendered;
        out->untimed += lacks_time && !dropped;
    }
    out->stream_ns = walk.clock_ns;
    return ferror(view->capture->spool) ? -EIO : 0;
}
