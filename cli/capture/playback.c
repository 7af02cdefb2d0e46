#include "cli/capture/playback.h"

#include <hiccup.h>
#include <math.h>

#include "cli/base/cli.h"
#include "cli/query/records.h"
#include "cli/query/rpc.h"
#include "common/events/fields.h"
#include "proto/private.h"

/* Leaves the ring room for the unread frames, and for those whose report waits for GPU times. */
#define FLUSH_EVERY_FRAMES (PROTO_RING_FRAMES / 2)

/* A flush waits for the store, and so for a disk that may be busy. */
#define FLUSH_TIMEOUT_MS 60000

struct player {
    struct playback *playback;
    uint32_t flags; /* of every frame */
    uint64_t frames;
    uint64_t frames_read;
    uint64_t frames_lost;
    int flush_error;
};

static int flush(struct player *player)
{
    player->flush_error = hiccup_flush(FLUSH_TIMEOUT_MS);
    if (player->flush_error)
        return player->flush_error;
    player->frames_read = player->frames;
    hiccup_window_stats window;
    /* Undo the rounding to ms and back, or a frame of just the threshold could be a hiccup. */
    if (hiccup_window(&window, sizeof window) == 0)
        player->playback->threshold_ns = round(window.threshold_ms * 1e9) / 1e3;
    return 0;
}

static int play_frame(void *context, const struct capture_frame *frame)
{
    struct player *player = context;
    bool measured = frame->cpu_ns != CAPTURE_UNKNOWN;
    uint64_t id =
        hiccup_private_v1.submit(measured ? frame->cpu_ns : frame->interval_ns, frame->interval_ns,
                                 0, 0, player->flags | (measured ? PROTO_FRAME_CPU_MEASURED : 0));
    if (frame->gpu_ns != CAPTURE_UNKNOWN)
        hiccup_frame_gpu(id, frame->gpu_ns);
    return ++player->frames % FLUSH_EVERY_FRAMES ? 0 : flush(player);
}

/* NULL after printing why. */
static cJSON *ask(const struct playback *playback, const char *command)
{
    struct buffer why = {0};
    cJSON *request = rpc_request(command);
    cJSON *answer = rpc_ask_json(playback->daemon_fd, request, FLUSH_TIMEOUT_MS, &why);
    if (!answer)
        cli_fail("%s", buffer_text(&why));
    buffer_free(&why);
    return answer;
}

int playback_connect(struct playback *playback)
{
    playback->daemon_fd = rpc_connect(NULL);
    if (playback->daemon_fd < 0)
        return cli_fail("no daemon is running (%s); start hiccupd, and try again",
                        strerror(-playback->daemon_fd));
    /* The daemon drops a connection that sends no first message. */
    cJSON *status = ask(playback, "status");
    int result = status ? EXIT_DONE : EXIT_FAILED;
    cJSON_Delete(status);
    return result;
}

static int check_enabled(const struct playback *playback)
{
    cJSON *status = ask(playback, "status");
    const cJSON *game = json_find(json_get(status, "games"), "session_id", playback->session_id);
    int result = status ? EXIT_DONE : EXIT_FAILED;
    if (game && !json_get_bool(game, "enabled"))
        result = cli_fail("the daemon's config has enabled = false for %s; change that, or "
                          "give another name with --app",
                          playback->app);
    cJSON_Delete(status);
    return result;
}

static int play(struct player *player, const struct capture_view *view, uint64_t frames)
{
    hiccup_set_target_fps(player->playback->target_fps);
    if (hiccup_flush(FLUSH_TIMEOUT_MS) == -ENOTCONN)
        return cli_fail("the daemon stopped or refused the session; its log says which");
    if (check_enabled(player->playback) != EXIT_DONE)
        return EXIT_FAILED;

    int error = view_each(view, play_frame, player);
    if (!error)
        error = flush(player);
    if (player->flush_error)
        return cli_fail("the daemon %s after %ju of %ju frames",
                        error == -ETIMEDOUT ? "stopped answering" : "went away",
                        (uintmax_t)player->frames_read, (uintmax_t)frames);
    if (error)
        return cli_fail("cannot read the temporary file: %s", strerror(-error));
    return EXIT_DONE;
}

static bool count_event(void *context, const struct record *record)
{
    struct player *player = context;
    struct playback *playback = player->playback;
    cJSON *event = json_parse(record->json, record->size);
    enum event_type type = event_type_of(json_get_text(event, "event", NULL));
    playback->events++;
    playback->events_local += strcmp(record->state, "local") == 0;
    const cJSON *properties = json_get(event, "properties");
    playback->times_marked |= json_get(properties, FIELD(present_time_source)) != NULL;
    /* Count by the index, because a full store may have dropped the oldest reports. */
    if (type == EVENT_PERFORMANCE_REPORT)
        playback->reports = json_get_count(properties, FIELD(report_index)) + 1;
    if (type == EVENT_SESSION_END) {
        playback->frames_tail = json_get_count(properties, FIELD(frames_tail));
        player->frames_lost = json_get_count(properties, FIELD(frames_lost));
    }
    cJSON_Delete(event);
    return true;
}

int playback_run(struct playback *playback, const struct capture_view *view, uint64_t frames)
{
    int error = hiccup_private_v1.init(playback->app, playback->app_version, PROTO_SOURCE_REPLAY);
    if (error)
        return cli_fail("cannot start a session: %s", strerror(-error));
    hiccup_private_v1.session_id(playback->session_id);
    if (!*playback->session_id)
        return cli_fail("HICCUP_DISABLE or DO_NOT_TRACK is set, which turns the client off; unset "
                        "it to replay");

    struct player player = {.playback = playback,
                            .flags = view->displayed ? PROTO_FRAME_DISPLAYED : 0};
    int status = play(&player, view, frames);
    hiccup_shutdown();
    cJSON *synced = status == EXIT_DONE ? ask(playback, "sync") : NULL;
    if (!synced)
        return EXIT_FAILED;
    cJSON_Delete(synced);

    struct records_filter filter = {.daemon_only = true, .session_id = playback->session_id};
    status = records_each(&filter, count_event, &player);
    if (player.frames_lost)
        return cli_fail("the daemon lost %ju of %ju frames; its log says why",
                        (uintmax_t)player.frames_lost, (uintmax_t)frames);
    return status;
}
