/* A session from left to right: its scenes, frame times, hiccups, hangs and memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/chart.h"
#include "cli/page/lists.h"

/* Longer sessions put several windows in a column. */
#define MAX_COLUMNS 150
#define GAP 36
#define SCENES_HEIGHT 20.0
#define MAX_SHORT_NAME 12
/* In percent of the width. Anything narrower is not drawn. */
#define MIN_LABEL_WIDTH 3
#define MIN_SCENE_WIDTH 0.5
#define MIN_GAP_WIDTH 0.1

enum series {
    MEDIAN, /* one for each family */
    P99 = MEDIAN + FAMILIES,
    THRESHOLD,
    MEMORY, /* one for each kind of memory */
    SERIES = MEMORY + MEMORY_KINDS,
};

struct column {
    struct totals totals;
    double left, right;
    double values[SERIES]; /* NaN where unknown */
};

struct timeline {
    struct buffer *out;
    const struct session *session;
    struct column columns[MAX_COLUMNS];
    size_t count;
    double from_s, to_s;
    double bottom; /* of what has been drawn */
};

static const struct {
    const char *class;
    const char *label;
} memories[MEMORY_KINDS] = {{"resident", "Resident"}, {"gpu-time", "GPU"}};

static double time_x(const struct timeline *timeline, double seconds)
{
    return 100 * (seconds - timeline->from_s) / (timeline->to_s - timeline->from_s);
}

static void measure(struct column *column, struct window *const *windows, size_t count)
{
    struct group group = {.has_all_families = true};
    for (size_t i = 0; i < count; i++)
        group_add(&group, windows[i]);
    column->totals = group.totals;

    static const double percents[] = {50, 99};
    double *values = column->values;
    for (enum family family = 0; family < FAMILIES; family++) {
        double ms[COUNT_OF(percents)];
        group_percentiles(&group, family, percents, COUNT_OF(percents), ms);
        values[MEDIAN + family] = ms[0];
        if (family == FAMILY_PRESENT)
            values[P99] = ms[1];
    }
    group_free(&group);

    for (int series = THRESHOLD; series < SERIES; series++)
        values[series] = NAN;
    for (size_t i = 0; i < count; i++) {
        const struct window *window = windows[i];
        values[THRESHOLD] = fmax(values[THRESHOLD], window->threshold_ms);
        for (int kind = 0; kind < MEMORY_KINDS; kind++)
            values[MEMORY + kind] = fmax(values[MEMORY + kind], window->memory_mib[kind]);
    }
}

/* A hang can lie beyond the last window. */
static void find_range(struct timeline *timeline)
{
    const struct session *session = timeline->session;
    double from_s = NAN, to_s = NAN;
    for (size_t i = 0; i < session->group.count; i++) {
        from_s = fmin(from_s, session->windows[i]->from_s);
        to_s = fmax(to_s, window_end_s(session->windows[i]));
    }
    for (size_t i = 0; i < session->moments.mark_count; i++) {
        const struct mark *mark = &session->moments.marks[i];
        from_s = fmin(from_s, mark->from_s);
        to_s = fmax(to_s, isinf(mark->to_s) ? mark->from_s : mark->to_s);
    }
    timeline->from_s = from_s;
    timeline->to_s = fmax(to_s, from_s * (1 + 1e-9) + 1e-9);
}

static void divide(struct timeline *timeline)
{
    const struct group *session = &timeline->session->group;
    size_t each = (session->count + MAX_COLUMNS - 1) / MAX_COLUMNS;
    for (size_t first = 0; first < session->count; first += each) {
        struct column *column = &timeline->columns[timeline->count++];
        struct window *const *windows = timeline->session->windows + first;
        size_t count = min_u64(each, session->count - first);
        column->left = time_x(timeline, windows[0]->from_s);
        column->right = time_x(timeline, window_end_s(windows[count - 1]));
        measure(column, windows, count);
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
    return (struct plot){.top = top, .bottom = timeline->bottom};
}

static void draw_steps(const struct timeline *timeline, const struct plot *plot, int series,
                       const char *class)
{
    if (!has(timeline, series))
        return;
    html(timeline->out, BEGIN_PATHS "<path class='line %s' d='", class);
    double pen_x = -INFINITY;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct column *column = &timeline->columns[i];
        if (isnan(column->values[series]))
            continue;
        double y = plot_y(plot, column->values[series]);
        if (column->left - pen_x < MIN_GAP_WIDTH)
            html(timeline->out, "V%.1fH%.1f", y, column->right);
        else
            html(timeline->out, "M%.1f %.1fH%.1f", column->left, y, column->right);
        pen_x = column->right;
    }
    html(timeline->out, "'/>" END_PATHS);
}

static void add_box(struct buffer *out, double left, double right, double top, double bottom)
{
    html(out, "M%.1f %.0fH%.1fV%.0fH%.1fz", left, top, right, bottom, left);
}

/* The end of a long name, from the word in which it differs from the most similar other one. */
static const char *distinct_end(const struct stretch *stretches, size_t count, const char *scene)
{
    if (strlen(scene) <= MAX_SHORT_NAME)
        return scene;
    const char *end = scene;
    for (size_t i = 0; i < count; i++) {
        const char *other = stretches[i].scene;
        if (strcmp(other, scene) == 0)
            continue;
        for (size_t k = 0; scene[k] && scene[k] == other[k]; k++)
            if (strchr("/\\_-.: ", scene[k]) && scene[k + 1] && scene + k >= end)
                end = scene + k + 1;
    }
    return end;
}

static void draw_scenes(struct timeline *timeline)
{
    const struct stretch *stretches = timeline->session->moments.stretches;
    size_t count = timeline->session->moments.stretch_count;
    double drawn_to = 0;
    for (size_t i = 0; i < count; i++) {
        double left = time_x(timeline, stretches[i].from_s);
        double width = time_x(timeline, stretches[i].to_s) - left;
        /* Only odd events overlap, but they must not make the page grow without limit. */
        if (width < MIN_SCENE_WIDTH || left < drawn_to - MIN_GAP_WIDTH)
            continue;
        drawn_to = left + width;
        const char *scene = stretches[i].scene, *label = distinct_end(stretches, count, scene);
        /* Unlike SVG's text, HTML shows an ellipsis where a name is cut off. */
        html(timeline->out,
             "<foreignObject x='%.1f%%' width='%.1f%%' height='%g'><p class='scene' title='%s'>",
             left, width, SCENES_HEIGHT, scene);
        if (width >= MIN_LABEL_WIDTH)
            html(timeline->out, "%s%s", label > scene ? "…" : "", label);
        html(timeline->out, "</p></foreignObject>");
        timeline->bottom = SCENES_HEIGHT;
    }
}

/* A mark whose time is not known covers all the time in which it can have been. */
static void draw_mark(const struct timeline *timeline, const struct plot *plot,
                      const struct mark *mark)
{
    struct buffer *out = timeline->out;
    double left = time_x(timeline, mark->from_s), right = fmin(time_x(timeline, mark->to_s), 100);
    double y = plot_y(plot, mark->ms);
    const char *cause = cause_name(mark->cause), *element = "line";
    if (mark->is_hang && mark_is_exact(mark)) {
        html(out, "<line class='hang' x1='%.1f%%' x2='%.1f%%' y1='%g' y2='%g'>", left, left,
             plot->top, plot->bottom);
    } else if (mark->is_hang) {
        element = "rect";
        html(out, "<rect class='hang' x='%.1f%%' width='%.1f%%' y='%g' height='%g'>", left,
             fmax(right - left, 0.5), plot->top, plot->bottom - plot->top);
    } else if (mark_is_exact(mark)) {
        element = "circle";
        html(out, "<circle class='%s' cx='%.1f%%' cy='%.1f' r='%g'>", cause, left, y,
             timeline->session->moments.mark_count > MAX_MARKS / 2 ? 3.5 : 5);
    } else {
        html(out, "<line class='span %s' x1='%.1f%%' x2='%.1f%%' y1='%.1f' y2='%.1f'>", cause, left,
             right, y, y);
    }
    html(out, "<title>");
    describe_mark(out, mark);
    html(out, "</title></%s>", element);
}

static size_t count_drawn_marks(const struct timeline *timeline)
{
    return min_u64(timeline->session->moments.mark_count, MAX_MARKS);
}

static void draw_times(struct timeline *timeline, const struct totals *totals)
{
    struct buffer *out = timeline->out;
    struct plot plot = next_plot(timeline, 12, 190);
    plot_fit_times(&plot, extreme(timeline, fmin, MEDIAN, P99),
                   extreme(timeline, fmin, MEDIAN + FAMILY_PRESENT, MEDIAN + FAMILY_PRESENT),
                   fmax(totals->worst_ms, extreme(timeline, fmax, MEDIAN, THRESHOLD)));
    plot_time_rules(out, &plot);

    html(out, BEGIN_PATHS "<path class='band' d='");
    for (const struct column *column = timeline->columns;
         column < timeline->columns + timeline->count; column++)
        add_box(out, column->left, column->right, plot_y(&plot, column->values[P99]),
                plot_y(&plot, column->values[MEDIAN + FAMILY_PRESENT]));
    html(out, "'/>" END_PATHS);
    draw_steps(timeline, &plot, THRESHOLD, "threshold");
    for (size_t i = FAMILIES; i--;)
        draw_steps(timeline, &plot, MEDIAN + (int)family_order[i], family_class(family_order[i]));
    for (size_t i = 0; i < count_drawn_marks(timeline); i++)
        draw_mark(timeline, &plot, &timeline->session->moments.marks[i]);
}

/* A small plot from zero, with a title. */
static struct plot begin_strip(struct timeline *timeline, const char *title, double most)
{
    struct plot plot = next_plot(timeline, GAP, 44);
    plot_fit_amounts(&plot, most);
    html(timeline->out, "<text class='title' y='%g'>%s</text>", plot.top - 6, title);
    plot_rule(timeline->out, &plot, 0, "0");
    plot_rule(timeline->out, &plot, plot.high, format_count(plot.high).text);
    return plot;
}

static void draw_counts(struct timeline *timeline, const struct totals *totals)
{
    double most = 0, stacked[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < timeline->count; i++)
        most = fmax(most, timeline->columns[i].totals.hiccups);
    struct plot plot = begin_strip(
        timeline,
        timeline->count < timeline->session->group.count ? "Hiccups" : "Hiccups in each window",
        most);
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        if (totals->causes[cause] <= 0)
            continue;
        html(timeline->out, BEGIN_PATHS "<path class='%s' d='", cause_name(cause));
        for (size_t i = 0; i < timeline->count; i++) {
            const struct column *column = &timeline->columns[i];
            double count = column->totals.causes[cause], base = plot_y(&plot, stacked[i]);
            double margin = fmin((column->right - column->left) * 0.1, 0.2);
            stacked[i] += count;
            if (count > 0)
                add_box(timeline->out, column->left + margin,
                        fmax(column->right - margin, column->left + 0.3),
                        fmin(plot_y(&plot, stacked[i]), base - 1), base);
        }
        html(timeline->out, "'/>" END_PATHS);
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
            html(timeline->out, "<text class='end key %s' x='100%%' dx='%g' y='%g'>%s</text>",
                 memories[kind].class, -40.0 * keys++, plot.top - 6, memories[kind].label);
    }
}

static void draw_time_axis(struct timeline *timeline)
{
    static const double steps_s[] = {0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800};
    const double least_s = (timeline->to_s - timeline->from_s) / 8;
    double step_s = 3600 * ceil(least_s / 3600);
    for (size_t i = COUNT_OF(steps_s); i-- && steps_s[i] >= least_s;)
        step_s = steps_s[i];
    /* A narrow page hides the minor labels. */
    double first = ceil(timeline->from_s / step_s);
    for (int i = 0; (first + i) * step_s <= timeline->to_s; i++) {
        double seconds = (first + i) * step_s;
        html(timeline->out, "<text class='middle%s' x='%.1f%%' y='%g'>%s</text>",
             i % 2 ? " minor" : "", time_x(timeline, seconds), timeline->bottom + 18,
             format_moment(seconds).text);
    }
    timeline->bottom += 24;
}

static void write_mark_keys(struct buffer *out, const struct timeline *timeline)
{
    /* By whether it is a hang, and whether its time is exact. */
    static const struct {
        const char *shape, *class, *label;
    } keys[2][2] = {
        {{"span", "any", "Hiccup, somewhere in this window"},
         {"dot", "any", "Worst hiccup of its kind"}},
        {{"box", "hang", "Hang, somewhere in this window"}, {"upright", "hang", "Hang"}},
    };
    bool drawn[2][2] = {0};
    for (size_t i = 0; i < count_drawn_marks(timeline); i++) {
        const struct mark *mark = &timeline->session->moments.marks[i];
        drawn[mark->is_hang][mark_is_exact(mark)] = true;
    }
    for (int hang = 0; hang < 2; hang++)
        for (int exact = 2; exact--;)
            if (drawn[hang][exact])
                chart_key(out, keys[hang][exact].shape, keys[hang][exact].class,
                          keys[hang][exact].label);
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
    html(out, "</p><p class='legend'>");
    write_mark_keys(out, timeline);
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        if (totals->causes[cause] > 0)
            chart_key(out, "box", cause_name(cause), cause_name(cause));
    html(out, "</p>");
}

void chart_timeline(struct buffer *out, const struct session *session)
{
    const struct totals *totals = &session->group.totals;
    /* The height is known only once all is drawn. */
    struct buffer body = {0};
    struct timeline timeline = {.out = &body, .session = session};
    find_range(&timeline);
    divide(&timeline);
    draw_scenes(&timeline);
    draw_times(&timeline, totals);
    if (totals->hiccups > 0)
        draw_counts(&timeline, totals);
    draw_memory(&timeline);
    draw_time_axis(&timeline);

    write_legend(out, &timeline, totals);
    html(out,
         "<div class='chart timeline'><svg height='%g' role='img' aria-label='The session over "
         "played time. Its hiccups, hangs and scenes are listed below.'>",
         timeline.bottom);
    buffer_add(out, body.data, body.size);
    html(out, "</svg></div>");
    buffer_free(&body);
}
