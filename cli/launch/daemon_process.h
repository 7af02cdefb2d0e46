/* A daemon as our child. */
#ifndef CLI_LAUNCH_DAEMON_PROCESS_H
#define CLI_LAUNCH_DAEMON_PROCESS_H

#include "proto/address.h"

struct daemon_listeners {
    int fds[PROTO_MAX_ADDRESSES];
    size_t count;
};

struct daemon_arguments {
    const char *launch_id;
    const char *config_path; /* or NULL */
    const char *state_dir;   /* or NULL */
    const struct daemon_listeners *listeners;
};

struct daemon_process {
    pid_t pid; /* 0 while there is none */
    int log;   /* holds the first lines of its stderr; -1 before the first start */
};

/* Starts the hiccupd that is installed beside this program. Returns 0 or -errno. */
int daemon_process_start(struct daemon_process *daemon, const struct daemon_arguments *arguments);

/* True once for each daemon, also if it was reaped elsewhere. It never waits. */
bool daemon_process_just_ended(struct daemon_process *daemon);

void daemon_process_print_log(const struct daemon_process *daemon);
void daemon_process_kill(struct daemon_process *daemon);

/* Closes the log, and leaves the daemon running. */
void daemon_process_close(struct daemon_process *daemon);

#endif
