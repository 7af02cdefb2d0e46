#include "daemon/report/windower.h"

#include <math.h>

_Static_assert(WINDOWER_UNSETTLED > PROTO_GPU_LAG_FRAMES + 1, "holds every frame that can wait");

/* Keeps the threshold of an absurdly low target finite, and within a uint64_t. */
#define MAX_THRESHOLD_NS 1e18

double hiccup_threshold_ns(const struct report_config *config, double target_fps)
{
    double relative_ns = target_fps > 0 ? config->multiplier * 1e9 / target_fps : 0;
    return fmax((double)config->floor_ns, fmin(relative_ns, MAX_THRESHOLD_NS));
}

void windower_init(struct windower *windower, const struct windower_hooks *hooks, void *context,
                   const struct report_config *config, uint64_t accounted, uint32_t cuts,
                   struct window *open)
{
    if (!open)
        open = xcalloc(1, sizeof *open);
    *windower = (struct windower){
        .hooks = hooks,
        .context = context,
        .config = config,
        .position = accounted + window_frames(open) + open->lost + open->invalid,
        .cuts = cuts,
        .open = open,
    };
}

void windower_free(struct windower *windower)
{
    window_free(windower->open);
    windower->open = NULL;
}

static struct unsettled_frame *unsettled_at(struct windower *windower, unsigned index)
{
    return &windower->unsettled[index % WINDOWER_UNSETTLED];
}

static void finish_windows(struct windower *windower)
{
    bool waiting = windower->unsettled_begin != windower->unsettled_end;
    const struct window *first_waiting =
        waiting ? unsettled_at(windower, windower->unsettled_begin)->window : NULL;
    while (windower->oldest_closed && windower->oldest_closed != first_waiting) {
        struct window *window = windower->oldest_closed;
        windower->oldest_closed = window->next;
        if (!window->next)
            windower->newest_closed = NULL;
        window_recount(window);
        windower->hooks->window_finished(windower->context, window);
    }
}

void windower_expire(struct windower *windower, uint64_t through_id)
{
    while (windower->unsettled_begin != windower->unsettled_end) {
        const struct frame *frame = &unsettled_at(windower, windower->unsettled_begin)->frame;
        if (!frame->has_gpu && frame->id > through_id)
            return;
        windower->unsettled_begin++;
        windower->hooks->frame_settled(windower->context, frame);
        finish_windows(windower);
    }
}

void windower_expire_cut_reports(struct windower *windower)
{
    while (windower->oldest_closed && windower->oldest_closed->end == WINDOW_CUT_REPORT)
        windower_expire(windower, windower->oldest_closed->last_frame);
}

struct window *windower_find(const struct windower *windower, uint64_t id)
{
    for (struct window *window = windower->oldest_closed; window; window = window->next)
        if (window_has_frame(window, id))
            return window;
    return window_has_frame(windower->open, id) ? windower->open : NULL;
}

/* The game may still give a GPU time right after the 16th later frame, so wait for the 17th. */
static void settle(struct windower *windower)
{
    uint64_t lag = PROTO_GPU_LAG_FRAMES + 1;
    windower_expire(windower, windower->position > lag ? windower->position - lag : 0);
}

static void collect_one(struct windower *windower, struct unsettled_frame *unsettled)
{
    struct frame *frame = &unsettled->frame;
    uint64_t gpu_ns;
    if (frame->has_gpu || !windower->hooks->gpu_time(windower->context, frame->id, &gpu_ns) ||
        gpu_ns > PROTO_MAX_TIME_NS)
        return;
    frame->has_gpu = true;
    frame->gpu_ns = gpu_ns;
    window_add_gpu(unsettled->window, frame->position, gpu_ns);
}

void windower_collect(struct windower *windower)
{
    for (unsigned i = windower->unsettled_begin; i != windower->unsettled_end; i++)
        collect_one(windower, unsettled_at(windower, i));
    settle(windower);
}

static void close_window(struct windower *windower, enum window_end end)
{
    struct window *window = windower->open;
    window->end = end;
    windower->open = xcalloc(1, sizeof *windower->open);
    *(windower->newest_closed ? &windower->newest_closed->next : &windower->oldest_closed) = window;
    windower->newest_closed = window;
    windower->hooks->window_closed(windower->context, window);
    finish_windows(windower);
}

void windower_cut(struct windower *windower, uint32_t cuts)
{
    /* A frame that raced with a cut on another thread carries the count from before it. */
    if ((int32_t)(cuts - windower->cuts) <= 0)
        return;
    windower->cuts = cuts;
    if (!window_frames(windower->open))
        return;
    if (windower->config->partial)
        close_window(windower, WINDOW_CUT);
    else
        close_window(windower,
                     windower->config->cut_reports ? WINDOW_CUT_REPORT : WINDOW_DISCARDED);
}

void windower_discard(struct windower *windower)
{
    close_window(windower, WINDOW_DISCARDED);
}

static bool is_valid(const struct windower *windower, const struct frame *frame)
{
    if (max_u64(frame->cpu_ns, frame->interval_ns) > PROTO_MAX_TIME_NS)
        return false;
    return !is_hiccup(frame->interval_ns, frame->threshold_ns) ||
           !windower->hooks->excludes_frame ||
           !windower->hooks->excludes_frame(windower->context, frame);
}

static void add_valid(struct windower *windower, const struct frame *frame)
{
    struct window *window = windower->open;
    window_raise_threshold(window, frame->threshold_ns);
    if (!window_frames(window))
        window->first_frame = windower->position;
    window->last_frame = windower->position;
    window->cpu_measured |= frame->flags & PROTO_FRAME_CPU_MEASURED;
    window_add(window, FAMILY_CPU, frame->cpu_ns);
    window_add(window, FAMILY_PRESENT, frame->interval_ns);

    struct unsettled_frame *unsettled = unsettled_at(windower, windower->unsettled_end++);
    unsettled->window = window;
    unsettled->frame = *frame;
    collect_one(windower, unsettled);
    windower->hooks->frame_added(windower->context, &unsettled->frame);

    if (window_played_ns(window) >= windower->config->interval_ns ||
        window_frames(window) == WINDOW_MAX_FRAMES)
        close_window(windower, WINDOW_INTERVAL);
}

void windower_add(struct windower *windower, const struct proto_frame *slot)
{
    windower_cut(windower, slot->cuts);
    double threshold_ns = hiccup_threshold_ns(windower->config, proto_to_double(slot->target_fps));
    struct frame frame = {
        .id = ++windower->position,
        .cpu_ns = slot->cpu_ns,
        .interval_ns = slot->interval_ns,
        .wait_ns = slot->wait_ns,
        .end_ns = slot->end_ns,
        .threshold_ns = fmax(threshold_ns, windower->open->threshold_ns),
        .position = window_frames(windower->open),
        .flags = slot->flags,
    };
    if (is_valid(windower, &frame))
        add_valid(windower, &frame);
    else
        windower->open->invalid++;
    settle(windower);
}

void windower_lose(struct windower *windower, uint64_t count)
{
    windower->position += count;
    windower->open->lost += count;
    settle(windower);
}

void windower_end(struct windower *windower)
{
    windower_expire(windower, UINT64_MAX);
    close_window(windower, WINDOW_SESSION_END);
}
