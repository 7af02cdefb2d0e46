/* `hiccup dt`. However it ends, its connection closes, and that turns the game's zones back on. */
#include <signal.h>
#include <stdlib.h>

#include "cli/base/cli.h"
#include "cli/query/rpc.h"
#include "proto/dt.h"

#define POLL_MS 50
#define BAR_WIDTH 30

struct job {
    const char *app;
    uint64_t pid;
    double timeout_s;
    bool json;
    cJSON *settings;

    int daemon;
    const cJSON *game; /* from the daemon's status */
    struct buffer why;
};

static void parse_options(struct job *job, int argc, char **argv)
{
    static const struct option options[] = {
        {"app", required_argument, NULL, 'a'},
        {"pid", required_argument, NULL, 'p'},
        {"samples", required_argument, NULL, 's'},
        {"warmup", required_argument, NULL, 'w'},
        {"rounds", required_argument, NULL, 'r'},
        {"timeout", required_argument, NULL, 't'},
        {"fps", no_argument, NULL, 'f'},
        {"json", no_argument, NULL, 'j'},
        {0},
    };
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
        if (option == 'a')
            job->app = optarg;
        else if (option == 'p')
            job->pid = cli_count("--pid", optarg, 1, INT32_MAX);
        else if (option == 's')
            json_add_count(job->settings, "samples",
                           cli_count("--samples", optarg, 1, PROTO_DT_MAX_SAMPLES));
        else if (option == 'w')
            json_add_count(job->settings, "warmup",
                           cli_count("--warmup", optarg, 0, PROTO_DT_MAX_WARMUP));
        else if (option == 'r')
            json_add_count(job->settings, "rounds",
                           cli_count("--rounds", optarg, 1, PROTO_DT_MAX_ROUNDS));
        else if (option == 't')
            job->timeout_s = cli_number("--timeout", optarg, 0.1, 86400);
        else if (option == 'f')
            json_add_bool(job->settings, "fps", true);
        else
            job->json = true;
    }
}

static cJSON *dt_request(const cJSON *game, const char *action)
{
    cJSON *request = rpc_request("dt");
    json_add_text(request, "session_id", json_get_text(game, "session_id", ""));
    json_add_text(request, "action", action);
    return request;
}

static cJSON *ask(struct job *job, cJSON *request)
{
    return rpc_ask_json(job->daemon, request, RPC_TIMEOUT_MS, &job->why);
}

static bool is_picked(const struct job *job, const cJSON *game)
{
    return (!job->app || !strcmp(job->app, json_get_text(game, "app", ""))) &&
           (!job->pid || job->pid == json_get_count(game, "pid"));
}

static bool allows_runs(struct job *job, const cJSON *game)
{
    cJSON *answer = ask(job, dt_request(game, "check"));
    bool allowed = answer;
    cJSON_Delete(answer);
    return allowed;
}

static void list_games(struct job *job, const cJSON *games)
{
    const cJSON *game;
    cJSON_ArrayForEach (game, games) {
        bool allowed = allows_runs(job, game);
        cli_line(stderr, "  %s (pid %ju): %s", json_get_text(game, "app", ""),
                 (uintmax_t)json_get_count(game, "pid"),
                 allowed ? "allows runs" : buffer_text(&job->why));
    }
}

static int choose_game(struct job *job, const cJSON *games)
{
    size_t picked = 0, allowing = 0;
    const cJSON *game;
    cJSON_ArrayForEach (game, games) {
        if (!is_picked(job, game))
            continue;
        picked++;
        if (allows_runs(job, game)) {
            allowing++;
            job->game = game;
        }
    }
    if (allowing == 1)
        return EXIT_DONE;
    if (allowing)
        cli_note("several games allow runs; pick one with --app or --pid");
    else if (picked)
        cli_note("a game must be yours and have called hiccup_dt_allow_remote(true)");
    else if (job->app)
        cli_note("no game named '%s' is connected%s", job->app, job->pid ? " with that pid" : "");
    else
        cli_note("no game is connected%s", job->pid ? " with that pid" : "");
    list_games(job, games);
    return EXIT_FAILED;
}

/* A bar on a terminal, and elsewhere a line for each quarter. */
static void show_progress(uint64_t before, uint64_t done, uint64_t total)
{
    if (!total || done > total)
        return;
    if (cli_fancy(stderr)) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', min_u64(done * BAR_WIDTH / total, BAR_WIDTH));
        fprintf(stderr, "\r[%-*s] %ju of %ju frames", BAR_WIDTH, bar, (uintmax_t)done,
                (uintmax_t)total);
    } else if (done * 4 / total != before * 4 / total) {
        cli_note("%ju of %ju frames", (uintmax_t)done, (uintmax_t)total);
    }
}

/* The answer that has the report, or NULL with the cause in `why`. */
static cJSON *await_report(struct job *job)
{
    uint64_t before = 0, advanced_ns = monotonic_ns();
    for (;; usleep(POLL_MS * 1000)) {
        cJSON *answer = ask(job, dt_request(job->game, "poll"));
        if (!answer)
            return NULL;
        uint64_t done = json_get_count(answer, "frames_done");
        if (done != before) {
            show_progress(before, done, json_get_count(answer, "frames_total"));
            before = done;
            advanced_ns = monotonic_ns();
        }
        if (json_get(answer, "report"))
            return answer;
        cJSON_Delete(answer);
        if ((double)(monotonic_ns() - advanced_ns) / NS_PER_S > job->timeout_s) {
            buffer_printf(&job->why, "no frame for %g s; does it call hiccup_dt_slice?",
                          job->timeout_s);
            return NULL;
        }
    }
}

static void print_report(const struct job *job, const cJSON *answer)
{
    if (job->json) {
        cli_data_line(stdout, json_get_text(answer, "report", "{}"));
        return;
    }
    char *text = xstrdup(json_get_text(answer, "table", ""));
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        cli_line(stdout, "%s", line);
    free(text);
}

static int measure(struct job *job)
{
    const char *app = json_get_text(job->game, "app", "");
    cJSON *request = dt_request(job->game, "start");
    json_move_members(request, job->settings);
    cJSON *answer = ask(job, request);
    if (answer) {
        cJSON_Delete(answer);
        cli_note("measuring %s (pid %ju)", app, (uintmax_t)json_get_count(job->game, "pid"));
        answer = await_report(job);
        if (cli_fancy(stderr))
            fputs("\r\033[K", stderr);
    }
    if (!answer) {
        const char *why = buffer_text(&job->why);
        return cli_fail("cannot measure %s: %.*s", app, (int)strcspn(why, "\n"), why);
    }
    print_report(job, answer);
    cJSON_Delete(answer);
    return EXIT_DONE;
}

static int connect_and_measure(struct job *job)
{
    job->daemon = rpc_connect(NULL);
    if (job->daemon < 0)
        return cli_fail("cannot reach the daemon: %s; is hiccupd running?", strerror(-job->daemon));
    cJSON *daemon_status = ask(job, rpc_request("status"));
    int status = daemon_status ? choose_game(job, json_get(daemon_status, "games"))
                               : cli_fail("%s", buffer_text(&job->why));
    if (status == EXIT_DONE)
        status = measure(job);
    cJSON_Delete(daemon_status);
    close(job->daemon);
    return status;
}

static int run(int argc, char **argv)
{
    struct job job = {.timeout_s = 10, .settings = cJSON_CreateObject()};
    parse_options(&job, argc, argv);
    /* A script's background job inherits an ignored SIGINT, which would leave the zones off. */
    signal(SIGINT, SIG_DFL);
    int status = optind < argc ? cli_misuse("unexpected argument '%s'", argv[optind])
                               : connect_and_measure(&job);
    cJSON_Delete(job.settings);
    buffer_free(&job.why);
    return status;
}

const struct command command_dt = {
    .name = "dt",
    .summary = "Run the differential timer in a running game",
    .help = "Usage: hiccup dt [OPTION]...\n"
            "Time a running game's frames with each of its zones left out in turn. The game must\n"
            "be yours, and have called hiccup_dt_allow_remote(true). Ctrl-C turns every zone on.\n"
            "\n"
            "      --app NAME             the game, if several allow runs\n"
            "      --pid PID              the same, by process\n"
            "      --samples N            frames timed for each configuration, 1 to 100000\n"
            "      --warmup N             frames not timed after each change, 0 to 100000\n"
            "      --rounds N             1 to 1000; more than one gives confidence intervals\n"
            "      --timeout SECONDS      give up after so long without a frame (default 10)\n"
            "      --fps                  show frames per second instead of ms\n"
            "      --json                 print one JSON object, always in ms\n"
            "\n"
            "Samples, warm-up and rounds default to the game's settings: at first 100, 10 and 1.\n",
    .run = run,
};
