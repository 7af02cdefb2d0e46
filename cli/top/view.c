#include "cli/top/view.h"

#include <math.h>
#include <stdio.h>

#define MIN_COLUMNS 40
#define MIN_ROWS 10
#define GAME_FIGURES_WIDTH 60
#define PAGE_ROWS 10
#define STILL_S 2

static const struct {
    const char *name;
    const char *keys;
} tabs[TABS] = {
    [TAB_OVERVIEW] = {"Overview", "q quit   1 2 3 view   Tab next game"},
    [TAB_PASSES] = {"GPU passes", "q quit   1 2 3 view   Tab next game"},
    [TAB_BARRIERS] = {"Barriers", "q quit   f filter   / search   Up Down move   Tab next game"},
};

/* The first game is chosen if the chosen one is no longer running. */
static int chosen_index(const struct view *view, const struct feed *feed)
{
    const cJSON *chosen = feed_game(feed, view->session_id);
    int index = 0;
    for (; chosen && chosen != json_get(feed->live, "games")->child; chosen = chosen->prev)
        index++;
    return index;
}

static void choose_next(struct view *view, const struct feed *feed, int step)
{
    const cJSON *games = json_get(feed->live, "games");
    int count = cJSON_GetArraySize(games);
    if (!count)
        return;
    const cJSON *game =
        cJSON_GetArrayItem(games, (chosen_index(view, feed) + step + count) % count);
    snprintf(view->session_id, sizeof view->session_id, "%s",
             json_get_text(game, "session_id", ""));
}

static void draw_tabs(struct area row, const struct view *view, const cJSON *live)
{
    put(&row, STRONG, "hiccup top  ");
    for (enum tab tab = 0; tab < TABS; tab++)
        put(&row, tab == view->tab ? CHOSEN : FAINT, " %u %s ", tab + 1, tabs[tab].name);
    int count = cJSON_GetArraySize(json_get(live, "games"));
    if (live && row.width > 10)
        put_right(&row, FAINT, "%d game%s", count, PLURAL(count));
}

static void put_state(struct area *row, const cJSON *game)
{
    const char *pause = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(game, "paused"), 0));
    double still_s = get_amount(game, "still_s");
    if (pause)
        put(row, YELLOW, "paused: %s", pause);
    else if (still_s >= STILL_S)
        put(row, RED, "no frame: %s", format_duration(floor(still_s)).text);
    else if (!json_get_bool(game, "enabled"))
        put(row, YELLOW, "not reported");
    else if (json_get_count(game, "frames_lost"))
        put(row, YELLOW, "%s lost", format_count(get_amount(game, "frames_lost")).text);
    else
        put(row, GREEN, "playing");
}

static void put_game(struct area *row, int name_width, enum style style, const char *name,
                     const char *const figures[5])
{
    static const int widths[] = {7, 6, 7, 8, 9};
    put_cell(row, -name_width, style, name);
    for (size_t i = 0; i < COUNT_OF(widths) && row->width >= widths[i]; i++)
        put_cell(row, widths[i], style, figures[i]);
    take_columns(row, row->width < 8 ? row->width : 1);
}

static void draw_games(struct area area, const cJSON *games, int chosen)
{
    int name_width = (int)fmax(16, fmin(area.width - GAME_FIGURES_WIDTH - 3, 48));
    struct area row = take_rows(&area, 1);
    take_columns(&row, 2);
    put_game(&row, name_width, FAINT, "GAME",
             (const char *[]){"PID", "FPS", "P99 MS", "HICCUPS", "MEMORY"});
    put(&row, FAINT, "STATE");

    int index = first_shown(chosen, area.height);
    for (const cJSON *game = cJSON_GetArrayItem(games, index); game && area.height;
         game = game->next, index++) {
        const cJSON *window = json_get(game, "window");
        char name[2 * PROTO_TEXT_SIZE], pid[24];
        snprintf(name, sizeof name, "%s %s", json_get_text(game, "app", ""),
                 json_get_text(game, "app_version", ""));
        snprintf(pid, sizeof pid, "%ju", (uintmax_t)json_get_count(game, "pid"));
        struct formatted fps = format_rate(get_amount(window, FIELD(fps)));
        struct formatted p99 =
            format_rate(get_family_amount(window, FAMILY_PRESENT, FIELD(frame_time_percentile_99)));
        struct formatted hiccups = format_count(
            get_family_amount(window, FAMILY_PRESENT, FIELD(hiccups_in_thousand_frames)));
        struct formatted memory = format_memory(get_amount(window, FIELD(system_used_memory)));

        row = take_rows(&area, 1);
        put(&row, STRONG, index == chosen ? "▸ " : "  ");
        put_game(&row, name_width, index == chosen ? STRONG : PLAIN, name,
                 (const char *[]){pid, fps.text, p99.text, hiccups.text, memory.text});
        put_state(&row, game);
    }
}

static void draw_delivery(struct area row, const cJSON *destination)
{
    const char *state = json_get_text(destination, "state", "none");
    double last_ms = get_amount(destination, "last_delivery_unix_ms");
    put(&row, STRONG, "Delivery ");
    if (!strcmp(state, "none")) {
        put(&row, FAINT, "no endpoint; reports stay on this machine");
    } else if (strcmp(state, "ok") != 0) {
        put(&row, strcmp(state, "fault") != 0 ? YELLOW : RED, "● %s", state);
        put(&row, PLAIN, ", next try in %s: %s",
            format_duration(ceil(get_amount(destination, "retry_in_s"))).text,
            json_get_text(destination, "problem", ""));
    } else {
        put(&row, GREEN, "● ok");
        if (last_ms > 0)
            put(&row, PLAIN, ", last sent %s ago",
                format_duration(ceil(fmax((double)unix_ms() - last_ms, 0) / 1000)).text);
        else
            put(&row, PLAIN, ", nothing sent yet");
        put(&row, FAINT, "  %s", json_get_text(destination, "endpoint", ""));
    }
}

static void draw_notice(struct area area, const char *fact, const char *advice)
{
    take_rows(&area, area.height / 3);
    take_columns(&area, area.width / 16);
    struct area row = take_rows(&area, 1);
    put(&row, STRONG, "%s", fact);
    put(&area, FAINT, "%s", advice);
}

static void draw_live(struct area area, struct view *view, const struct feed *feed)
{
    const cJSON *games = json_get(feed->live, "games");
    int chosen = chosen_index(view, feed);
    const cJSON *game = cJSON_GetArrayItem(games, chosen);
    draw_delivery(take_last_rows(&area, 1),
                  rpc_destination(feed->live, json_get_text(game, "app", "")));
    if (!game) {
        draw_notice(area, "No game is running.",
                    "Start one that uses libhiccup, or any Vulkan game with 'hiccup run'.");
        return;
    }
    if (!*view->session_id)
        choose_next(view, feed, 0);
    int rows = (int)fmin(cJSON_GetArraySize(games), floor(area.height / 5.0));
    int gap = area.height >= ROOMY_ROWS;
    take_rows(&area, gap);
    draw_games(take_rows(&area, 1 + rows), games, chosen);
    take_rows(&area, gap);
    if (view->tab == TAB_OVERVIEW) {
        culprits_name(&view->culprits, game);
        draw_overview(area, game);
    } else if (view->tab == TAB_PASSES) {
        draw_passes(area, game);
    } else {
        draw_barriers(area, game, &view->barriers);
    }
}

static void draw_screen(struct area area, struct view *view, const struct feed *feed)
{
    draw_tabs(take_rows(&area, 1), view, feed->live);
    struct area row = take_last_rows(&area, 1);
    if (view->typing) {
        put(&row, PLAIN, "Search: %s", view->barriers.search);
        put(&row, CHOSEN, " ");
        put(&row, FAINT, "  Enter keeps it, Esc clears it");
    } else {
        put(&row, FAINT, "%s", tabs[view->tab].keys);
    }
    if (feed->live)
        draw_live(area, view, feed);
    else
        draw_notice(area, "Waiting for the daemon.", buffer_text(&feed->why));
}

void view_draw(struct view *view, const struct feed *feed)
{
    struct area area = terminal_begin();
    if (area.width < MIN_COLUMNS || area.height < MIN_ROWS)
        put(&area, PLAIN, "Needs %dx%d", MIN_COLUMNS, MIN_ROWS);
    else
        draw_screen(area, view, feed);
    terminal_show();
}

static void type_search(struct view *view, int key)
{
    char *search = view->barriers.search;
    size_t length = strlen(search);
    if (key == PRESS_BACKSPACE)
        while (length && (search[--length] & 0xc0) == 0x80)
            continue;
    else if (key == PRESS_ESCAPE)
        length = 0;
    else if (key >= ' ' && length + 1 < sizeof view->barriers.search)
        search[length++] = (char)key;
    search[length] = '\0';
    view->barriers.cursor = 0;
    view->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
}

static int step_of(int key)
{
    if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        return key == PRESS_PAGE_UP ? -PAGE_ROWS : PAGE_ROWS;
    return (key == PRESS_DOWN || key == 'j') - (key == PRESS_UP || key == 'k');
}

bool view_press(struct view *view, const struct feed *feed, int key)
{
    if (key == PRESS_QUIT || (key == 'q' && !view->typing))
        return false;
    if (view->typing) {
        type_search(view, key);
    } else if (key >= '1' && key < '1' + TABS) {
        view->tab = (enum tab)(key - '1');
    } else if (key == '\t') {
        choose_next(view, feed, 1);
    } else if (view->tab != TAB_BARRIERS) {
        if (step_of(key))
            choose_next(view, feed, step_of(key) > 0 ? 1 : -1);
    } else if (key == PRESS_ESCAPE) {
        view->barriers = (struct barrier_table){0};
    } else if (key == 'f') {
        view->barriers.filter++;
        view->barriers.cursor = 0;
    } else {
        view->barriers.cursor += step_of(key);
        view->typing = key == '/';
    }
    return true;
}
