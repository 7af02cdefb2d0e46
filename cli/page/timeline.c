/* A session from left to right: its scenes, frame times, hiccups and memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/chart.h"

/* Longer sessions put several windows in a column. */
#define MAX_COLUMNS 150
#define WIDTH 1100.0
#define LEFT 66.0
#define RIGHT (WIDTH - 36)
#define GAP 30
#define SCENES_HEIGHT 20.0

enum series {
    MEDIAN, /* one for each family */
    P99 = MEDIAN + FAMILIES,
    THRESHOLD,
    MEMORY, /* one for each kind of memory */
    SERIES = MEMORY + MEMORY_KINDS,
};

struct column {
    struct group group;
    double from_s;
    double left, right;
    double values[SERIES]; /* NaN where unknown */
};

struct timeline {
    struct buffer *out;
    struct column columns[MAX_COLUMNS];
    size_t count;
    double played_s;
    double bottom; /* of what has been drawn */
};

static const struct {
    const char *class;
    const char *label;
} memories[MEMORY_KINDS] = {{"resident", "Resident memory"}, {"gpu-time", "GPU memory"}};

static double time_x(const struct timeline *timeline, double seconds)
{
    return LEFT + (RIGHT - LEFT) * seconds / timeline->played_s;
}

static void measure(struct column *column)
{
    static const double percents[] = {50, 99};
    double *values = column->values;
    for (enum family family = 0; family < FAMILIES; family++) {
        double ms[COUNT_OF(percents)];
        group_percentiles(&column->group, family, percents, COUNT_OF(percents), ms);
        values[MEDIAN + family] = ms[0];
        if (family == FAMILY_PRESENT)
            values[P99] = ms[1];
    }
    for (int series = THRESHOLD; series < SERIES; series++)
        values[series] = NAN;
    for (size_t i = 0; i < column->group.count; i++) {
        const struct window *window = column->group.windows[i];
        values[THRESHOLD] = fmax(values[THRESHOLD], window->threshold_ms);
        for (int kind = 0; kind < MEMORY_KINDS; kind++)
            values[MEMORY + kind] = fmax(values[MEMORY + kind], window->memory_mib[kind]);
    }
}

static void divide(struct timeline *timeline, const struct group *session)
{
    size_t each = (session->count + MAX_COLUMNS - 1) / MAX_COLUMNS;
    double seconds = 0;
    for (size_t first = 0; first < session->count; first += each) {
        struct column *column = &timeline->columns[timeline->count++];
        column->group = group_part(session, first, each);
        column->from_s = seconds;
        column->left = time_x(timeline, seconds);
        seconds += column->group.totals.played_s;
        column->right = time_x(timeline, seconds);
        measure(column);
    }
}

/* With fmin or fmax, over the series from `first` to `last`. NaN if they have no value. */
static double extreme(const struct timeline *timeline, double (*pick)(double, double), int first,
                      int last)
{
    double value = NAN;
    for (size_t i = 0; i < timeline->count; i++)
        for (int series = first; series <= last; series++)
            value = pick(value, timeline->columns[i].values[series]);
    return value;
}

static bool has(const struct timeline *timeline, int series)
{
    return !isnan(extreme(timeline, fmax, series, series));
}

static struct plot next_plot(struct timeline *timeline, double gap, double height)
{
    double top = timeline->bottom + gap;
    timeline->bottom = top + height;
    return (struct plot){.left = LEFT, .right = RIGHT, .top = top, .bottom = timeline->bottom};
}

static void draw_steps(const struct timeline *timeline, const struct plot *plot, int series,
                       const char *class)
{
    if (!has(timeline, series))
        return;
    html(timeline->out, "<path class='line %s' d='", class);
    bool joined = false;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct column *column = &timeline->columns[i];
        double value = column->values[series];
        if (!isnan(value) && joined)
            html(timeline->out, "V%.1fH%.0f", plot_y(plot, value), column->right);
        else if (!isnan(value))
            html(timeline->out, "M%.0f %.1fH%.0f", column->left, plot_y(plot, value),
                 column->right);
        joined = !isnan(value);
    }
    html(timeline->out, "'/>");
}

static void add_box(struct buffer *out, double left, double right, double top, double bottom)
{
    html(out, "M%.0f %.0fH%.0fV%.0fH%.0fz", left, top, right, bottom, left);
}

static const char *scene_of(const struct column *column)
{
    return column->group.totals.worst->scene;
}

static void draw_scenes(struct timeline *timeline)
{
    for (size_t i = 0, end; i < timeline->count; i = end) {
        const char *scene = scene_of(&timeline->columns[i]);
        for (end = i + 1; end < timeline->count; end++)
            if (strcmp(scene, scene_of(&timeline->columns[end])) != 0)
                break;
        if (!*scene)
            continue;
        /* An inner svg element cuts a long name off. */
        double left = timeline->columns[i].left, width = timeline->columns[end - 1].right - left;
        html(timeline->out,
             "<svg x='%.0f' width='%.0f' height='%g'><title>%s</title>"
             "<rect class='scene' width='100%%' height='100%%' rx='3'/>",
             left, fmax(width - 2, 1), SCENES_HEIGHT, scene);
        if (width > 36)
            html(timeline->out, "<text x='6' y='14'>%s</text>", scene);
        html(timeline->out, "</svg>");
        timeline->bottom = SCENES_HEIGHT;
    }
}

static void draw_worst_hiccup(struct buffer *out, const struct plot *plot,
                              const struct column *column, bool crowded)
{
    const struct totals *totals = &column->group.totals;
    const char *cause = cause_name(totals->worst->worst_cause), *zone = totals->worst->worst_zone;
    html(out,
         "<circle class='%s' cx='%.0f' cy='%.1f' r='%g'><title>%s ms, %s%s%s; worst of %s from "
         "%s</title></circle>",
         cause, (column->left + column->right) / 2, plot_y(plot, totals->worst_ms),
         crowded ? 3.5 : 5, format_rate(totals->worst_ms).text, cause, *zone ? ", in " : "", zone,
         format_count(totals->hiccups).text, format_duration(column->from_s).text);
}

static void draw_times(struct timeline *timeline, const struct totals *totals)
{
    struct buffer *out = timeline->out;
    struct plot plot = next_plot(timeline, 12, 190);
    plot_fit_times(&plot, extreme(timeline, fmin, MEDIAN, P99),
                   extreme(timeline, fmin, MEDIAN + FAMILY_PRESENT, MEDIAN + FAMILY_PRESENT),
                   fmax(totals->worst_ms, extreme(timeline, fmax, MEDIAN, THRESHOLD)));
    plot_time_rules(out, &plot);

    html(out, "<path class='band' d='");
    for (const struct column *column = timeline->columns;
         column < timeline->columns + timeline->count; column++)
        add_box(out, column->left, column->right, plot_y(&plot, column->values[P99]),
                plot_y(&plot, column->values[MEDIAN + FAMILY_PRESENT]));
    html(out, "'/>");
    draw_steps(timeline, &plot, THRESHOLD, "threshold");
    for (size_t i = FAMILIES; i--;)
        draw_steps(timeline, &plot, MEDIAN + (int)family_order[i], family_class(family_order[i]));
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->columns[i].group.totals.hiccups > 0)
            draw_worst_hiccup(out, &plot, &timeline->columns[i], timeline->count > MAX_COLUMNS / 2);
}

/* A small plot from zero, with a title. */
static struct plot begin_strip(struct timeline *timeline, const char *title, double most)
{
    struct plot plot = next_plot(timeline, GAP, 44);
    plot_fit_amounts(&plot, most);
    html(timeline->out, "<text class='title' x='%g' y='%g'>%s</text>", LEFT, plot.top - 6, title);
    plot_rule(timeline->out, &plot, 0, "0");
    plot_rule(timeline->out, &plot, plot.high, format_count(plot.high).text);
    return plot;
}

static void draw_counts(struct timeline *timeline, const struct totals *totals)
{
    double most = 0, stacked[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < timeline->count; i++)
        most = fmax(most, timeline->columns[i].group.totals.hiccups);
    struct plot plot = begin_strip(timeline, "Hiccups", most);
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        if (totals->causes[cause] <= 0)
            continue;
        html(timeline->out, "<path class='%s' d='", cause_name(cause));
        for (size_t i = 0; i < timeline->count; i++) {
            const struct column *column = &timeline->columns[i];
            double count = column->group.totals.causes[cause], base = plot_y(&plot, stacked[i]);
            double middle = (column->left + column->right) / 2;
            double half = fmin(fmax((column->right - column->left) * 0.35, 1.5), 9);
            stacked[i] += count;
            if (count > 0)
                add_box(timeline->out, middle - half, middle + half,
                        fmin(plot_y(&plot, stacked[i]), base - 1), base);
        }
        html(timeline->out, "'/>");
    }
}

static void draw_memory(struct timeline *timeline)
{
    double most_mib = extreme(timeline, fmax, MEMORY, SERIES - 1);
    if (isnan(most_mib))
        return;
    struct plot plot = begin_strip(timeline, "Memory, MiB", most_mib);
    for (int kind = MEMORY_KINDS - 1, keys = 0; kind >= 0; kind--) {
        draw_steps(timeline, &plot, MEMORY + kind, memories[kind].class);
        if (has(timeline, MEMORY + kind))
            html(timeline->out, "<text class='end key %s' x='%g' y='%g'>%s</text>",
                 memories[kind].class, RIGHT - 100 * keys++, plot.top - 6, memories[kind].label);
    }
}

static void draw_time_axis(struct timeline *timeline)
{
    static const double steps_s[] = {0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800};
    const double least_s = timeline->played_s / 10;
    double step_s = 3600 * ceil(least_s / 3600);
    for (size_t i = COUNT_OF(steps_s); i-- && steps_s[i] >= least_s;)
        step_s = steps_s[i];
    for (int i = 0; i * step_s <= timeline->played_s; i++)
        html(timeline->out, "<text class='middle' x='%.0f' y='%g'>%s</text>",
             time_x(timeline, i * step_s), timeline->bottom + 18, format_duration(i * step_s).text);
    timeline->bottom += 24;
}

static void write_legend(struct buffer *out, const struct timeline *timeline,
                         const struct totals *totals)
{
    static const char *const medians[FAMILIES] = {[FAMILY_CPU] = "Median CPU",
                                                  [FAMILY_GPU] = "Median GPU",
                                                  [FAMILY_PRESENT] = "Median frame"};
    html(out, "<p class='legend'>");
    for (size_t i = 0; i < FAMILIES; i++)
        if (has(timeline, MEDIAN + (int)family_order[i]))
            chart_key(out, "dash", family_class(family_order[i]), medians[family_order[i]]);
    chart_key(out, "box", "band", "Frames to p99");
    chart_key(out, "dash", "threshold", "Hiccup threshold");
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        if (totals->causes[cause] > 0)
            chart_key(out, "dot", cause_name(cause), cause_name(cause));
    html(out, "</p>");
}

void chart_timeline(struct buffer *out, const struct group *session)
{
    /* The height is known only once all is drawn. */
    struct buffer body = {0};
    struct timeline timeline = {.out = &body, .played_s = fmax(session->totals.played_s, 1e-9)};
    divide(&timeline, session);
    draw_scenes(&timeline);
    draw_times(&timeline, &session->totals);
    if (session->totals.hiccups > 0)
        draw_counts(&timeline, &session->totals);
    draw_memory(&timeline);
    draw_time_axis(&timeline);

    write_legend(out, &timeline, &session->totals);
    html(out, "<svg viewBox='0 0 %g %g' role='img' aria-label='The session over played time'>",
         WIDTH, timeline.bottom);
    buffer_add(out, body.data, body.size);
    html(out, "</svg>");
    buffer_free(&body);
}
