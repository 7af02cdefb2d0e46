/* `hiccup top`: every running game, live. */
#include "cli/base/cli.h"
#include "cli/top/view.h"

static int print_snapshot(struct feed *feed)
{
    feed_update(feed);
    if (!feed->live)
        return cli_fail("%s", buffer_text(&feed->why));
    rpc_print_overview(feed->live);
    return EXIT_DONE;
}

static int watch(struct view *view, struct feed *feed, uint64_t delay_ns)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return cli_fail("this needs a terminal; 'hiccup top --json' prints one snapshot");
    if (!terminal_open())
        return cli_fail("cannot draw on a terminal of type '%s'; set TERM, or use --json",
                        getenv("TERM") ? getenv("TERM") : "");
    int key;
    do {
        if (!feed->asked_ns || monotonic_ns() - feed->asked_ns >= delay_ns)
            feed_update(feed);
        view_draw(view, feed);
        uint64_t left_ns = delay_ns - min_u64(monotonic_ns() - feed->asked_ns, delay_ns);
        key = terminal_read((int)(left_ns / NS_PER_MS) + 1);
    } while (view_press(view, feed, key));
    terminal_close();
    return EXIT_DONE;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"delay", required_argument, NULL, 'd'},
        SYMBOLS_OPTION,
        {0},
    };
    struct view view = {0};
    bool json = false;
    double delay_s = 0.5;
    for (int option; (option = cli_option(argc, argv, "d:", options)) != -1;) {
        if (option == 'j')
            json = true;
        else if (option == 'y')
            local_symbols_add_folder(&view.culprits.symbols, optarg);
        else
            delay_s = cli_number("--delay", optarg, 0.05, 60);
    }
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);

    struct feed feed = {.socket_fd = -1};
    int status = json ? print_snapshot(&feed) : watch(&view, &feed, (uint64_t)(delay_s * 1e9));
    culprits_close(&view.culprits);
    feed_close(&feed);
    return status;
}

const struct command command_top = {
    .name = "top",
    .summary = "Watch the running games: frame times, hiccups, GPU passes and barriers",
    .help =
        "Usage: hiccup top [OPTION]...\n"
        "Show every running game with the window that its next report will cover.\n"
        "\n"
        "  -d, --delay SECONDS        between updates, 0.05 to 60 (default 0.5)\n"
        "      --json                 print one snapshot, which needs no terminal\n" SYMBOLS_HELP
        "\n"
        "Keys:\n"
        "  1 2 3      the overview, the GPU passes, the barriers\n"
        "  Tab        the next game\n"
        "  Up Down    another game, or among the barriers another row; also k and j\n"
        "  f          barriers: all, redundant, same state, changes state\n"
        "  /          barriers: search; Esc clears the search and the filter\n"
        "  q          quit\n",
    .run = run,
};
