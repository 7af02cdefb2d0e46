/* The recent frames as bars, with each hiccup in the colour of its cause. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/top/panels.h"

#define AXIS_WIDTH 8
#define EIGHTHS 8

struct graph {
    struct area bars;
    double threshold_ms;
    int threshold_row; /* from the bottom; the threshold is at its middle */
    double row_ms;
};

/*
 * Each column has the slowest of its frames. Frames are grouped by their number, so that the bars
 * move left and keep their shape. NaN where there is no frame. The caller frees it.
 */
static double *columns_of(const cJSON *game, int width)
{
    enum {
        RECENT_FRAMES = 240
    };
    const cJSON *intervals = json_get(game, "recent_intervals_ms"), *interval;
    uint64_t each = max_u64(RECENT_FRAMES / (uint64_t)width, 1);
    uint64_t count = (uint64_t)cJSON_GetArraySize(intervals);
    uint64_t last = max_u64(json_get_count(game, "frames"), count), frame = last - count;

    double *columns = xcalloc((size_t)width, sizeof *columns);
    for (int i = 0; i < width; i++)
        columns[i] = NAN;
    cJSON_ArrayForEach (interval, intervals) {
        uint64_t age = last / each - ++frame / each;
        if (age < (uint64_t)width) {
            double *column = &columns[(uint64_t)width - 1 - age];
            *column = fmax(*column, interval->valuedouble);
        }
    }
    return columns;
}

static const char *cause_of(const cJSON *game, double interval_ms)
{
    const char *cause = cause_name(PROTO_CAUSE_UNKNOWN);
    const cJSON *hiccup;
    cJSON_ArrayForEach (hiccup, json_get(game, "recent_hiccups"))
        if (get_amount(hiccup, "interval_ms") == interval_ms)
            cause = json_get_text(hiccup, "cause", cause);
    return cause;
}

static struct area row_of(struct area area, int row_from_bottom)
{
    return (struct area){area.x, area.y + area.height - 1 - row_from_bottom, area.width, 1};
}

static void draw_bar(const struct graph *graph, int column, double ms, enum style style)
{
    static const char *const blocks[EIGHTHS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double rows = fmin(ms / graph->row_ms, graph->bars.height);
    int eighths = (int)fmax(round(rows * EIGHTHS), 1);
    for (int row = 0; eighths > 0; row++, eighths -= EIGHTHS) {
        struct area cell = row_of(graph->bars, row);
        take_columns(&cell, column);
        put(&cell, style, "%s", blocks[eighths < EIGHTHS ? eighths - 1 : EIGHTHS - 1]);
    }
}

/* On the top row, left of the bar, if no other hiccup is in the way. */
static void label_hiccup(const struct graph *graph, const cJSON *game, double ms, int from, int to)
{
    const char *cause = cause_of(game, ms);
    char label[80];
    int length = snprintf(label, sizeof label, "%.0f ms %s ", ms, cause);
    if (length > to - from)
        length = snprintf(label, sizeof label, "%.0f ", ms);
    struct area gap = {graph->bars.x + from, graph->bars.y, to - from, 1};
    if (length <= gap.width)
        put_right(&gap, cause_style(cause), "%s", label);
}

static void draw_axis(const struct graph *graph, struct area axis)
{
    struct area row = row_of(axis, graph->threshold_row);
    put_right(&row, FAINT, "%.0f ms ", graph->threshold_ms);
    row = row_of(axis, 0);
    put_right(&row, FAINT, "0 ");
    row = row_of(graph->bars, graph->threshold_row);
    put_repeated(&row, FAINT, "┄");
}

void draw_graph(struct area area, const cJSON *game)
{
    const cJSON *window = json_get(game, "window");
    struct area axis = take_columns(&area, AXIS_WIDTH);
    struct graph graph = {.bars = area,
                          .threshold_ms = get_amount(window, FIELD(hiccups_threshold))};
    if (area.width < 1 || area.height < 3)
        return;
    if (!(graph.threshold_ms > 0)) {
        take_rows(&area, area.height / 2);
        put(&area, FAINT, "This window has no frame yet.");
        return;
    }
    /* A scale that followed the peaks would jump with every hiccup. */
    graph.threshold_row = (area.height - 1) * 3 / 4;
    graph.row_ms = graph.threshold_ms / (graph.threshold_row + 0.5);
    draw_axis(&graph, axis);

    double *columns = columns_of(game, area.width);
    for (int i = 0, free_from = 0; i < area.width; i++) {
        bool hiccup = columns[i] > graph.threshold_ms;
        if (!isnan(columns[i]))
            draw_bar(&graph, i, columns[i],
                     hiccup ? cause_style(cause_of(game, columns[i])) : CALM);
        if (hiccup) {
            label_hiccup(&graph, game, columns[i], free_from, i);
            free_from = i + 1;
        }
    }
    free(columns);
}
