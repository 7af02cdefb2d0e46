#include "cli/page/page.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/stutter_list.h"
#include "cli/page/tables.h"
#include "page_css.h"

#define MAX_GAMES 12
/* These two and MAX_CHARTS limit the whole page, so its games share them. */
#define MAX_SESSIONS 240
#define MAX_STUTTERS 24

/* One game's part of those limits. */
struct share {
    size_t sessions;
    size_t charts;
    size_t stutters;
};

/* Deals `limit` out evenly, so that what one game does not need goes to the others. */
static void share_out(size_t limit, const size_t *wanted, size_t *given, size_t games)
{
    for (size_t round = 0, rounds = limit; round < rounds; round++) {
        for (size_t i = 0; i < games && limit; i++) {
            if (given[i] < wanted[i]) {
                given[i]++;
                limit--;
            }
        }
    }
}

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

static void write_coverage(struct buffer *out, const struct game *game)
{
    double frames = 0;
    for (size_t i = 0; i < game->sessions.count; i++)
        frames += session_uncovered_frames(session_of(game->sessions.items[i]));
    if (frames > 0)
        html(out,
             "<p class='caveat'><b>%s more frame%s not covered.</b> No stored report has %s, so "
             "any hiccups there are missing from this page.</p>",
             format_count(frames).text, frames == 1 ? " is" : "s are", frames == 1 ? "it" : "them");
}

static bool names_a_scene(const struct game *game)
{
    for (size_t i = 0; i < game->scenes.count; i++) {
        const char *name = game->scenes.items[i]->name;
        if (*name && strcmp(name, UNKNOWN_SCENE) != 0)
            return true;
    }
    return false;
}

static void write_game(struct buffer *out, struct game *game, size_t index,
                       const struct stutters *stutters, struct share share)
{
    const struct totals *totals = &game->group.totals;
    double sessions = (double)game->sessions.count;
    html(out, "<article id='game-%zu'><h2>", index);
    html_name(out, game->group.name, "name");
    html(out, "</h2><p class='faint'>%s session%s, %s frame%s and %s hiccup%s in %s of play</p>",
         format_count(sessions).text, PLURAL(sessions), format_count(totals->frames).text,
         PLURAL(totals->frames), format_count(totals->hiccups).text, PLURAL(totals->hiccups),
         format_duration(totals->played_s).text);
    write_coverage(out, game);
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
    if (share.stutters) {
        begin_card(out, "Top stutters",
                   "by time lost above the threshold; choose one to unfold its stack, innermost "
                   "call first");
        stutter_list_write(out, stutters, game->group.name, share.stutters);
        end_card(out);
    }
    if (names_a_scene(game)) {
        begin_card(out, "Worst scenes", "by the share of played time spent in hiccups");
        table_scenes(out, &game->scenes);
        if (game->has_unsplit_scenes)
            html(out,
                 "<p class='note'>A report from hiccup 0.1.0 counts whole for the scene at its "
                 "last frame, so a scene can have hiccups of the one before it.</p>");
        end_card(out);
    }
    if (game->versions.count > 1) {
        begin_card(out, "Versions", "the one that ran last comes first");
        table_versions(out, &game->versions);
        end_card(out);
    }
    begin_card(out, "Sessions", "choose a start time to unfold its charts");
    table_sessions(out, &game->sessions, share.sessions, share.charts);
    end_card(out);
    html(out, "</article>\n");
}

static void write_games(struct buffer *out, const struct groups *games, size_t count,
                        const struct stutters *stutters)
{
    size_t wanted[MAX_GAMES], rows[MAX_GAMES] = {0}, charts[MAX_GAMES] = {0};
    size_t listed[MAX_GAMES] = {0};
    for (size_t i = 0; i < count; i++)
        wanted[i] = game_of(games->items[i])->sessions.count;
    share_out(MAX_SESSIONS, wanted, rows, count);
    for (size_t i = 0; i < count; i++)
        wanted[i] = table_count_charts(&game_of(games->items[i])->sessions, rows[i]);
    share_out(MAX_CHARTS, wanted, charts, count);
    for (size_t i = 0; i < count; i++)
        wanted[i] = stutter_list_count(stutters, games->items[i]->name);
    share_out(MAX_STUTTERS, wanted, listed, count);
    for (size_t i = 0; i < count; i++)
        write_game(out, game_of(games->items[i]), i, stutters,
                   (struct share){rows[i], charts[i], listed[i]});
}

void page_write(struct buffer *out, struct history *history, const struct stutters *stutters)
{
    struct groups *games = &history->games;
    groups_sort_latest_first(games);
    size_t count = min_u64(games->count, MAX_GAMES);

    write_head(out, games);
    html(out, "<body><header><h1>hiccup report</h1><p class='faint'>%s event%s, %s to %s UTC</p>",
         format_count((double)history->events).text, PLURAL((double)history->events),
         format_time(history->first).text, format_time(history->last).text);
    if (count > 1) {
        html(out, "<nav>");
        for (size_t i = 0; i < count; i++) {
            html(out, "<a href='#game-%zu'>", i);
            html_name(out, games->items[i]->name, "name");
            html(out, "</a>");
        }
        html(out, "</nav>");
    }
    html(out, "</header>\n<main>");
    write_games(out, games, count, stutters);
    if (count < games->count)
        html(out,
             "<p class='note'>The %zu games that ran last, of %s. <code>hiccup report --app "
             "NAME</code> shows any one.</p>",
             count, format_count((double)games->count).text);
    html(out, "</main><footer class='note'>A frame's time is the interval since the frame before, "
              "and a hiccup is a frame above the threshold. Percentiles cover every frame, to "
              "within 1.1%%. Made by hiccup " HICCUP_BUILD_VERSION ".</footer></body></html>\n");
}
