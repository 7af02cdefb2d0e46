/*
 * The page's charts, as inline SVG that page.css colours. A chart takes any width without scaling
 * its text: x is a percentage of the width, and y is in pixels.
 */
#ifndef CLI_PAGE_CHART_H
#define CLI_PAGE_CHART_H

#include "cli/page/history.h"
#include "cli/page/html.h"

void chart_percentiles(struct buffer *out, const struct group *group);

/* Frame times, hiccups, hangs, scenes and memory over a session's played time. */
void chart_timeline(struct buffer *out, const struct session *session);

/* A bar as wide as its element, filled to `share` of that and divided by the causes' times. */
void chart_cause_bar(struct buffer *out, const struct cause_times *times, double share);

/* ---- For the charts themselves ---- */

/* Goes around paths, which take no percentages. Inside it, x runs from 0 to 100. */
#define BEGIN_PATHS "<svg viewBox='0 0 100 1' height='1' preserveAspectRatio='none'>"
#define END_PATHS "</svg>"

/*
 * A band as wide as the chart, in which values run from `low` at the bottom to `high` at the top.
 */
struct plot {
    double top, bottom;
    double low, high;
    bool logarithmic;
    bool clipped; /* some values lie below `low` */
};

/* These choose round limits. Times far below the median frame time get no room. */
void plot_fit_times(struct plot *plot, double least_ms, double median_ms, double most_ms);
void plot_fit_amounts(struct plot *plot, double most);

/* Stays inside the rectangle. */
double plot_y(const struct plot *plot, double value);

/* A line across the plot, with a label at its left. */
void plot_rule(struct buffer *out, const struct plot *plot, double value, const char *label);
void plot_time_rules(struct buffer *out, const struct plot *plot);

/* An entry of a legend: a line or a dot of that class, and its meaning. */
void chart_key(struct buffer *out, const char *shape, const char *class, const char *label);

/* The CSS class of a family's lines. */
const char *family_class(enum family family);

#endif
