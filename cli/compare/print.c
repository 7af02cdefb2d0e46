#include "cli/compare/print.h"

#include <math.h>
#include <stdlib.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "common/compare/stutter_changes.h"

#define ROW_FORMAT "%-23s %-21s %-21s %-*s%s"
#define CHANGE_WIDTH 26

static const char *mark_of(enum verdict verdict)
{
    return verdict == VERDICT_REGRESSION    ? " WORSE"
           : verdict == VERDICT_IMPROVEMENT ? " better"
                                            : "";
}

/* Three significant digits or more, and never an exponent. */
static void add_number(struct buffer *out, double value)
{
    int decimals = value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : value >= 0.9995 ? 2 : 3;
    buffer_printf(out, "%.*f", decimals, value);
}

static void add_change(struct buffer *out, double percent)
{
    if (isinf(percent))
        buffer_add_text(out, "+inf");
    else
        buffer_printf(out, "%+.*f%%", fabs(percent) < 9.95 ? 1 : 0, percent);
}

static void add_estimate(struct buffer *out, const struct estimate *estimate,
                         void (*add)(struct buffer *, double), const char *between)
{
    if (isnan(estimate->value)) {
        buffer_add_text(out, "-");
        return;
    }
    add(out, estimate->value);
    if (isnan(estimate->low))
        return;
    buffer_add_text(out, " (");
    add(out, estimate->low);
    buffer_add_text(out, between);
    add(out, estimate->high);
    buffer_add_text(out, ")");
}

static bool was_seen(const struct finding *finding)
{
    return finding->sides[0].value > 0 || finding->sides[1].value > 0;
}

static void print_finding(const struct section *section, size_t metric)
{
    const struct finding *finding = &section->findings[metric];
    struct buffer a = {0}, b = {0}, change = {0};
    add_estimate(&a, &finding->sides[0], add_number, "-");
    add_estimate(&b, &finding->sides[1], add_number, "-");
    if (was_seen(finding))
        add_estimate(&change, &finding->change_percent, add_change, " to ");
    else
        buffer_add_text(&change, "-");
    const char *mark = mark_of(section->verdicts[metric]);
    cli_line(stdout, ROW_FORMAT, metrics[metric].label, a.data, b.data, *mark ? CHANGE_WIDTH : 0,
             change.data, mark);
    buffer_free(&a);
    buffer_free(&b);
    buffer_free(&change);
}

static void add_extent(struct buffer *out, const struct extent *extent)
{
    if (extent->sessions > 0)
        buffer_printf(out, "%ju session%s, ", (uintmax_t)extent->sessions,
                      PLURAL(extent->sessions));
    double minutes = extent->hours * 60;
    add_number(out, minutes < 1 ? minutes * 60 : minutes < 60 ? minutes : extent->hours);
    buffer_add_text(out, minutes < 1 ? " s" : minutes < 60 ? " min" : " h");
}

static void print_all(const struct comparison *comparison)
{
    const struct section *all = &comparison->sections[0];
    for (size_t i = 0; i < 2; i++) {
        struct buffer extent = {0};
        add_extent(&extent, &all->extents[i]);
        const struct side *side = &comparison->sides[i];
        cli_line(stdout, "%c: %s %s, %s, %.0f frames", i ? 'B' : 'A',
                 side->is_file ? "file" : "version", side->name, extent.data,
                 all->extents[i].frames);
        buffer_free(&extent);
    }
    putchar('\n');
    char *title = xprintf("%s times", family_names[comparison->question->family]);
    cli_line(stdout, ROW_FORMAT, title, "A", "B", 0, "Change", "");
    free(title);
    for (size_t i = 0; i < METRICS; i++)
        if (i < METRIC_FIRST_CAUSE || was_seen(&all->findings[i]))
            print_finding(all, i);
}

/* Prints hiccups per hour, p99, and any other metric that changed. */
static void print_group(const struct comparison *comparison, const struct section *section)
{
    struct buffer line = {0};
    if (section->kind == SECTION_VALUE)
        buffer_printf(&line, "%s = %s: A ", comparison->question->by, section->value);
    else
        buffer_printf(&line, "%s (%s): A ", comparison->question->by, section_names[section->kind]);
    add_extent(&line, &section->extents[0]);
    buffer_add_text(&line, "; B ");
    add_extent(&line, &section->extents[1]);
    if (section->verdicts[METRIC_HICCUPS] == VERDICT_TOO_LITTLE_DATA)
        buffer_add_text(&line, "; too little data");
    putchar('\n');
    cli_line(stdout, "%s", line.data);
    buffer_free(&line);
    for (size_t i = 0; i < METRICS; i++)
        if (i == METRIC_HICCUPS || i == METRIC_P99 || *mark_of(section->verdicts[i]))
            print_finding(section, i);
}

static void print_stutter(const struct stutter_change *change)
{
    struct buffer line = {0};
    char *culprit = stutter_describe(change->stutter);
    cli_line(stdout, "%-5s %s  %s  %s%s", change->is_new ? "NEW" : "WORSE", change->stutter->id,
             change->stutter->cause, culprit,
             change->verdict == VERDICT_TOO_LITTLE_DATA ? "; too little data to be sure" : "");
    for (size_t i = 0; i < 2; i++) {
        const struct stutter_rate *rate = &change->sides[i];
        buffer_printf(&line, "%s: %ju hiccup%s", i ? "; B" : "A", (uintmax_t)rate->count,
                      PLURAL(rate->count));
        if (rate->count > 0)
            buffer_printf(&line, ", %s s lost per hour", format_rate(rate->lost_s_per_hour).text);
    }
    cli_line(stdout, "      %s", line.data);
    buffer_free(&line);
    free(culprit);
}

static void print_stutters(const struct stutter_changes *changes)
{
    puts(changes->count ? "\nStutters that are new or worse in B:"
                        : "\nNo stutter stands out as new or worse in B.");
    for (size_t i = 0; i < changes->count; i++)
        print_stutter(&changes->items[i]);
}

/* Names the metrics that decided the verdict. */
static void print_deciding(const struct comparison *comparison, const char *opening)
{
    bool any = false;
    for (size_t i = 0; i < METRIC_FIRST_CAUSE; i++) {
        if (comparison->sections[0].verdicts[i] == comparison->verdict) {
            printf("%s%s", any ? ", " : opening, metrics[i].name);
            any = true;
        }
    }
    if (any)
        puts(".");
}

/* Also says how large a rise in hiccups the data cannot rule out. */
static void print_no_change(const struct comparison *comparison)
{
    double least = comparison->gate->min_change_percent;
    const struct finding *hiccups = &comparison->sections[0].findings[METRIC_HICCUPS];
    printf("No regression found: no change of %g%% or more stands out from chance.\n", least);
    if (!was_seen(hiccups) || hiccups->change_percent.high < least)
        return;
    if (isinf(hiccups->change_percent.high))
        puts("It would take more sessions to put a limit on a rise in hiccups per hour.");
    else
        printf("It would take more sessions to rule out up to %.0f%% more hiccups per hour.\n",
               hiccups->change_percent.high);
}

static void print_verdict(const struct comparison *comparison)
{
    const struct section *all = &comparison->sections[0];
    for (size_t i = 0; i < METRICS; i++) {
        double value = all->findings[i].sides[1].value;
        if (comparison->over_budget[i])
            printf("Over budget: B's %s is %g, and the budget is %g.\n", metrics[i].name, value,
                   comparison->gate->budgets[i]);
        else if (comparison->gate->has_budget[i] && isnan(value))
            printf("Too little data: B has no %s to hold against its budget.\n", metrics[i].name);
    }
    if (all->verdicts[METRIC_HICCUPS] == VERDICT_TOO_LITTLE_DATA)
        printf("Too little data to tell a change from chance: each side needs %d sessions with %s "
               "times.\n",
               MIN_SESSIONS, family_names[comparison->question->family]);
    if (comparison->verdict == VERDICT_REGRESSION)
        print_deciding(comparison, "Regression: B is worse than A in ");
    else if (comparison->verdict == VERDICT_IMPROVEMENT)
        print_deciding(comparison, "No regression found. B is better than A in ");
    else if (comparison->verdict == VERDICT_NO_CHANGE)
        print_no_change(comparison);
}

void comparison_print(const struct comparison *comparison)
{
    print_all(comparison);
    for (size_t i = 1; i < comparison->section_count; i++)
        print_group(comparison, &comparison->sections[i]);
    if (comparison->stutters)
        print_stutters(comparison->stutters);
    putchar('\n');
    if (comparison->sections[0].verdicts[METRIC_HICCUPS] != VERDICT_TOO_LITTLE_DATA)
        puts("In brackets: 95% confidence for the first line, and 99% for the rest.");
    for (const cJSON *warning = comparison->warnings->child; warning; warning = warning->next)
        cli_line(stdout, "Warning: %s.", warning->valuestring);
    print_verdict(comparison);
}
