#include "cli/page/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/lists.h"

#define MAX_SCENES 10
#define MAX_VERSIONS 10

static double stalled_share(const struct totals *totals)
{
    return totals->played_s > 0 ? fmin(totals->hiccups_ms / 1000 / totals->played_s, 1) : 0;
}

struct summary summarize(const struct group *group)
{
    const struct totals *totals = &group->totals;
    double ms[2];
    group_percentiles(group, FAMILY_PRESENT, (const double[]){50, 99}, COUNT_OF(ms), ms);
    double played_s = totals->played_s > 0 ? totals->played_s : NAN;
    return (struct summary){
        .played = format_duration(totals->played_s),
        .fps = format_rate(totals->frames / played_s),
        .median_ms = format_rate(ms[0]),
        .p99_ms = format_rate(ms[1]),
        .worst_ms = format_rate(group->count ? totals->worst_ms : NAN),
        .hiccups = format_count(totals->hiccups),
        .per_minute = format_rate(60 * totals->hiccups / played_s),
        .stalled_percent = format_rate(group->count ? 100 * stalled_share(totals) : NAN),
    };
}

static void write_cause_time(struct buffer *out, const struct cause_times *times, int part,
                             double most_ms)
{
    struct cause_times alone = {0};
    double ms = alone.ms[part] = times->ms[part];
    if (ms < 10000)
        html(out, "%s ms<td aria-hidden='true'>", format_count(ms).text);
    else
        html(out, "%s<td aria-hidden='true'>", format_duration(ms / 1000).text);
    chart_cause_bar(out, &alone, ms / most_ms);
}

void table_causes(struct buffer *out, const struct totals *totals)
{
    static const char *const meanings[PROTO_CAUSES] = {
        [PROTO_CAUSE_UNKNOWN] = "unclear, or not recorded",
        [PROTO_CAUSE_CPU] = "the frame thread was working",
        [PROTO_CAUSE_SCHEDULER] = "ready to run, but had no core",
        [PROTO_CAUSE_IO] = "waiting for the disk or paging",
        [PROTO_CAUSE_BLOCKED] = "waiting for a lock, or asleep",
        [PROTO_CAUSE_GPU] = "waiting for a slow GPU frame",
        [PROTO_CAUSE_SHADER] = "creating pipelines",
    };
    const double *ms = totals->times.ms;
    double most_ms = 1;
    for (int part = 0; part < CAUSE_PARTS; part++)
        most_ms = fmax(most_ms, ms[part]);
    html(out, "<table class='causes'><tr class='headings'><th colspan='2'>Cause<th>Hiccups"
              "<th>Time<th>");
    for (unsigned i = 1; i <= PROTO_CAUSES; i++) {
        enum proto_cause cause = i % PROTO_CAUSES;
        double count = totals->causes[cause];
        html(out,
             "<tr class='%s'><th><i class='dot %s'></i>%s<td class='text faint'>%s<td>%s<td>%s",
             count > 0 ? "" : "faint", cause_name(cause), cause_name(cause), meanings[cause],
             format_count(count).text, totals->times.in_mixed[cause] ? "≥ " : "");
        write_cause_time(out, &totals->times, (int)cause, most_ms);
    }
    if (ms[CAUSE_MIXED] > 0) {
        html(out, "<tr><th><i class='dot mixed'></i>mixed<td class='text faint'>not divided by "
                  "cause<td><td>");
        write_cause_time(out, &totals->times, CAUSE_MIXED, most_ms);
    }
    html(out, "</table>");
}

static const char *const figure_labels[] = {"Played",   "FPS",     "Median ms", "p99 ms",
                                            "Worst ms", "Hiccups", "Per min"};
#define SHARE_LABEL "Time in hiccups"

static void write_figure_headings(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(figure_labels); i++)
        html(out, "<th>%s", figure_labels[i]);
    html(out, "<th class='text wide'>" SHARE_LABEL);
}

/* The bar is full for the worst group of the table. A narrow page shows each cell's data-label. */
static void write_figures(struct buffer *out, const struct group *group, double worst_share)
{
    struct summary summary = summarize(group);
    const char *figures[COUNT_OF(figure_labels)] = {
        summary.played.text,   summary.fps.text,     summary.median_ms.text,  summary.p99_ms.text,
        summary.worst_ms.text, summary.hiccups.text, summary.per_minute.text,
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        html(out, "<td data-label='%s'>%s", figure_labels[i], figures[i]);
    html(out, "<td class='wide' data-label='" SHARE_LABEL "'><div class='share'><span>%s%s</span>",
         summary.stalled_percent.text, group->count ? "%" : "");
    chart_cause_bar(out, &group->totals.times,
                    worst_share > 0 ? stalled_share(&group->totals) / worst_share : 0);
    html(out, "</div>");
}

static double worst_share(const struct groups *groups, size_t count)
{
    double share = 0;
    for (size_t i = 0; i < count; i++)
        share = fmax(share, stalled_share(&groups->items[i]->totals));
    return share;
}

static void write_breakdown(struct buffer *out, const char *heading, const char *noun,
                            const struct groups *groups, size_t limit)
{
    size_t count = min_u64(groups->count, limit);
    html(out, "<table class='figures'><tr class='headings'><th>%s", heading);
    write_figure_headings(out);
    for (size_t i = 0; i < count; i++) {
        const struct group *group = groups->items[i];
        html(out, "<tr class='row'><th>");
        if (strcmp(group->name, UNKNOWN_SCENE) == 0)
            html(out, "<bdi class='unnamed'>not known</bdi>");
        else
            html_name(out, group->name, noun);
        write_figures(out, group, worst_share(groups, count));
    }
    html(out, "</table>");
    if (count < groups->count)
        html(out, "<p class='note'>%s more not shown.</p>",
             format_count((double)(groups->count - count)).text);
}

static int worst_first(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    double difference = stalled_share(&b->totals) - stalled_share(&a->totals);
    if (difference == 0)
        difference = b->totals.worst_ms - a->totals.worst_ms;
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a->name, b->name);
}

void table_scenes(struct buffer *out, struct groups *scenes)
{
    qsort(scenes->items, scenes->count, sizeof(struct group *), worst_first);
    write_breakdown(out, "Scene", "scene", scenes, MAX_SCENES);
}

void table_versions(struct buffer *out, struct groups *versions)
{
    groups_sort_latest_first(versions);
    write_breakdown(out, "Version", "version", versions, MAX_VERSIONS);
}

static void write_ending(struct buffer *out, const struct session *session)
{
    const char *reason = session->end_reason  ? session->end_reason
                         : session->has_start ? "not ended"
                                              : "-";
    html(out, "<td class='text' data-label='End'><span class='%s'>%s</span>",
         strcmp(reason, "abnormal") != 0 ? "faint" : "alarm", reason);
    if (session->hangs)
        html(out, " <span class='alarm'>%zu hang%s</span>", (size_t)session->hangs,
             PLURAL(session->hangs));
}

static void write_fact(struct buffer *out, const char *label, const char *value)
{
    if (*value && strcmp(value, "-") != 0)
        html(out, "<div><dt>%s<dd><bdi>%s</bdi></div>", label, value);
}

static void write_facts(struct buffer *out, const struct session *session)
{
    static const struct {
        const char *label;
        const char *key;
    } texts[] = {
        {"Source", FIELD(source)},
        {"Quality", "quality_level"},
        {"Machine", "model"},
        {"CPU", "cpu"},
        {"GPU", "gpu"},
        {"System", "system"},
    };
    html(out, "<dl class='facts'>");
    write_fact(out, "Frames", format_count(session->group.totals.frames).text);
    if (session->frames_lost > 0)
        write_fact(out, "Frames lost", format_count(session->frames_lost).text);
    if (session_uncovered_frames(session) > 0)
        write_fact(out, "Frames not covered", format_count(session_uncovered_frames(session)).text);
    write_fact(out, "Peak memory", format_memory(session->peak_mib).text);
    write_fact(out, "Loading",
               format_duration(get_amount(session->facts, FIELD(session_loading_seconds))).text);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        write_fact(out, texts[i].label, json_get_text(session->facts, texts[i].key, ""));
    write_fact(out, "Ended frozen for",
               format_duration(get_amount(session->facts, FIELD(hung_for))).text);
    html(out, "</dl>");
}

/* Says where the chart's times, or the session's figures, are not what a reader would assume. */
static void write_caveats(struct buffer *out, const struct session *session)
{
    if (session->began_before_filter)
        html(out,
             "<p class='note'>This session began before <code>--since</code>. Its figures "
             "leave out the first %s of play, and its times count from its start.</p>",
             format_duration(session->windows[0]->from_s).text);
    if (session->times_are_summed &&
        (session->lacks_reports || session_uncovered_frames(session) > 0))
        html(out, "<p class='note'>Some of this session's play is in no stored report. Its times "
                  "count only the play that is, so they can be too early.</p>");
}

size_t table_count_charts(struct groups *sessions, size_t rows)
{
    sessions_sort_newest_first(sessions);
    size_t charts = 0;
    for (size_t i = 0; i < min_u64(sessions->count, rows); i++)
        charts += sessions->items[i]->count > 0;
    return charts;
}

static void write_session(struct buffer *out, const struct session *session, double worst_share)
{
    html(out, "<td class='text' data-label='Session'><code>%.8s</code>%s", session->group.name,
         session->began_before_filter ? " (part)" : "");
    html(out, "<td class='text' data-label='Version'>");
    html_name(out, session->version, "version");
    write_figures(out, &session->group, worst_share);
    write_ending(out, session);
}

void table_sessions(struct buffer *out, struct groups *sessions, size_t rows, size_t charts)
{
    bool complete = table_count_charts(sessions, rows) <= charts && rows >= sessions->count;
    size_t count = min_u64(sessions->count, rows), charted = 0;
    double worst = worst_share(sessions, count);
    html(out, "<table class='figures'><tr class='headings'><th>Started (UTC)"
              "<th class='text'>Session<th class='text'>Version");
    write_figure_headings(out);
    html(out, "<th class='text'>End");
    for (size_t i = 0; i < count; i++) {
        const struct session *session = session_of(sessions->items[i]);
        bool chart = session->group.count && charted < charts;
        struct formatted started = format_time(session->started);
        if (chart)
            html(out, "<tr class='row'><th><details %s><summary>%s</summary></details>",
                 charted++ ? "" : "open", started.text);
        else
            html(out, "<tr class='row'><th class='folded'>%s", started.text);
        write_session(out, session, worst);
        if (chart) {
            html(out, "<tr class='charts'><td colspan='12'>");
            write_caveats(out, session);
            chart_timeline(out, session);
            list_moments(out, &session->moments);
            write_facts(out, session);
        }
    }
    html(out, "</table>");
    if (!complete)
        html(out,
             "<p class='note'>The newest %zu of %s sessions, %zu with charts. <code>hiccup report "
             "--session ID</code> charts any one.</p>",
             count, format_count((double)sessions->count).text, charted);
}
