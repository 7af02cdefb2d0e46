#include "cli/page/page.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/tables.h"
#include "page_css.h"

#define MAX_GAMES 12
/* The games share these. */
#define MAX_SESSIONS 240
#define MAX_CHARTS 24

static void write_head(struct buffer *out, const struct groups *games)
{
    html(out, "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
              "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
              "style-src 'sha256-" PAGE_CSS_SHA256 "'; base-uri 'none'; form-action 'none'\">\n"
              "<meta name='viewport' content='width=device-width, initial-scale=1'>\n");
    html(out, "<title>%s%shiccup report</title>\n<style>",
         games->count == 1 ? games->items[0]->name : "", games->count == 1 ? ": " : "");
    buffer_add(out, page_css, sizeof page_css);
    html(out, "</style></head>\n");
}

static void write_tile(struct buffer *out, const char *label, const char *value, const char *unit)
{
    html(out, "<div><dt>%s<dd>%s <small>%s</small></div>", label, value, unit);
}

static void write_tiles(struct buffer *out, const struct game *game)
{
    double exits = 0, abnormal = 0, hangs = 0;
    for (size_t i = 0; i < game->sessions.count; i++) {
        const struct session *session = session_of(game->sessions.items[i]);
        exits += session->end_reason && !strcmp(session->end_reason, "exit");
        abnormal += session->end_reason && !strcmp(session->end_reason, "abnormal");
        hangs += session->hangs;
    }
    double known = exits + abnormal;
    char among[64] = "";
    if (known > 0 && known < (double)game->sessions.count)
        snprintf(among, sizeof among, "of %s known", format_count(known).text);
    struct summary summary = summarize(&game->group);
    html(out, "<dl class='tiles'>");
    write_tile(out, "Frame rate", summary.fps.text, "fps");
    write_tile(out, "Median frame", summary.median_ms.text, "ms");
    write_tile(out, "p99 frame", summary.p99_ms.text, "ms");
    write_tile(out, "Worst frame", summary.worst_ms.text, "ms");
    write_tile(out, "Hiccups a minute", summary.per_minute.text, "");
    write_tile(out, "Hangs", format_count(hangs).text, "");
    write_tile(out, "Abnormal ends", format_count(known > 0 ? abnormal : NAN).text, among);
    html(out, "</dl>\n");
}

static void begin_card(struct buffer *out, const char *title, const char *note)
{
    html(out, "<section class='card'><h3>%s <small>%s</small></h3>", title, note);
}

static void end_card(struct buffer *out)
{
    html(out, "</section>\n");
}

static void write_game(struct buffer *out, struct game *game, size_t index, size_t games)
{
    const struct totals *totals = &game->group.totals;
    double sessions = (double)game->sessions.count;
    html(out, "<article id='game-%zu'><h2><bdi>%s</bdi></h2>", index, game->group.name);
    html(out, "<p class='faint'>%s session%s, %s frame%s and %s hiccup%s in %s of play</p>",
         format_count(sessions).text, PLURAL(sessions), format_count(totals->frames).text,
         PLURAL(totals->frames), format_count(totals->hiccups).text, PLURAL(totals->hiccups),
         format_duration(totals->played_s).text);
    write_tiles(out, game);
    if (game->group.count) {
        html(out, "<div class='pair'>");
        begin_card(out, "Percentiles", "this share of all frames took no longer");
        chart_percentiles(out, &game->group);
        end_card(out);
        begin_card(out, "Why it stuttered", "hiccups by cause");
        table_causes(out, totals);
        end_card(out);
        html(out, "</div>");
    }
    if (game->scenes.count) {
        begin_card(out, "Worst scenes", "by the share of played time spent in hiccups");
        table_scenes(out, &game->scenes);
        end_card(out);
    }
    if (game->versions.count > 1) {
        begin_card(out, "Versions", "");
        table_versions(out, &game->versions);
        end_card(out);
    }
    begin_card(out, "Sessions", "a dot is the worst hiccup of its window");
    table_sessions(out, &game->sessions, MAX_SESSIONS / games, MAX_CHARTS / games);
    end_card(out);
    html(out, "</article>\n");
}

static int latest_first(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = strcmp(game_of(b)->last_seen, game_of(a)->last_seen);
    return order ? order : strcmp(a->name, b->name);
}

void page_write(struct buffer *out, struct history *history)
{
    struct groups *games = &history->games;
    qsort(games->items, games->count, sizeof(struct group *), latest_first);
    size_t count = min_u64(games->count, MAX_GAMES);

    write_head(out, games);
    html(out, "<body><header><h1>hiccup report</h1><p class='faint'>%s event%s, %s to %s UTC</p>",
         format_count((double)history->events).text, PLURAL((double)history->events),
         format_time(history->first).text, format_time(history->last).text);
    if (count > 1) {
        html(out, "<nav>");
        for (size_t i = 0; i < count; i++)
            html(out, "<a href='#game-%zu'><bdi>%s</bdi></a>", i, games->items[i]->name);
        html(out, "</nav>");
    }
    html(out, "</header>\n<main>");
    for (size_t i = 0; i < count; i++)
        write_game(out, game_of(games->items[i]), i, count);
    if (count < games->count)
        html(out,
             "<p class='note'>The %zu games that ran last, of %s. <code>hiccup report --app "
             "NAME</code> shows any one.</p>",
             count, format_count((double)games->count).text);
    html(out, "</main><footer class='note'>A frame's time is the interval since the frame before, "
              "and a hiccup is a frame above the threshold. Percentiles cover every frame, to "
              "within 1.1%%. Made by hiccup " HICCUP_BUILD_VERSION ".</footer></body></html>\n");
}
