#include "daemon/report/window.h"

#include <stdlib.h>

void window_add(struct window *window, enum family family, uint64_t ns)
{
    struct series *series = &window->series[family];
    struct proto_family *summary = &series->summary;
    if (summary->frames == series->capacity) {
        series->capacity = series->capacity ? 2 * series->capacity : 64;
        series->ns = xreallocarray(series->ns, series->capacity, sizeof *series->ns);
        if (family == FAMILY_GPU)
            window->gpu_positions =
                xreallocarray(window->gpu_positions, series->capacity, sizeof(uint32_t));
    }
    if (family == FAMILY_GPU)
        window->gpu_positions[summary->frames] = summary->frames;
    summary->min_ns = summary->frames ? min_u64(summary->min_ns, ns) : ns;
    summary->max_ns = max_u64(summary->max_ns, ns);
    summary->sum_ns += ns;
    summary->hiccups += is_hiccup(ns, window->threshold_ns);
    series->ns[summary->frames++] = ns;
}

void window_add_gpu(struct window *window, uint32_t position, uint64_t ns)
{
    window_add(window, FAMILY_GPU, ns);
    window->gpu_positions[window->series[FAMILY_GPU].summary.frames - 1] = position;
}

void window_raise_threshold(struct window *window, double threshold_ns)
{
    if (threshold_ns <= window->threshold_ns)
        return;
    window->threshold_ns = threshold_ns;
    window->counts_stale = window_frames(window) > 0;
}

void window_recount(struct window *window)
{
    for (size_t family = 0; window->counts_stale && family < FAMILIES; family++) {
        struct series *series = &window->series[family];
        series->summary.hiccups = 0;
        for (uint32_t i = 0; i < series->summary.frames; i++)
            series->summary.hiccups += is_hiccup(series->ns[i], window->threshold_ns);
    }
    window->counts_stale = false;
}

void window_append(struct window *window, struct window *later)
{
    uint32_t position = window_frames(window);
    window_raise_threshold(window, later->threshold_ns);
    for (uint32_t i = 0; i < window_frames(later); i++) {
        window_add(window, FAMILY_CPU, later->series[FAMILY_CPU].ns[i]);
        window_add(window, FAMILY_PRESENT, later->series[FAMILY_PRESENT].ns[i]);
    }
    const struct series *gpu = &later->series[FAMILY_GPU];
    for (uint32_t i = 0; i < gpu->summary.frames; i++)
        window_add_gpu(window, position + later->gpu_positions[i], gpu->ns[i]);
    window_strings_append(&window->strings, &later->strings, position);
    window_hiccups_append(&window->hiccups, &later->hiccups, position);
    window->cpu_measured |= later->cpu_measured;
    window->last_frame = later->last_frame;
    window->lost += later->lost;
    window->invalid += later->invalid;
}

bool window_next_hiccup(const struct window *window, struct hiccup_cursor *cursor)
{
    const struct series *intervals = &window->series[FAMILY_PRESENT];
    if (!is_hiccup(intervals->summary.max_ns, window->threshold_ns))
        return false;
    do {
        if (cursor->next_position == window_frames(window))
            return false;
        cursor->began_ns += cursor->interval_ns;
        cursor->position = cursor->next_position++;
        cursor->interval_ns = intervals->ns[cursor->position];
    } while (!is_hiccup(cursor->interval_ns, window->threshold_ns));

    const struct window_hiccups *list = &window->hiccups;
    size_t next = cursor->next_hiccup;
    while (next < list->count && list->items[next].position < cursor->position)
        next++;
    bool listed = next < list->count && list->items[next].position == cursor->position;
    cursor->next_hiccup = next;
    cursor->hiccup = listed ? &list->items[next] : NULL;
    cursor->cause = listed ? list->items[next].cause : PROTO_CAUSE_UNKNOWN;
    return true;
}

struct window *window_copy(const struct window *window)
{
    struct window *copy = xcalloc(1, sizeof *copy);
    *copy = *window;
    copy->gpu_positions = NULL;
    copy->strings = (struct window_strings){0};
    copy->hiccups = (struct window_hiccups){0};
    for (size_t family = 0; family < FAMILIES; family++) {
        struct series *series = &copy->series[family];
        series->capacity = series->summary.frames;
        series->ns = xreallocarray(NULL, series->capacity, sizeof *series->ns);
        if (series->capacity)
            memcpy(series->ns, window->series[family].ns, series->capacity * sizeof *series->ns);
    }
    return copy;
}

size_t window_size_bytes(const struct window *window)
{
    size_t size = sizeof *window + window->series[FAMILY_GPU].capacity * sizeof(uint32_t) +
                  window_strings_size_bytes(&window->strings) + window->hiccups.detail_bytes +
                  window->hiccups.count * sizeof *window->hiccups.items;
    for (size_t family = 0; family < FAMILIES; family++)
        size += window->series[family].capacity * sizeof(uint64_t);
    return size;
}

void window_free(struct window *window)
{
    if (!window)
        return;
    for (size_t family = 0; family < FAMILIES; family++)
        free(window->series[family].ns);
    free(window->gpu_positions);
    window_strings_free(&window->strings);
    window_hiccups_free(&window->hiccups);
    free(window);
}
