/* hiccupd's command line. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include <stdbool.h>

/* A string is NULL, and the descriptor -1, unless it was given. */
struct options {
    const char *config;
    const char *socket;
    const char *state_dir;
    int listen_fd;
    bool check_config;
    bool system;
    bool exit_when_idle;
};

/* Ends the program after --help and --version, and with status 2 on wrong usage. */
struct options options_parse(int argc, char **argv);

#endif
