/* `hiccup supervise`: the daemon's half of `hiccup run --private`, for hiccup_start_daemon(). */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "cli/base/cli.h"
#include "cli/launch/child.h"
#include "cli/launch/daemon_supervisor.h"

struct options {
    const char *app;
    const char *config_path;
};

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"app", required_argument, NULL, 'a'},
        {"config", required_argument, NULL, 'c'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = cli_option(argc, argv, "", known)) != -1;) {
        if (option == 'a')
            options.app = cli_name("--app", optarg);
        if (option == 'c')
            options.config_path = optarg;
    }
    if (optind < argc)
        exit(cli_misuse("unexpected argument '%s'", argv[optind]));
    if (!options.app)
        exit(cli_misuse("--app is required"));
    return options;
}

/* Keeps only the standard streams of the game's files, with /dev/null for a closed one. */
static void drop_inherited_descriptors(void)
{
    int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (fcntl(streams[i], F_GETFD) < 0)
            (void)!open("/dev/null", O_RDWR);
    child_keep_descriptors(streams, COUNT_OF(streams));
}

/* The thread that started us may be pinned or real-time, and the daemon must not take its core. */
static void drop_inherited_scheduling(void)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

/* Also undoes what the game has blocked or ignored. Returns a signalfd for SIGCHLD, or -1. */
static int watch_children(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_SETMASK, &child, NULL);
    return signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void wait_for_end_of_input(struct daemon_supervisor *supervisor, int signal_fd)
{
    while (!supervisor->gave_up) {
        int timeout_ms = daemon_supervisor_poll(supervisor);
        struct pollfd news[] = {{STDIN_FILENO, POLLIN, 0},
                                {signal_fd, POLLIN, 0},
                                {supervisor->connection, POLLIN, 0},
                                {supervisor->stack_reader, POLLIN, 0}};
        poll(news, COUNT_OF(news), supervisor->gave_up ? 0 : timeout_ms);
        char ignored[sizeof(struct signalfd_siginfo)];
        (void)!read(signal_fd, ignored, sizeof ignored);
        if (news[0].revents && read(STDIN_FILENO, ignored, sizeof ignored) <= 0)
            return;
    }
}

static int supervise(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    drop_inherited_descriptors();
    drop_inherited_scheduling();
    int signal_fd = watch_children();
    if (signal_fd < 0)
        return cli_fail("cannot handle signals: %s", strerror(errno));

    char launch_id[PROTO_UUID_SIZE];
    uuid_random(launch_id);
    struct daemon_location location;
    daemon_location_private(&location, options.config_path, options.app, options.app);
    struct daemon_supervisor supervisor;
    daemon_supervisor_start(&supervisor, &location, launch_id);
    if (!supervisor.gave_up)
        dprintf(STDOUT_FILENO, "%s\n", location.address.name);
    wait_for_end_of_input(&supervisor, signal_fd);

    cJSON *status = daemon_supervisor_sync(&supervisor);
    int exit_status = status ? EXIT_DONE : EXIT_FAILED;
    daemon_supervisor_stop(&supervisor, status);
    cJSON_Delete(status);
    daemon_location_free(&location);
    close(signal_fd);
    return exit_status;
}

const struct command command_supervise = {
    .name = "supervise",
    .summary = "Keep a daemon running for one game",
    .help = "Usage: hiccup supervise --app NAME [--config FILE]\n"
            "Start the game's private daemon, print its address for HICCUP_SOCKET, and keep it\n"
            "running until standard input ends. A game's hiccup_start_daemon() runs this.\n"
            "\n"
            "      --app NAME     the game, which names the store as for `hiccup run --private`\n"
            "      --config FILE  the daemon's config\n",
    .run = supervise,
};
