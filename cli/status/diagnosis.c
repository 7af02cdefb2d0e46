#include "cli/status/diagnosis.h"

#include "cli/query/rpc.h"
#include "common/base/buffer.h"

static const char *no_endpoint(const cJSON *status, struct buffer *out)
{
    const char *config = json_get_text(status, "config", "");
    buffer_printf(
        out,
        "No endpoint is set, so events stay on this machine ('hiccup events' shows them): "
        "set endpoint and write_key under [segment] in %s.",
        *config ? config : "hiccupd.conf");
    return "no_endpoint";
}

static bool is_set_remotely(const cJSON *game, const char *setting)
{
    const cJSON *name;
    cJSON_ArrayForEach (name, json_get(game, "set_remotely"))
        if (!strcmp(name->valuestring, setting))
            return true;
    return false;
}

/*
 * The item of `list` with the same game and user as `wanted`, or NULL. Root sees every user's
 * games. A daemon from 0.1.0 does not tell a running game's user, and then any user matches.
 */
static const cJSON *find_player(const cJSON *list, const cJSON *wanted)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        double uid = json_get_number(item, "uid", json_get_number(wanted, "uid", 0));
        if (json_has_text(item, "app", json_get_text(wanted, "app", "")) &&
            json_get_number(wanted, "uid", uid) == uid)
            return item;
    }
    return NULL;
}

/*
 * Checks whether consent, sampling or the daily cap holds back the events of `player`, which is a
 * running game or one of the store's.
 */
static const char *check_policy(const cJSON *status, const cJSON *player, struct buffer *out)
{
    const char *app = json_get_text(player, "app", "");
    const cJSON *stored = find_player(json_get(json_get(status, "store"), "apps"), player);
    if (json_has_text(stored, "consent", "denied")) {
        buffer_printf(out, "The player has denied consent, so %s makes no events.", app);
        return "consent_denied";
    }
    if (json_get_bool(rpc_destination(status, app), "require_consent") &&
        !json_has_text(stored, "consent", "granted")) {
        buffer_printf(out, "The events of %s wait for consent: it must call hiccup_set_consent.",
                      app);
        return "no_consent";
    }
    if (json_get_bool(stored, "sampled_out")) {
        const cJSON *game = find_player(json_get(status, "games"), player);
        buffer_printf(out, "This player is outside the sample for %s: raise sample_rate%s.", app,
                      is_set_remotely(game, "sample_rate") ? " in the file at its settings_url"
                                                           : "");
        return "sampled_out";
    }
    if (json_get_bool(stored, "capped")) {
        buffer_printf(out, "%s has sent its events for today: raise max_events_per_day.", app);
        return "capped";
    }
    return NULL;
}

static const char *check_game(const cJSON *status, const cJSON *game, struct buffer *out)
{
    const char *app = json_get_text(game, "app", "");
    if (is_set_remotely(game, "enabled")) {
        buffer_printf(out, "%s is turned off by the file at its settings_url.", app);
        return "disabled";
    }
    if (!json_get_bool(game, "enabled")) {
        buffer_printf(out, "%s is turned off: remove 'enabled = false' from [app:%s].", app, app);
        return "disabled";
    }
    if (json_has_text(rpc_destination(status, app), "state", "none"))
        return no_endpoint(status, out);
    const char *word = check_policy(status, game, out);
    if (word)
        return word;
    const char *reason = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(game, "paused"), 0));
    if (reason) {
        buffer_printf(out, "%s is paused (%s), and its frames count again after hiccup_resume.",
                      app, reason);
        return "paused";
    }
    if (!json_get_count(game, "frames")) {
        buffer_printf(out, "%s has recorded no frame yet: it must call hiccup_frame_end in each.",
                      app);
        return "no_frames";
    }
    return NULL;
}

static const char *check_delivery(const cJSON *status, struct buffer *out)
{
    static const char *const troubles[][2] = {{"fault", "delivery_fault"},
                                              {"retrying", "retrying"}};
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        const cJSON *destination =
            json_find(json_get(status, "destinations"), "state", troubles[i][0]);
        if (destination) {
            buffer_printf(out, "Events are kept but not delivered: %s. %s",
                          json_get_text(destination, "problem", ""),
                          json_get_text(destination, "advice", ""));
            return troubles[i][1];
        }
    }
    return NULL;
}

static const char *check_without_games(const cJSON *status, struct buffer *out)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(json_get(status, "store"), "apps")) {
        const char *word = json_get_count(item, "waiting") ? check_policy(status, item, out) : NULL;
        if (word)
            return word;
    }
    buffer_add_text(out, "No game is connected: start one that links the client (HICCUP_DEBUG=1 "
                         "makes it say why it cannot connect), or use 'hiccup run -- ./game'.");
    if (!json_find(json_get(status, "destinations"), "state", "ok")) {
        buffer_add_text(out, " ");
        no_endpoint(status, out);
    }
    return "no_game";
}

static const char *check_all(const cJSON *status, struct buffer *out)
{
    if (!json_get_bool(status, "running")) {
        buffer_add_text(out,
                        "No daemon is running, so nothing is measured or sent: start hiccupd, or "
                        "its service with 'systemctl --user enable --now hiccupd.socket'. "
                        "A game that ships hiccup starts its own: ask again while it plays.");
        return "no_daemon";
    }
    const char *error = json_get_text(json_get(status, "store"), "error", "");
    if (*error) {
        buffer_printf(out,
                      "New events wait in memory, because the store fails (%s): check the disk "
                      "that holds %s.",
                      error, json_get_text(status, "state_dir", ""));
        return "store_fault";
    }
    const char *word = check_delivery(status, out);
    const cJSON *games = json_get(status, "games"), *game;
    if (!word && !cJSON_GetArraySize(games))
        word = check_without_games(status, out);
    cJSON_ArrayForEach (game, games)
        word = word ? word : check_game(status, game, out);
    if (word)
        return word;
    buffer_add_text(out,
                    "All is well: each game's next report follows when its interval is played.");
    return "ok";
}

void diagnose(cJSON *status)
{
    struct buffer explanation = {0};
    json_add_text(status, "diagnosis", check_all(status, &explanation));
    json_add_text(status, "explanation", buffer_text(&explanation));
    buffer_free(&explanation);
}
