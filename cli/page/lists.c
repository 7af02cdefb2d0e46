#include "cli/page/lists.h"

#include <math.h>
#include <stdio.h>

/* The rest of the marks are behind a fold. */
#define UNFOLDED_MARKS 5
#define MAX_STRETCHES 100

struct formatted format_moment(double seconds)
{
    double tenths = round(seconds * 10), minutes = floor(tenths / 600);
    double rest_s = fmod(tenths, 600) / 10;
    int decimals = fmod(tenths, 10) > 0, width = decimals ? 4 : 2;
    struct formatted moment;
    if (minutes < 1)
        snprintf(moment.text, sizeof moment.text, "%.*f s", decimals, rest_s);
    else if (minutes < 60)
        snprintf(moment.text, sizeof moment.text, "%.0f:%0*.*f", minutes, width, decimals, rest_s);
    else
        snprintf(moment.text, sizeof moment.text, "%.0f:%02.0f:%0*.*f", floor(minutes / 60),
                 fmod(minutes, 60), width, decimals, rest_s);
    return moment;
}

static void write_length(struct buffer *out, const struct mark *mark)
{
    if (mark->is_hang)
        html(out, "Hang");
    else
        html(out, "%s ms", format_rate(mark->ms).text);
}

static void write_time(struct buffer *out, const struct mark *mark)
{
    if (mark_is_exact(mark))
        html(out, "at %s", format_moment(mark->from_s).text);
    else if (isinf(mark->to_s))
        html(out, "after %s", format_moment(mark->from_s).text);
    else
        html(out, "between %s and %s", format_moment(mark->from_s).text,
             format_moment(mark->to_s).text);
}

void describe_mark(struct buffer *out, const struct mark *mark)
{
    write_length(out, mark);
    html(out, ", %s, ", cause_name(mark->cause));
    write_time(out, mark);
}

static void write_mark(struct buffer *out, const struct mark *mark)
{
    const char *cause = cause_name(mark->cause), *separator = "";
    html(out, mark->is_hang ? "<li><b class='alarm'>" : "<li><b>");
    write_length(out, mark);
    html(out, "</b><span><i class='dot %s'></i>%s</span><span>", cause, cause);
    write_time(out, mark);
    html(out, "</span><span class='faint'>");
    if (*mark->scene) {
        html(out, "in ");
        html_name(out, mark->scene, "scene");
        separator = ", ";
    }
    if (*mark->zone) {
        html(out, "%szone ", separator);
        html_name(out, mark->zone, "zone");
        separator = ", ";
    }
    if (mark->is_hang)
        html(out, "%sfrozen for at least %s", separator, format_duration(mark->ms / 1000).text);
    else if (mark->count > 1)
        html(out, "%sthe longest of %s", separator, format_count(mark->count).text);
    html(out, "</span>");
}

static void write_marks(struct buffer *out, const struct mark *marks, size_t first, size_t end)
{
    html(out, "<ol class='marks'>");
    for (size_t i = first; i < end; i++)
        write_mark(out, &marks[i]);
    html(out, "</ol>");
}

static void write_limit(struct buffer *out, size_t left_out, const char *what)
{
    if (left_out)
        html(out, "<p class='note'>%s %s not shown.</p>", format_count((double)left_out).text,
             what);
}

static void list_marks(struct buffer *out, const struct moments *moments)
{
    size_t count = min_u64(moments->mark_count, MAX_MARKS);
    size_t unfolded = min_u64(count, UNFOLDED_MARKS);
    html(out, "<h4>Worst moments</h4>");
    write_marks(out, moments->marks, 0, unfolded);
    if (count == unfolded)
        return;
    html(out, "<details><summary>%zu more</summary>", count - unfolded);
    write_marks(out, moments->marks, unfolded, count);
    write_limit(out, moments->mark_count - count, "shorter");
    html(out, "</details>");
}

static void list_scenes(struct buffer *out, const struct moments *moments)
{
    size_t count = min_u64(moments->stretch_count, MAX_STRETCHES);
    html(out, "<details><summary>Scenes in order</summary><ol class='scenes'>");
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &moments->stretches[i];
        html(out, "<li><span>%s to %s</span>", format_moment(stretch->from_s).text,
             format_moment(stretch->to_s).text);
        html_name(out, stretch->scene, "scene");
    }
    html(out, "</ol>");
    write_limit(out, moments->stretch_count - count, "later");
    html(out, "</details>");
}

void list_moments(struct buffer *out, const struct moments *moments)
{
    if (moments->mark_count)
        list_marks(out, moments);
    if (moments->stretch_count)
        list_scenes(out, moments);
}
