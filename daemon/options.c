#include "daemon/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"

static const char help[] =
    "Usage: hiccupd [OPTION]...\n"
    "Reads games' frame times, and stores and sends a report for each interval.\n"
    "\n"
    "  --config FILE      instead of the first hiccup/hiccupd.conf in $XDG_CONFIG_HOME,\n"
    "                     /etc and the install prefix's etc\n"
    "  --check-config     validate the config, print the settings in force and exit\n"
    "  --system           serve every user, on /run/hiccup.sock and from /var/lib/hiccup\n"
    "  --socket ADDRESS   listen on this path, or @name for an abstract socket\n"
    "  --state-dir DIR    keep the store here\n"
    "  --listen-fd N      use this inherited listening socket; up to three times\n"
    "  --exit-when-idle   exit after the last connection, or after 10 s without any\n"
    "  --launch ID        for hiccup run: once that launch is over, hand the other games\n"
    "                     to another launch's daemon and exit\n"
    "  --help, --version\n"
    "\n"
    "SIGHUP reloads the config. SIGTERM stores everything and exits.\n";

_Noreturn static void misuse(const char *what, const char *argument)
{
    if (what) {
        char *printable = text_printable(argument);
        fprintf(stderr, "hiccupd: %s '%s'\n", what, printable);
        free(printable);
    }
    fputs("Try 'hiccupd --help'.\n", stderr);
    exit(2);
}

/* An empty one, from a variable that is not set, would silently mean the user's own. */
static const char *parse_path(const char *option, const char *text)
{
    if (!*text)
        misuse("an empty value for", option);
    return text;
}

static int parse_descriptor(const char *text)
{
    char *end;
    long fd = strtol(text, &end, 10);
    if (end == text || *end || fd < 0 || fd > INT_MAX)
        misuse("--listen-fd takes a descriptor's number, not", text);
    return (int)fd;
}

struct options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"check-config", no_argument, NULL, 'k'},
        {"system", no_argument, NULL, 'y'},
        {"socket", required_argument, NULL, 's'},
        {"state-dir", required_argument, NULL, 'd'},
        {"listen-fd", required_argument, NULL, 'l'},
        {"exit-when-idle", no_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"launch", required_argument, NULL, 'u'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'c':
            options.config = parse_path("--config", optarg);
            break;
        case 'k':
            options.check_config = true;
            break;
        case 'y':
            options.system = true;
            break;
        case 's':
            options.socket = parse_path("--socket", optarg);
            break;
        case 'd':
            options.state_dir = parse_path("--state-dir", optarg);
            break;
        case 'l':
            if (options.listen_fd_count == COUNT_OF(options.listen_fds))
                misuse("one --listen-fd too many:", optarg);
            options.listen_fds[options.listen_fd_count++] = parse_descriptor(optarg);
            break;
        case 'u':
            options.launch_id = parse_path("--launch", optarg);
            break;
        case 'i':
            options.exit_when_idle = true;
            break;
        case 'h':
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        case 'v':
            puts("hiccupd " HICCUP_BUILD_VERSION);
            exit(EXIT_SUCCESS);
        default:
            misuse(NULL, NULL);
        }
    }
    if (optind < argc)
        misuse("unexpected argument", argv[optind]);
    return options;
}
