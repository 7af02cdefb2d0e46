/* The listening sockets. The functions that can fail log why, and return 0 or -errno. */
#ifndef DAEMON_IPC_LISTENER_H
#define DAEMON_IPC_LISTENER_H

#include "daemon/ipc/connection.h"

struct listeners {
    struct connections *connections;
    struct list open;
};

/* Takes over a socket that listens already. */
int listener_adopt(struct listeners *listeners, int fd);

/* A path, or @name for an abstract socket. It replaces a socket file that nobody listens on. */
int listener_bind(struct listeners *listeners, const char *name);

/* Binds this user's default addresses that are not served yet. Succeeds if any is served. */
int listeners_bind_for_user(struct listeners *listeners);

/* Accepts the connections that are waiting. */
void listeners_accept(struct listeners *listeners);

/* Also takes in all that games have done so far: their messages, their frames and their exits. */
void listeners_catch_up(struct listeners *listeners);

/* Sends the sockets to that launcher and closes them here. Games queue at them meanwhile. */
void listeners_hand_over(struct listeners *listeners, const struct connection *successor);

void listeners_close(struct listeners *listeners);

#endif
