#include "cli/page/chart.h"

#include <math.h>
#include <stdio.h>

#define LEAST_MS 0.01
#define MAX_DEPTH 10
#define MIN_RULE_GAP 15

#define CURVE_POINTS 81
/* The axis ends at 99.99%. */
#define CURVE_NINES 4.0

/* Step 0 is 1, and they run 0.5, 1, 2, 5, 10. */
static double round_number(int step)
{
    int decade = (int)floor(step / 3.0);
    return pow(10, decade) * (const double[]){1, 2, 5}[step - 3 * decade];
}

static int step_at_or_above(double value)
{
    int step = 3 * (int)floor(log10(value));
    while (round_number(step) < value)
        step++;
    return step;
}

void plot_fit_times(struct plot *plot, double least_ms, double median_ms, double most_ms)
{
    double floor_ms = fmax(median_ms / MAX_DEPTH, LEAST_MS);
    plot->logarithmic = true;
    plot->low = round_number(step_at_or_above(fmax(least_ms * 0.95, floor_ms)) - 1);
    plot->clipped = least_ms < plot->low;
    plot->high = round_number(step_at_or_above(fmax(most_ms * 1.05, plot->low * 3)));
}

void plot_fit_amounts(struct plot *plot, double most)
{
    plot->low = 0;
    plot->high = round_number(step_at_or_above(fmax(most, 1)));
}

double plot_y(const struct plot *plot, double value)
{
    value = fmin(fmax(value, plot->low), plot->high);
    double share = plot->logarithmic ? log(value / plot->low) / log(plot->high / plot->low)
                                     : value / plot->high;
    return plot->bottom - share * (plot->bottom - plot->top);
}

void plot_rule(struct buffer *out, const struct plot *plot, double value, const char *label)
{
    double y = plot_y(plot, value);
    html(out, "<line class='rule' x2='100%%' y1='%.1f' y2='%.1f'/>", y, y);
    html(out, "<text class='end' x='-8' y='%.1f'>%s</text>", y + 4, label);
}

void plot_time_rules(struct buffer *out, const struct plot *plot)
{
    double decade_height = (plot->bottom - plot->top) / log10(plot->high / plot->low);
    bool crowded = decade_height * log10(2) < MIN_RULE_GAP;
    for (int step = step_at_or_above(plot->low); round_number(step) <= plot->high; step++) {
        double ms = round_number(step);
        char label[32];
        bool lowest = ms == plot->low;
        snprintf(label, sizeof label, "%s%g %s", lowest && plot->clipped ? "≤ " : "",
                 ms < 1000 ? ms : ms / 1000, ms < 1000 ? "ms" : "s");
        if (lowest || !crowded ||
            (step % 3 == 0 && plot->bottom - plot_y(plot, ms) >= MIN_RULE_GAP))
            plot_rule(out, plot, ms, label);
    }
}

void chart_key(struct buffer *out, const char *shape, const char *class, const char *label)
{
    html(out, "<span><i class='%s %s'></i>%s</span>", shape, class, label);
}

const char *family_class(enum family family)
{
    static const char *const classes[FAMILIES] = {
        [FAMILY_CPU] = "cpu-time", [FAMILY_GPU] = "gpu-time", [FAMILY_PRESENT] = "frame-time"};
    return classes[family];
}

/* Each nine (90%, 99%, 99.9%) takes the same width, so slow frames get most of the chart. */
static double percent_x(double percent)
{
    return -100 * log10(1 - percent / 100) / CURVE_NINES;
}

static void draw_curve(struct buffer *out, const struct plot *plot, enum family family,
                       const double *percents, const double *ms)
{
    html(out, "<polyline class='line %s' points='", family_class(family));
    for (size_t i = 0; i < CURVE_POINTS; i++)
        html(out, "%.1f,%.1f ", percent_x(percents[i]), plot_y(plot, ms[i]));
    html(out, "'/>");
}

void chart_percentiles(struct buffer *out, const struct group *group)
{
    static const double marks[] = {50, 90, 99, 99.9, 99.99};
    const double first_nines = log10(1 / 0.95);
    double percents[CURVE_POINTS], ms[FAMILIES][CURVE_POINTS], least_ms = NAN, most_ms = NAN;
    for (int i = 0; i < CURVE_POINTS; i++) {
        double nines = first_nines + (CURVE_NINES - first_nines) * i / (CURVE_POINTS - 1);
        percents[i] = 100 - 100 * pow(10, -nines);
    }
    html(out, "<p class='legend'>");
    for (size_t i = 0; i < FAMILIES; i++) {
        enum family family = family_order[i];
        group_percentiles(group, family, percents, CURVE_POINTS, ms[family]);
        least_ms = fmin(least_ms, ms[family][0]);
        most_ms = fmax(most_ms, ms[family][CURVE_POINTS - 1]);
        if (!isnan(ms[family][0]))
            chart_key(out, "dash", family_class(family), family_labels[family]);
    }

    struct plot plot = {.top = 10, .bottom = 220};
    double median_ms;
    group_percentiles(group, FAMILY_PRESENT, &(double){50}, 1, &median_ms);
    plot_fit_times(&plot, least_ms, median_ms, most_ms);
    html(out,
         "</p><div class='chart'><svg height='%g' role='img' aria-label='Times by percentile'>",
         plot.bottom + 24);
    plot_time_rules(out, &plot);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        double x = percent_x(marks[i]);
        html(out, "<line class='rule' x1='%.1f%%' x2='%.1f%%' y1='%g' y2='%g'/>", x, x, plot.top,
             plot.bottom);
        html(out, "<text class='middle' x='%.1f%%' y='%g'>%g%%</text>", x, plot.bottom + 18,
             marks[i]);
    }
    html(out, BEGIN_PATHS);
    for (size_t i = FAMILIES; i--;)
        if (!isnan(ms[family_order[i]][0]))
            draw_curve(out, &plot, family_order[i], percents, ms[family_order[i]]);
    html(out, END_PATHS "</svg></div>");
}

void chart_cause_bar(struct buffer *out, const struct cause_times *times, double share)
{
    double total_ms = 0, x = 0;
    for (int part = 0; part < CAUSE_PARTS; part++)
        total_ms += times->ms[part];
    if (total_ms <= 0) {
        html(out, "<span class='bar'></span>");
        return;
    }
    struct buffer label = {0}, boxes = {0};
    for (int part = 0; part < CAUSE_PARTS; part++) {
        if (times->ms[part] <= 0)
            continue;
        const char *name = part == CAUSE_MIXED ? "mixed" : cause_name((enum proto_cause)part);
        double percent = 100 * times->ms[part] / total_ms;
        buffer_printf(&label, "%s%s %s%%", label.size ? ", " : "", name, format_rate(percent).text);
        html(&boxes, "<rect class='%s' x='%.1f%%' width='%.1f%%' height='100%%'/>", name, x,
             share * percent);
        x += share * percent;
    }
    html(out, "<svg class='bar' role='img'><title>%s</title>", label.data);
    buffer_add(out, boxes.data, boxes.size);
    html(out, "</svg>");
    buffer_free(&label);
    buffer_free(&boxes);
}
