/* What a game's Vulkan timer pool shares: its passes and its barriers. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/top/panels.h"

#define GREEN_OVERDRAW 1.5
#define YELLOW_OVERDRAW 3.0
#define PASS_FIGURES_WIDTH 23
#define MIN_NAME_WIDTH 18
#define MAX_NAME_WIDTH 32

static const struct verdict {
    const char *name;
    const char *label;
    enum style style;
} verdicts[] = {
    {"changes_state", "changes", PLAIN},
    {"guards_write", "guards write", CYAN},
    {"redundant", "redundant", YELLOW},
};

/* `verdicts` has a bit for each entry above. */
static const struct filter {
    const char *label;
    unsigned verdicts;
} filters[] = {{"all", 7}, {"redundant", 4}, {"same state", 6}, {"changes state", 1}};

static void explain(struct area area, const char *absence, const char *remedy)
{
    struct area row = take_rows(&area, 1);
    put(&row, FAINT, "  %s", absence);
    put(&area, FAINT, "  %s", remedy);
}

/* The exclamation marks repeat the colour's meaning, for terminals without colour. */
static void put_overdraw(struct area *row, double overdraw)
{
    char text[40] = "-  ";
    int level = (overdraw > GREEN_OVERDRAW) + (overdraw > YELLOW_OVERDRAW);
    if (!isnan(overdraw))
        snprintf(text, sizeof text, "%.*fx%-2.*s", overdraw < 100 ? 2 : 0, overdraw, level, "!!");
    put_cell(row, 8, isnan(overdraw) ? FAINT : (enum style[]){GREEN, YELLOW, RED}[level], text);
}

void draw_passes(struct area area, const cJSON *game)
{
    const cJSON *passes = json_get(game, "gpu_passes"), *pass;
    int hidden = cJSON_GetArraySize(passes) - (area.height - 2);
    char note[32] = "";
    if (passes && hidden > 0)
        snprintf(note, sizeof note, "%d more", hidden);
    draw_heading(&area, "GPU passes", note);
    if (!passes) {
        explain(area, "This game times no passes.", "hiccup_vulkan.h has the timer pool.");
        return;
    }

    double costliest_ms = 0, longest = MIN_NAME_WIDTH;
    cJSON_ArrayForEach (pass, passes) {
        costliest_ms = fmax(costliest_ms, get_amount(pass, "mean_time"));
        longest = fmax(longest, (double)strlen(json_get_text(pass, "name", "")));
    }
    int name_width = (int)fmin(area.width - PASS_FIGURES_WIDTH - 2, longest);
    take_columns(&area, 2);
    struct area row = take_rows(&area, 1);
    put_cell(&row, -name_width, FAINT, "ms");
    put_cell(&row, 6, FAINT, "MEAN");
    put_cell(&row, 6, FAINT, "MAX");
    put_cell(&row, 8, FAINT, "OVERDRAW");

    cJSON_ArrayForEach (pass, passes) {
        double mean_ms = get_amount(pass, "mean_time");
        row = take_rows(&area, 1);
        put_cell(&row, -name_width, PLAIN, json_get_text(pass, "name", ""));
        put_cell(&row, 6, PLAIN, format_rate(mean_ms).text);
        put_cell(&row, 6, PLAIN, format_rate(get_amount(pass, "max_time")).text);
        put_overdraw(&row, get_amount(pass, "overdraw"));
        row = take_columns(&row, mean_ms > 0 ? (int)ceil(row.width * mean_ms / costliest_ms) : 0);
        put_repeated(&row, CALM, "━");
    }
}

static size_t verdict_of(const cJSON *barrier)
{
    size_t i = COUNT_OF(verdicts) - 1;
    while (i && strcmp(verdicts[i].name, json_get_text(barrier, "verdict", "")) != 0)
        i--;
    return i;
}

static const struct filter *filter_of(const struct barrier_table *table)
{
    return &filters[table->filter % COUNT_OF(filters)];
}

static bool is_shown(const struct barrier_table *table, const cJSON *barrier)
{
    static const char *const keys[] = {"pass", "resource", "before", "after", "reason"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        found = found || strcasestr(json_get_text(barrier, keys[i], ""), table->search);
    return found && filter_of(table)->verdicts >> verdict_of(barrier) & 1;
}

static void put_barrier(struct area row, enum style style, const char *const texts[5],
                        const struct verdict *verdict)
{
    int shared = (int)fmax(row.width - 23, 8),
        name_width = (int)fmin(shared * 0.24, MAX_NAME_WIDTH);
    int state_width = shared / 2 - name_width;
    const int widths[] = {name_width, name_width, state_width, state_width, 6};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        put_cell(&row, -widths[i], style, texts[i]);
    put_cell(&row, -12, verdict->style, verdict->label);
}

/* Shows the chosen barrier's states in full, because the table truncates them. */
static void draw_states(struct area area, const cJSON *barrier)
{
    draw_heading(&area, json_get_text(barrier, "resource", ""), json_get_text(barrier, "pass", ""));
    for (int i = 0; i < 2; i++) {
        const char *key = i ? "after" : "before";
        struct area row = take_rows(&area, 1);
        put_cell(&row, 8, FAINT, key);
        put(&row, PLAIN, "%s", json_get_text(barrier, key, ""));
    }
}

static void draw_barrier_heading(struct area *area, const cJSON *game,
                                 const struct barrier_table *table, int count)
{
    double left_out = get_amount(game, "barriers_left_out");
    char title[120], note[80];
    snprintf(title, sizeof title, "Barriers: %s%s%s", filter_of(table)->label,
             *table->search ? ", with " : "", table->search);
    snprintf(note, sizeof note, left_out > 0 ? "%d of %d; %.0f more not kept" : "%d of %d", count,
             cJSON_GetArraySize(json_get(game, "barriers")), left_out);
    draw_heading(area, title, note);
}

void draw_barriers(struct area area, const cJSON *game, struct barrier_table *table)
{
    const cJSON *barriers = json_get(game, "barriers"), *barrier;
    if (!barriers) {
        draw_heading(&area, "Barriers", "");
        explain(area, "This game shares no barriers.",
                "hiccup_vulkan.h has the barrier inspector, which is off at first.");
        return;
    }
    int count = 0;
    cJSON_ArrayForEach (barrier, barriers)
        count += is_shown(table, barrier);
    table->cursor = (int)fmax(0, fmin(table->cursor, count - 1));
    draw_barrier_heading(&area, game, table, count);

    struct area states = take_last_rows(&area, 3), row = take_rows(&area, 1);
    take_columns(&row, 2);
    put_barrier(row, FAINT, (const char *[]){"PASS", "RESOURCE", "BEFORE", "AFTER", "REASON"},
                &(struct verdict){.label = "VERDICT", .style = FAINT});
    int index = -1, first = first_shown(table->cursor, area.height);
    cJSON_ArrayForEach (barrier, barriers) {
        if (!is_shown(table, barrier) || ++index < first)
            continue;
        const char *const texts[] = {
            json_get_text(barrier, "pass", ""),   json_get_text(barrier, "resource", ""),
            json_get_text(barrier, "before", ""), json_get_text(barrier, "after", ""),
            json_get_text(barrier, "reason", ""),
        };
        bool chosen = index == table->cursor;
        row = take_rows(&area, 1);
        put(&row, STRONG, chosen ? "▸ " : "  ");
        put_barrier(row, chosen ? STRONG : PLAIN, texts, &verdicts[verdict_of(barrier)]);
        if (chosen)
            draw_states(states, barrier);
    }
}
