#include "cli/top/feed.h"

#include <math.h>

#include "common/events/fields.h"

/* Short, because key presses are not handled while we wait for a stuck daemon. */
#define ANSWER_TIMEOUT_MS 2000
#define WORTH_SHOWING_S 1.0

cJSON *feed_game(const struct feed *feed, const char *session_id)
{
    return json_find(json_get(feed->live, "games"), "session_id", session_id);
}

static void carry_over(cJSON *before, cJSON *game, double elapsed_s)
{
    bool still = json_get_count(game, "frames") == json_get_count(before, "frames") &&
                 !cJSON_GetArraySize(json_get(game, "paused"));
    json_add_float(game, "still_s", still ? json_get_number(before, "still_s", 0) + elapsed_s : 0);

    double enough_s = fmin(WORTH_SHOWING_S, json_get_number(game, "interval_s", 0) / 2);
    double played_s = json_get_number(game, "played_s", 0);
    if (played_s < enough_s &&
        played_s < json_get_number(json_get(before, "window"), FIELD(total_time), 0)) {
        json_add(game, "window", cJSON_DetachItemFromObjectCaseSensitive(before, "window"));
        json_add_bool(game, "held", true);
    }
}

static void disconnect(struct feed *feed)
{
    if (feed->socket_fd >= 0)
        close(feed->socket_fd);
    feed->socket_fd = -1;
}

static cJSON *ask(struct feed *feed)
{
    if (feed->socket_fd < 0)
        feed->socket_fd = rpc_connect(NULL);
    if (feed->socket_fd < 0) {
        int error = -feed->socket_fd;
        buffer_truncate(&feed->why, 0);
        if (error == ENOENT || error == ECONNREFUSED)
            buffer_add_text(&feed->why, "hiccupd is not running");
        else
            buffer_printf(&feed->why, "cannot connect to hiccupd: %s", strerror(error));
        return NULL;
    }
    cJSON *live = rpc_ask_json(feed->socket_fd, rpc_request("live"), ANSWER_TIMEOUT_MS, &feed->why);
    if (!live)
        disconnect(feed);
    return live;
}

void feed_update(struct feed *feed)
{
    cJSON *live = ask(feed), *game;
    uint64_t now_ns = monotonic_ns();
    cJSON_ArrayForEach (game, json_get(live, "games")) {
        cJSON *before = feed_game(feed, json_get_text(game, "session_id", ""));
        if (before)
            carry_over(before, game, (double)(now_ns - feed->asked_ns) / 1e9);
    }
    cJSON_Delete(feed->live);
    feed->live = live;
    feed->asked_ns = now_ns;
}

void feed_close(struct feed *feed)
{
    disconnect(feed);
    cJSON_Delete(feed->live);
    buffer_free(&feed->why);
}
