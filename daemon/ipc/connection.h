/* Accepted sockets. The first message tells whether the peer is a game or a tool. */
#ifndef DAEMON_IPC_CONNECTION_H
#define DAEMON_IPC_CONNECTION_H

#include <sys/socket.h>

#include "daemon/session/session.h"

struct connection;

/* The open connections, and what they share. The owner sets all members. */
struct connections {
    uv_loop_t *loop;
    struct sessions *sessions;
    bool system; /* the daemon serves every user */
    size_t max_count;
    /* Called when the first connection has opened, and when the last one has closed. */
    void (*activity_changed)(void *context, bool active);
    void *activity_context;
    /* Takes a tool's request. It must call connection_reply() once, now or later. */
    void (*answer)(void *context, struct connection *connection, const char *text, size_t size);
    void *answer_context;
    struct list open;
};

/* Raises the limit on descriptors, and returns a `max_count` that leaves some for other work. */
size_t connections_that_fit(void);

struct connection {
    struct list link;
    struct connections *connections;
    struct ucred peer;
    int fd; /* -1 once closed */
    uv_poll_t poll;
    uv_timer_t timer;
    unsigned references; /* open handles, and a request being answered */

    uint64_t opened_ns;
    uint64_t slice_end_ns;
    unsigned slice_messages;
    bool throttled;
    bool ever_throttled;

    struct session *session;
    int pid_fd; /* readable once the game has died; negative if there is none */
    uv_poll_t pid_poll;
    bool game_died;

    bool is_tool;
    bool awaits_reply;
    char launch_id[PROTO_UUID_SIZE]; /* "" unless the tool is `hiccup run` */
    bool launch_playing;             /* its game has not ended */
};

/* Takes over `fd`. Past a limit, it logs why and closes it. */
void connection_open(struct connections *connections, int fd);

/* Ends the one request under way, also if the tool has gone. `error` is 0 or -errno. */
void connection_reply(struct connection *connection, int error, const char *text, size_t size);

/* Reads what every game has sent and written. */
void connections_serve_games(struct connections *connections);

/* Closes them all, and suspends their sessions. */
void connections_close(struct connections *connections);

#endif
