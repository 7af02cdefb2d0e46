#include "cli/page/moments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/buffer.h"

/* Events round their times, so two that differ by less than this are the same. */
#define SAME_MS 1e-3
#define SAME_S 1e-4

static void add_mark(struct moments *moments, struct mark mark, const char *scene, const char *zone)
{
    mark.scene = xstrdup(scene);
    mark.zone = xstrdup(zone);
    moments->marks = array_grow(moments->marks, moments->mark_count, sizeof mark);
    moments->marks[moments->mark_count++] = mark;
}

void moments_add_hiccup(struct moments *moments, const cJSON *properties)
{
    double at_s = get_amount(properties, FIELD(session_played_seconds));
    struct mark mark = {
        .from_s = at_s,
        .to_s = at_s,
        .ms = get_amount(properties, FIELD(hiccup_max_time)),
        .count = get_amount(properties, FIELD(hiccup_count)),
        .cause = get_cause(properties, FIELD(hiccup_cause)),
    };
    if (!isnan(at_s) && !isnan(mark.ms))
        add_mark(moments, mark, json_get_text(properties, "scene", ""),
                 json_get_text(properties, FIELD(hiccup_zone), ""));
}

void moments_add_hang(struct moments *moments, const cJSON *properties, double played_s)
{
    double at_s = get_amount(properties, FIELD(session_played_seconds));
    struct mark mark = {
        .is_hang = true,
        .from_s = isnan(at_s) ? played_s : at_s,
        .to_s = isnan(at_s) ? INFINITY : at_s,
        .ms = 1000 * fmax(get_amount(properties, FIELD(duration)), 0),
        .cause = get_cause(properties, FIELD(cause)),
    };
    add_mark(moments, mark, json_get_text(properties, "scene", ""),
             json_get_text(properties, FIELD(hiccup_zone), ""));
}

static const char *scene_of(const struct part *part)
{
    return cJSON_IsString(part->value) ? part->value->valuestring : "";
}

static const struct stretch *last_stretch(const struct moments *moments)
{
    return moments->stretch_count ? &moments->stretches[moments->stretch_count - 1] : NULL;
}

/* The scene of the window's longest frame, or "" if that cannot be told. */
static const char *scene_of_worst(const struct moments *moments, const struct window *window,
                                  const cJSON *properties, const struct parts *scenes)
{
    /* 0.1.0 named only the last frame's scene, which may have begun within the window. */
    const struct stretch *before = last_stretch(moments);
    if (!json_get(properties, FIELD(session_played_seconds)) &&
        !(before && !strcmp(before->scene, scene_of(&scenes->items[0]))))
        return "";
    for (size_t i = 0; i < scenes->count; i++)
        if (get_present(scenes->items[i].fields, FIELD(max_frame_time)) >= window->totals.worst_ms)
            return scene_of(&scenes->items[i]);
    return "";
}

static void add_stretch(struct moments *moments, const char *scene, double from_s, double to_s)
{
    const struct stretch *before = last_stretch(moments);
    if (before && !strcmp(before->scene, scene) && fabs(from_s - before->to_s) < SAME_S) {
        moments->stretches[moments->stretch_count - 1].to_s = to_s;
    } else if (*scene) {
        moments->stretches = array_grow(moments->stretches, moments->stretch_count, sizeof *before);
        moments->stretches[moments->stretch_count++] =
            (struct stretch){from_s, to_s, xstrdup(scene)};
    }
}

/* Fails if the game returned to a scene within the window, because then no order fits. */
static bool put_in_order(const struct window *window, const struct parts *scenes,
                         const struct part **order)
{
    double at_s = window->from_s;
    for (size_t i = 0; i < scenes->count; i++) {
        order[i] = scenes->count == 1 ? scenes->items : NULL;
        for (const struct part *part = scenes->items; part < scenes->items + scenes->count; part++)
            if (fabs(get_amount(part->fields, FIELD(session_played_seconds)) - at_s) < SAME_S)
                order[i] = part;
        if (!order[i])
            return false;
        at_s += fmax(get_amount(order[i]->fields, FIELD(total_time)), 0);
    }
    return true;
}

static void add_stretches(struct moments *moments, const struct window *window,
                          const struct parts *scenes)
{
    const struct part *order[COUNT_OF(scenes->items)];
    if (put_in_order(window, scenes, order)) {
        double from_s = window->from_s;
        for (size_t i = 0; i < scenes->count; i++) {
            double to_s = from_s + fmax(get_amount(order[i]->fields, FIELD(total_time)), 0);
            add_stretch(moments, scene_of(order[i]), from_s, to_s);
            from_s = to_s;
        }
        return;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < scenes->count; i++)
        if (*scene_of(&scenes->items[i]))
            buffer_printf(&names, "%s%s", names.size ? " + " : "", scene_of(&scenes->items[i]));
    add_stretch(moments, buffer_text(&names), window->from_s, window_end_s(window));
    buffer_free(&names);
}

void moments_add_window(struct moments *moments, const struct window *window,
                        const cJSON *properties, const struct parts *scenes)
{
    /* A window's `hiccup` events come just before it, and so does a hang within it. */
    bool worst_is_marked = false;
    for (size_t i = moments->first_new_mark; i < moments->mark_count; i++) {
        struct mark *mark = &moments->marks[i];
        worst_is_marked |= !mark->is_hang && fabs(mark->ms - window->totals.worst_ms) < SAME_MS;
        if (isinf(mark->to_s))
            mark->to_s = fmax(window_end_s(window), mark->from_s);
    }
    if (window->totals.hiccups > 0 && !worst_is_marked) {
        struct mark mark = {
            .from_s = window->from_s,
            .to_s = window_end_s(window),
            .ms = window->totals.worst_ms,
            .count = window->totals.hiccups,
            .cause = get_cause(properties, FIELD(worst_hiccup_cause)),
        };
        add_mark(moments, mark, scene_of_worst(moments, window, properties, scenes),
                 json_get_text(properties, FIELD(worst_hiccup_zone), ""));
    }
    moments->first_new_mark = moments->mark_count;
    add_stretches(moments, window, scenes);
}

void moments_end_in_hang(struct moments *moments, double played_s)
{
    for (size_t i = moments->mark_count; i--;) {
        struct mark *mark = &moments->marks[i];
        if (!mark->is_hang)
            continue;
        if (!mark_is_exact(mark))
            mark->from_s = mark->to_s = played_s;
        return;
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    if (a->is_hang != b->is_hang)
        return b->is_hang - a->is_hang;
    double difference = a->is_hang || a->ms == b->ms ? a->from_s - b->from_s : b->ms - a->ms;
    return (difference > 0) - (difference < 0);
}

void moments_sort(struct moments *moments)
{
    if (moments->mark_count)
        qsort(moments->marks, moments->mark_count, sizeof *moments->marks, worst_first);
}

void moments_free(struct moments *moments)
{
    for (size_t i = 0; i < moments->mark_count; i++) {
        free(moments->marks[i].scene);
        free(moments->marks[i].zone);
    }
    for (size_t i = 0; i < moments->stretch_count; i++)
        free(moments->stretches[i].scene);
    free(moments->marks);
    free(moments->stretches);
}
