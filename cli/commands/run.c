/* `hiccup run`: starts a game with the layer, and with a daemon to take its frames. */
#include <poll.h>

#include "cli/base/cli.h"
#include "cli/launch/daemon_supervisor.h"
#include "cli/launch/environment.h"
#include "cli/launch/game.h"
#include "cli/launch/no_frames.h"
#include "cli/launch/summary.h"
#include "daemon/config/keys.h"
#include "proto/layer.h"
#include "proto/stacks.h"

struct options {
    const char *app;
    const char *app_version;
    const char *config_path;
    double target_fps;
    uint64_t skip_ns;
    bool opengl;
    bool zink;
    bool no_gpu_times;
    bool private;
    bool no_layer;
    bool stack_timer;
    char **command;
};

/* A time is written as in a config file. */
static uint64_t parse_skip(const char *text)
{
    static const struct config_key key = {.type = &type_duration, .min = "0s", .max = "24h"};
    struct buffer why = {0};
    uint64_t skip_ns = 0;
    if (!type_duration.parse(&key, text, &skip_ns, &why)) {
        cli_misuse("--skip %s", buffer_text(&why));
        buffer_free(&why);
        exit(EXIT_USAGE);
    }
    return skip_ns;
}

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"app", required_argument, NULL, 'a'},
        {"app-version", required_argument, NULL, 'v'},
        {"target-fps", required_argument, NULL, 't'},
        {"skip", required_argument, NULL, 's'},
        {"opengl", no_argument, NULL, 'o'},
        {"zink", no_argument, NULL, 'z'},
        {"gl", no_argument, NULL, 'z'},
        {"no-gpu-times", no_argument, NULL, 'g'},
        {"private", no_argument, NULL, 'p'},
        {"no-layer", no_argument, NULL, 'n'},
        {"stack-timer", no_argument, NULL, 'k'},
        {"config", required_argument, NULL, 'c'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = cli_option(argc, argv, "+", known)) != -1;) {
        if (option == 'a')
            options.app = cli_name("--app", optarg);
        if (option == 'v')
            options.app_version = cli_name("--app-version", optarg);
        if (option == 't')
            options.target_fps = cli_number("--target-fps", optarg, 0, 100000);
        if (option == 's')
            options.skip_ns = parse_skip(optarg);
        if (option == 'c')
            options.config_path = optarg;
        options.opengl |= option == 'o';
        options.zink |= option == 'z';
        options.no_gpu_times |= option == 'g';
        options.private |= option == 'p';
        options.no_layer |= option == 'n';
        options.stack_timer |= option == 'k';
    }
    if (optind == argc)
        exit(cli_misuse("no command to run, as in: hiccup run -- ./game"));
    if (options.no_layer && (options.opengl || options.zink || options.no_gpu_times ||
                             options.skip_ns || options.target_fps > 0))
        exit(cli_misuse("--opengl, --zink, --no-gpu-times, --skip and --target-fps need the layer, "
                        "so not --no-layer"));
    if (options.opengl && options.zink)
        exit(cli_misuse("--opengl keeps the game's own driver and --zink replaces it: choose one"));
    options.command = &argv[optind];
    return options;
}

static void export_number(const char *variable, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6f", value);
    setenv(variable, text, 1);
}

/* Both the layer and a linked client read these. */
static void label_game(const struct options *options, const char *launch_id)
{
    if (options->app)
        setenv(PROTO_LAYER_ENV_APP, options->app, 1);
    if (options->app_version)
        setenv(PROTO_LAYER_ENV_APP_VERSION, options->app_version, 1);
    setenv(PROTO_LAYER_ENV_LAUNCH_ID, launch_id, 1);
    if (options->stack_timer)
        setenv(PROTO_STACKS_ENV_TIMER, "1", 1);
}

/* Whether the game will have the layer, or with --opengl the interposer. */
static bool instruct_layer(const struct options *options)
{
    if (options->no_layer) {
        environment_disable_layer();
        return false;
    }
    if (options->target_fps > 0)
        export_number(PROTO_LAYER_ENV_TARGET_FPS, options->target_fps);
    if (options->skip_ns)
        export_number(PROTO_LAYER_ENV_SKIP, (double)options->skip_ns / NS_PER_S);
    if (options->no_gpu_times)
        setenv(PROTO_LAYER_ENV_NO_GPU_TIMES, "1", 1);
    if (options->zink)
        environment_use_zink();
    bool has_layer = environment_enable_layer();
    return options->opengl ? environment_preload_interposer() : has_layer;
}

static void explain_missing_frames(const struct options *options, const cJSON *status,
                                   enum summary_result summary, const struct observer *observer)
{
    no_frames_explain(&(struct empty_launch){
        .command = options->command,
        .app = options->app,
        .opengl = options->opengl,
        .zink = options->zink,
        .skipped = options->skip_ns > 0,
        .summary = summary,
        .observer = observer,
        .status = status,
    });
}

/* `answer` is the daemon's to "launch". Release 0.1.0 gives none, and takes no stacks. */
static void explain_missing_stacks(const struct options *options, const cJSON *answer)
{
    const cJSON *stacks = json_get(answer, "stacks");
    if (!stacks || json_has_text(stacks, "running", "other_user"))
        cli_note("the daemon that is running cannot take this game's call stacks; "
                 "--private starts one that can");
    else if (json_has_text(stacks, "running", "perf_refused") && !options->stack_timer)
        cli_note("the daemon may not use perf, so running threads get no call stacks; "
                 "add --stack-timer");
}

/* For timeouts in which -1 is never. */
static int sooner(int a_ms, int b_ms)
{
    return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}

/* `observer` may be NULL. */
static void wait_for(struct game *game, struct daemon_supervisor *supervisor,
                     struct observer *observer)
{
    while (!game_ended(game)) {
        int timeout_ms = daemon_supervisor_poll(supervisor);
        if (observer)
            timeout_ms = sooner(timeout_ms, observer_poll(observer, supervisor->daemon.pid));
        struct pollfd news[] = {{game->signal_fd, POLLIN, 0},
                                {supervisor->connection, POLLIN, 0},
                                {supervisor->stack_reader, POLLIN, 0}};
        poll(news, COUNT_OF(news), timeout_ms);
    }
}

static int run(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    char launch_id[PROTO_UUID_SIZE];
    uuid_random(launch_id);
    int64_t since_ms = unix_ms();
    label_game(&options, launch_id);

    struct game game;
    int error = game_prepare(&game);
    if (error) {
        cli_note("cannot handle signals (%s), so the game runs by itself", strerror(-error));
        game_exec(&game, options.command);
    }
    bool layered = instruct_layer(&options);
    struct daemon_location location;
    if (options.private)
        daemon_location_private(&location, options.config_path, options.app, options.command[0]);
    else
        daemon_location_shared(&location, options.config_path);
    struct daemon_supervisor supervisor;
    daemon_supervisor_start(&supervisor, &location, launch_id);
    if (supervisor.connection >= 0)
        environment_share_socket(&supervisor.address);

    error = game_start(&game, options.command);
    if (error) {
        cli_note("cannot fork (%s), so the game runs by itself", strerror(-error));
        daemon_supervisor_stop(&supervisor, NULL);
        game_exec(&game, options.command);
    }
    struct observer observer = {0};
    wait_for(&game, &supervisor, layered ? &observer : NULL);

    cJSON *status = daemon_supervisor_sync(&supervisor);
    game_reap(&game);
    enum summary_result summary = status ? summary_print(launch_id, since_ms) : SUMMARY_NO_SESSION;
    if (status && summary != SUMMARY_PRINTED && layered && !game_never_ran(&game)) {
        observer_look(&observer, supervisor.daemon.pid);
        explain_missing_frames(&options, status, summary, &observer);
    }
    if (status && !game_never_ran(&game))
        explain_missing_stacks(&options, supervisor.last_answer);
    daemon_supervisor_stop(&supervisor, status);
    cJSON_Delete(status);
    daemon_location_free(&location);
    return game_exit_status(&game);
}

const struct command command_run = {
    .name = "run",
    .summary = "Measure an unmodified Vulkan or OpenGL game",
    .help = "Usage: hiccup run [OPTION]... -- COMMAND [ARGUMENT]...\n"
            "Run a game with hiccup's Vulkan layer, and start a daemon if none is running.\n"
            "Signals, the standard streams and the exit status pass through.\n"
            "As a Steam launch option: hiccup run -- %command%\n"
            "\n"
            "      --app NAME             the game's name (default: its own, or the program's)\n"
            "      --app-version VERSION  its version\n"
            "      --target-fps N         its frame cap, which can raise the hiccup threshold\n"
            "      --skip TIME            leave out this long from the first frame, such as 20s\n"
            "      --opengl               measure an OpenGL game, on its own driver\n"
            "      --zink, --gl           measure it through Mesa's Zink, which gives GPU times\n"
            "      --no-gpu-times         add no timestamps to the game's Vulkan commands\n"
            "      --private              use a daemon and a store for this game alone\n"
            "      --no-layer             leave the layer out, for a game that links the client\n"
            "      --stack-timer          where perf is refused, take stacks with a timer signal\n"
            "      --config FILE          the config of a daemon that this command starts\n",
    .run = run,
};
