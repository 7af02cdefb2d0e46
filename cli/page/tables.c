#include "cli/page/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    double most = 1;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        most = fmax(most, totals->causes[cause]);
    html(out, "<table class='causes'>");
    for (unsigned i = 1; i <= PROTO_CAUSES; i++) {
        enum proto_cause cause = i % PROTO_CAUSES;
        double count = totals->causes[cause], alone[PROTO_CAUSES] = {0};
        alone[cause] = count;
        html(out, "<tr class='%s'><th><i class='dot %s'></i>%s<td class='text faint'>%s<td>%s<td>",
             count > 0 ? "" : "faint", cause_name(cause), cause_name(cause), meanings[cause],
             format_count(count).text);
        chart_cause_bar(out, alone, count / most);
    }
    html(out, "</table>");
}

static void write_figure_headings(struct buffer *out)
{
    html(out, "<th>Played<th>FPS<th>Median ms<th>p99 ms<th>Worst ms<th>Hiccups<th>Per min"
              "<th class='text wide'>Time in hiccups");
}

/* The bar is full for the worst group of the table. */
static void write_figures(struct buffer *out, const struct group *group, double worst_share)
{
    struct summary summary = summarize(group);
    html(out,
         "<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td class='wide'><div "
         "class='share'><span>%s%s</span>",
         summary.played.text, summary.fps.text, summary.median_ms.text, summary.p99_ms.text,
         summary.worst_ms.text, summary.hiccups.text, summary.per_minute.text,
         summary.stalled_percent.text, group->count ? "%" : "");
    chart_cause_bar(out, group->totals.causes,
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

static void write_breakdown(struct buffer *out, const char *noun, const struct groups *groups,
                            size_t limit)
{
    size_t count = min_u64(groups->count, limit);
    html(out, "<div class='scroll'><table><tr><th>%s", noun);
    write_figure_headings(out);
    for (size_t i = 0; i < count; i++) {
        const struct group *group = groups->items[i];
        html(out, "<tr><th><bdi title='%s'>%s</bdi>", group->name, group->name);
        write_figures(out, group, worst_share(groups, count));
    }
    html(out, "</table></div>");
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
    write_breakdown(out, "Scene", scenes, MAX_SCENES);
}

static int highest_first(const void *left, const void *right)
{
    return strverscmp((*(struct group *const *)right)->name, (*(struct group *const *)left)->name);
}

void table_versions(struct buffer *out, struct groups *versions)
{
    qsort(versions->items, versions->count, sizeof(struct group *), highest_first);
    write_breakdown(out, "Version", versions, MAX_VERSIONS);
}

static void write_ending(struct buffer *out, const struct session *session)
{
    const char *reason = session->end_reason  ? session->end_reason
                         : session->has_start ? "not ended"
                                              : "-";
    html(out, "<td class='text'><span class='%s'>%s</span>",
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
        {"Last hang's cause", "hang_cause"},
    };
    html(out, "<dl class='facts'>");
    write_fact(out, "Frames", format_count(session->group.totals.frames).text);
    if (session->frames_lost > 0)
        write_fact(out, "Frames lost", format_count(session->frames_lost).text);
    write_fact(out, "Peak memory", format_memory(session->peak_mib).text);
    write_fact(out, "Loading",
               format_duration(get_amount(session->facts, FIELD(session_loading_seconds))).text);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        write_fact(out, texts[i].label, json_get_text(session->facts, texts[i].key, ""));
    write_fact(out, "Ended frozen for",
               format_duration(get_amount(session->facts, FIELD(hung_for))).text);
    html(out, "</dl>");
}

static int newest_first(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = strcmp(session_of(b)->started, session_of(a)->started);
    return order ? order : strcmp(a->name, b->name);
}

void table_sessions(struct buffer *out, struct groups *sessions, size_t rows, size_t charts)
{
    qsort(sessions->items, sessions->count, sizeof(struct group *), newest_first);
    size_t count = min_u64(sessions->count, rows), charted = 0;
    double worst = worst_share(sessions, count);
    bool complete = count == sessions->count;
    html(out, "<div class='scroll'><table><tr><th>Started (UTC)<th class='text'>Session"
              "<th class='text'>Version");
    write_figure_headings(out);
    html(out, "<th class='text'>End");
    for (size_t i = 0; i < count; i++) {
        const struct session *session = session_of(sessions->items[i]);
        bool chart = session->group.count && charted < charts;
        complete = complete && (chart || !session->group.count);
        struct formatted started = format_time(session->started);
        if (chart)
            html(out, "<tr><th><details %s><summary>%s</summary></details>",
                 charted++ ? "" : "open", started.text);
        else
            html(out, "<tr><th class='folded'>%s", started.text);
        html(out, "<td class='text'><code>%.8s</code><td class='text'><bdi title='%s'>%s</bdi>",
             session->group.name, session->version, session->version);
        write_figures(out, &session->group, worst);
        write_ending(out, session);
        if (chart) {
            html(out, "<tr class='charts'><td colspan='12'>");
            chart_timeline(out, &session->group);
            write_facts(out, session);
        }
    }
    html(out, "</table></div>");
    if (!complete)
        html(out,
             "<p class='note'>The newest %zu of %s sessions, %zu with charts. <code>hiccup report "
             "--session ID</code> charts any one.</p>",
             count, format_count((double)sessions->count).text, charted);
}
