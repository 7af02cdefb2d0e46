/* hiccupd's command line. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include "proto/address.h"

/* A string is NULL unless it was given. */
struct options {
    const char *config;
    const char *socket;
    const char *state_dir;
    const char *launch_id;
    int listen_fds[PROTO_MAX_ADDRESSES];
    size_t listen_fd_count;
    bool check_config;
    bool system;
    bool exit_when_idle;
};

/* Ends the program after --help and --version, and with status 2 on wrong usage. */
struct options options_parse(int argc, char **argv);

#endif
