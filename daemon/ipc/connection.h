/* One accepted socket, which its first message makes a game's or a tool's. */
#ifndef DAEMON_IPC_CONNECTION_H
#define DAEMON_IPC_CONNECTION_H

#include <sys/socket.h>

#include "daemon/session/ingest.h"

struct connection {
    struct list link;
    struct ingest *ingest;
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
};

/* Takes over `fd`, and refuses it at once past a limit. */
void connection_open(struct ingest *ingest, int fd);

/* Ends the one request under way, also if the tool has gone. `error` is 0 or -errno. */
void connection_reply(struct connection *connection, int error, const char *text, size_t size);

/* Reads what every game has sent and written. */
void connections_serve_games(struct ingest *ingest);

/* Suspends their sessions. */
void connections_close(struct ingest *ingest);

#endif
