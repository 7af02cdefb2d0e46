#include "cli/stutters/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"

#define MAX_LISTED 30
#define MAX_LABELS_SHOWN 10
#define ROW_FORMAT "%-12s %9s %7s %8s %8s  %-11s %s"
#define DETAIL_FORMAT "%-10s%s"

static struct formatted format_ms(uint64_t ns)
{
    return format_count((double)ns / 1e6);
}

static struct formatted format_worst(const struct stutter *stutter)
{
    return stutter->lacks_details ? format_count(NAN) : format_ms(stutter->totals.worst_ns);
}

static struct formatted format_sessions(const struct stutter *stutter)
{
    const struct distinct *sessions = &stutter->totals.sessions;
    struct formatted exact =
        format_count(stutter->lacks_details ? NAN : (double)distinct_count(sessions));
    if (stutter->lacks_details || !sessions->registers)
        return exact;
    struct formatted estimate;
    snprintf(estimate.text, sizeof estimate.text, "~%.30s", exact.text);
    return estimate;
}

static char *describe_holder(const struct stutter *stutter)
{
    char *place = stutter->holder.culprit ? call_frame_describe(stutter->holder.culprit) : NULL;
    char *text = xprintf("%s%s%s%s", *stutter->holder_thread ? "thread " : "another thread",
                         stutter->holder_thread, place ? ", in " : "", place ? place : "");
    free(place);
    return text;
}

static void print_below(const char *title, const char *text)
{
    char *line = xprintf("  %s: %s", title, text);
    cli_line(stdout, ROW_FORMAT, "", "", "", "", "", "", line);
    free(line);
}

static void print_row(const struct stutter *stutter, bool with_app)
{
    char *culprit = stutter_describe(stutter);
    cli_line(stdout, ROW_FORMAT, stutter->id, format_ms(stutter->totals.lost_ns).text,
             format_count((double)stutter->totals.count).text, format_worst(stutter).text,
             format_sessions(stutter).text, stutter->cause, culprit);
    free(culprit);
    if (with_app)
        print_below("game", stutter->app);
    if (stutter->totals.files.count > 0)
        print_below("file", labels_top(&stutter->totals.files));
    if (stutter->holder_thread) {
        char *holder = describe_holder(stutter);
        print_below("waits for", holder);
        free(holder);
    }
}

static void explain_unexplained(void)
{
    puts(
        "Unexplained hiccups are counted in a report, but have no hiccup event of their own. They\n"
        "come from hiccup 0.1.0, from hiccup_events = false, or from a game that reached a limit.");
}

size_t stutters_print_list(const struct stutters *stutters)
{
    size_t count = (size_t)min_u64(stutters->count, MAX_LISTED);
    bool several_apps = false, any_unexplained = false;
    for (size_t i = 0; i < count; i++) {
        several_apps |= strcmp(stutters->items[i].app, stutters->items[0].app) != 0;
        any_unexplained |= stutters->items[i].kind == STUTTER_UNEXPLAINED;
    }
    cli_line(stdout, ROW_FORMAT, "ID", "LOST MS", "HICCUPS", "WORST MS", "SESSIONS", "CAUSE",
             "CULPRIT");
    for (size_t i = 0; i < count; i++)
        print_row(&stutters->items[i], several_apps);

    putchar('\n');
    if (stutters->count > count)
        printf("%zu more lost less time; --json lists all.\n", stutters->count - count);
    if (any_unexplained)
        explain_unexplained();
    puts("LOST MS is the time above the hiccup threshold. --id ID shows a stutter's whole stack.");
    return count;
}

static void print_labels(const char *title, const struct labels *labels)
{
    struct buffer text = {0};
    for (size_t i = 0; i < labels->count && i < MAX_LABELS_SHOWN; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", labels->items[i].text);
    if (labels->count > 0)
        cli_line(stdout, DETAIL_FORMAT "%s", title, text.data,
                 labels->count > MAX_LABELS_SHOWN ? " and more" : "");
    buffer_free(&text);
}

static void print_path(const char *title, const struct call_path *path)
{
    if (path->count > 0)
        printf("\n%s\n", title);
    for (size_t i = 0; i < path->count; i++) {
        const struct call_frame *frame = &path->frames[i];
        const struct code_location *location = frame->location;
        struct buffer place = {0};
        if (location && location->file)
            buffer_printf(&place, " at %s", location->file);
        if (location && location->line)
            buffer_printf(&place, ":%u", location->line);
        if (location)
            buffer_printf(&place, " (%s)", frame->inlined ? "inlined" : frame->module->module.name);
        char *name = call_frame_name(frame);
        cli_line(stdout, "%s %s%s", frame == path->culprit ? ">" : " ", name, buffer_text(&place));
        free(name);
        buffer_free(&place);
    }
}

void stutter_print_whole(const struct stutter *stutter)
{
    const struct stutter_totals *totals = &stutter->totals;
    char *culprit = stutter_describe(stutter);
    cli_line(stdout, DETAIL_FORMAT, "Stutter", stutter->id);
    cli_line(stdout, DETAIL_FORMAT, "Culprit", culprit);
    free(culprit);
    cli_line(stdout, DETAIL_FORMAT, "Cause", stutter->cause);
    print_labels("File", &totals->files);
    if (stutter->holder_thread) {
        char *holder = describe_holder(stutter);
        cli_line(stdout, DETAIL_FORMAT, "Waits for", holder);
        free(holder);
    }
    cli_line(stdout, DETAIL_FORMAT, "Hiccups", format_count((double)totals->count).text);
    cli_line(stdout, DETAIL_FORMAT " ms", "Lost", format_ms(totals->lost_ns).text);
    if (!stutter->lacks_details) {
        cli_line(stdout, DETAIL_FORMAT " ms", "Worst", format_worst(stutter).text);
        cli_line(stdout, DETAIL_FORMAT, "Sessions", format_sessions(stutter).text);
    }
    cli_line(stdout, DETAIL_FORMAT, "Game", stutter->app);
    print_labels("Versions", &totals->versions);
    print_labels("Scenes", &totals->scenes);
    print_labels("No stack", &totals->stack_missing);

    print_path("The stack that lost the most time, innermost first:", &stutter->path);
    print_path("What the other thread was doing:", &stutter->holder);
    if (stutter->kind == STUTTER_UNEXPLAINED) {
        putchar('\n');
        explain_unexplained();
    }
}
