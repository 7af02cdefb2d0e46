/* One game's open window, as a debug HUD shows it. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/top/panels.h"

#define TIMES_WIDTH 52
#define HICCUPS_WIDTH 35
/* From this width on, a culprit is on its hiccup's row rather than below it. */
#define CULPRITS_WIDTH 64
#define CAUSE_WIDTH 10
#define PASSES_WIDTH 48
#define MAX_GRAPH_ROWS 14

void draw_heading(struct area *area, const char *title, const char *note)
{
    struct area row = take_rows(area, 1);
    put(&row, FAINT, "─ ");
    put(&row, STRONG, "%s", title);
    put(&row, PLAIN, " ");
    if (*note)
        put_right(&row, FAINT, " %s ─", note);
    put_repeated(&row, FAINT, "─");
}

enum style cause_style(const char *cause)
{
    static const enum style styles[PROTO_CAUSES] = {
        [PROTO_CAUSE_UNKNOWN] = FAINT,     [PROTO_CAUSE_CPU] = RED,
        [PROTO_CAUSE_SCHEDULER] = MAGENTA, [PROTO_CAUSE_IO] = BLUE,
        [PROTO_CAUSE_BLOCKED] = YELLOW,    [PROTO_CAUSE_GPU] = GREEN,
        [PROTO_CAUSE_SHADER] = CYAN,
    };
    for (enum proto_cause i = 0; i < PROTO_CAUSES; i++)
        if (!strcmp(cause, cause_name(i)))
            return styles[i];
    return FAINT;
}

static void put_fact(struct area *row, const char *label, const char *value)
{
    if (!value)
        return;
    put(row, FAINT, "   %s ", label);
    put(row, PLAIN, "%s", value);
}

static void draw_headline(struct area row, const cJSON *window)
{
    put(&row, STRONG, "%7s fps", format_rate(get_amount(window, FIELD(fps))).text);
    put_fact(&row, "1% low", format_rate(get_amount(window, FIELD(fps_1_percent_low))).text);
    put_fact(&row, "bottleneck", json_get_text(window, FIELD(bottleneck), NULL));
    put_fact(&row, "quality", json_get_text(window, "quality_level", NULL));
    put_fact(&row, "scene", json_get_text(window, "scene", NULL));
}

static void draw_times(struct area area, const cJSON *window)
{
    static const struct {
        const char *title;
        const char *name;
    } columns[] = {
        {"MEAN", FIELD(mean_frame_time)},         {"P50", FIELD(frame_time_percentile_50)},
        {"P95", FIELD(frame_time_percentile_95)}, {"P99", FIELD(frame_time_percentile_99)},
        {"MAX", FIELD(max_frame_time)},
    };
    double threshold_ms = get_amount(window, FIELD(hiccups_threshold));
    struct area row = take_rows(&area, 1);
    put_cell(&row, 7, FAINT, "ms");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        put_cell(&row, 6, FAINT, columns[i].title);
    put_cell(&row, 8, FAINT, "HICCUPS");

    for (size_t line = 0; line < FAMILIES; line++) {
        enum family family = family_order[line];
        row = take_rows(&area, 1);
        put_cell(&row, 7, FAINT, family_labels[family]);
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            double ms = get_family_amount(window, family, columns[i].name);
            put_cell(&row, 6, ms > threshold_ms ? RED : PLAIN, format_rate(ms).text);
        }
        double hiccups = get_family_amount(window, family, FIELD(hiccups_in_thousand_frames));
        put_cell(&row, 8, PLAIN, format_count(hiccups).text);
    }
}

static void draw_memory(struct area area, const cJSON *game)
{
    static const struct {
        const char *label;
        const char *key;
    } sizes[] = {
        {"Resident", FIELD(system_used_memory)},
        {"Peak", FIELD(peak_used_memory)},
        {"GPU memory", FIELD(gpu_used_memory)},
        {"Available", FIELD(system_available_memory)},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        double mib = get_amount(json_get(game, "window"), sizes[i].key);
        if (isnan(mib))
            mib = get_amount(json_get(game, "last_report"), sizes[i].key);
        struct area row = take_rows(&area, 1);
        put_cell(&row, 14, FAINT, sizes[i].label);
        put_cell(&row, 10, PLAIN, format_memory(mib).text);
    }
}

static void draw_cause_counts(struct area row, const cJSON *window)
{
    struct area start = row;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        double count = get_amount(window, cause_field(cause));
        if (count > 0)
            put(&row, cause_style(cause_name(cause)), "  %s %s", format_count(count).text,
                cause_name(cause));
    }
    if (row.x == start.x)
        put(&row, FAINT, "  none in this window");
}

static void draw_hiccups(struct area area, const cJSON *game)
{
    const cJSON *hiccups = json_get(game, "recent_hiccups");
    draw_heading(&area, "Hiccups", "");
    struct area row = take_rows(&area, 1);
    if (!hiccups) {
        put(&row, FAINT, "  Causes are not being recorded.");
        return;
    }
    draw_cause_counts(row, json_get(game, "window"));
    bool is_wide = area.width >= CULPRITS_WIDTH;
    for (int i = cJSON_GetArraySize(hiccups) - 1; i >= 0; i--) {
        const cJSON *hiccup = cJSON_GetArrayItem(hiccups, i);
        const char *cause = json_get_text(hiccup, "cause", "");
        row = take_rows(&area, 1);
        put(&row, PLAIN, "%7s ms ", format_rate(get_amount(hiccup, "interval_ms")).text);
        put(&row, cause_style(cause), "● %-*s", is_wide ? CAUSE_WIDTH : 0, cause);
        put_right(&row, FAINT, " %s ago", format_duration(ceil(get_amount(hiccup, "age_s"))).text);

        const char *culprit = json_get_text(hiccup, "culprit", "");
        if (*culprit && !is_wide) {
            row = take_rows(&area, 1);
            take_columns(&row, 2);
        }
        put(&row, PLAIN, "%s", culprit);
    }
}

static bool has_culprit(const cJSON *game)
{
    const cJSON *hiccup;
    cJSON_ArrayForEach (hiccup, json_get(game, "recent_hiccups"))
        if (json_get(hiccup, "culprit"))
            return true;
    return false;
}

/* The GPU passes get the rest of the width. */
static int hiccups_width(int width, const cJSON *game)
{
    bool has_passes = cJSON_GetArraySize(json_get(game, "gpu_passes")) > 0;
    if (width < 2 * HICCUPS_WIDTH || (has_culprit(game) && !has_passes))
        return width;
    return has_culprit(game) && width >= CULPRITS_WIDTH + PASSES_WIDTH ? width - PASSES_WIDTH
                                                                       : HICCUPS_WIDTH;
}

void draw_overview(struct area area, const cJSON *game)
{
    const cJSON *window = json_get(game, "window");
    int gap = area.height >= ROOMY_ROWS;
    char note[100];
    snprintf(note, sizeof note, "%swindow: %.1f of %g s",
             json_get_bool(game, "held") ? "previous " : "",
             json_get_number(window, FIELD(total_time), 0), json_get_number(game, "interval_s", 0));
    draw_heading(&area, json_get_text(game, "app", ""), note);
    draw_headline(take_rows(&area, 1 + gap), window);

    struct area times = {.height = 1 + FAMILIES};
    int graph_rows = (area.height - times.height - 2 * gap) / 2;
    graph_rows = graph_rows > MAX_GRAPH_ROWS ? MAX_GRAPH_ROWS : graph_rows;
    draw_graph(take_rows(&area, graph_rows < 3 ? 0 : graph_rows), game);
    take_rows(&area, gap);
    times = take_rows(&area, times.height);
    take_rows(&area, gap);
    draw_times(take_columns(&times, TIMES_WIDTH), window);
    if (times.width >= 25)
        draw_memory(times, game);

    draw_hiccups(take_columns(&area, hiccups_width(area.width, game)), game);
    take_columns(&area, 2);
    if (area.width > 0)
        draw_passes(area, game);
}
