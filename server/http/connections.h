/*
 * Keeping slow clients from using up the connections. libmicrohttpd's own timeout starts anew with
 * each byte, so a trickle would outlast it, and at its limit it refuses the newcomers.
 */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "common/base/list.h"
#include "server/base/settings.h"

struct connections {
    const struct settings *settings;
    struct list open; /* the one that has kept us waiting longest comes first */
    size_t count;
};

struct connection;

void connections_init(struct connections *connections, const struct settings *settings);
void connections_drop_overdue(struct connections *connections, uint64_t now_ns);

/* Past max_connections, this drops the slowest. */
struct connection *connection_add(struct connections *connections, int fd);
void connection_remove(struct connection *connection);

/* Shuts the socket down. libmicrohttpd then sees the end of the stream, and closes it. */
void connection_drop(struct connection *connection);

/* The client has request_timeout to send its next request, or to take an answer. */
void connection_restart_deadline(struct connection *connection);
/* Adds time, but never so that more than request_timeout is left. */
void connection_extend_deadline(struct connection *connection, uint64_t ns);
/* Until the next restart, while a handler runs. */
void connection_pause_deadline(struct connection *connection);

#endif
