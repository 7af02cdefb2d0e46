#include "server/http/connections.h"

#include <stdlib.h>
#include <sys/socket.h>

struct connection {
    struct list link;
    struct connections *all;
    int fd;
    uint64_t deadline_ns; /* 0 while it is paused */
    bool dropped;
};

void connections_init(struct connections *connections, const struct settings *settings)
{
    *connections = (struct connections){.settings = settings};
    list_init(&connections->open);
}

static void unlist(struct connection *connection)
{
    if (connection->dropped)
        return;
    connection->dropped = true;
    list_remove(&connection->link);
    connection->all->count--;
}

void connection_drop(struct connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
    unlist(connection);
}

void connection_remove(struct connection *connection)
{
    unlist(connection);
    free(connection);
}

void connections_drop_overdue(struct connections *connections, uint64_t now_ns)
{
    LIST_EACH (struct connection, connection, &connections->open)
        if (connection->deadline_ns && connection->deadline_ns < now_ns)
            connection_drop(connection);
}

static void drop_slowest(struct connections *connections)
{
    LIST_EACH (struct connection, connection, &connections->open) {
        if (connection->deadline_ns) {
            connection_drop(connection);
            return;
        }
    }
}

struct connection *connection_add(struct connections *connections, int fd)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    *connection = (struct connection){.all = connections, .fd = fd};
    list_init(&connection->link);
    connection_restart_deadline(connection);
    if (++connections->count > connections->settings->max_connections)
        drop_slowest(connections);
    return connection;
}

static void set_deadline(struct connection *connection, uint64_t deadline_ns)
{
    connection->deadline_ns =
        min_u64(deadline_ns, monotonic_ns() + connection->all->settings->request_timeout_ns);
    if (!connection->dropped) {
        list_remove(&connection->link);
        list_append(&connection->all->open, &connection->link);
    }
}

void connection_restart_deadline(struct connection *connection)
{
    set_deadline(connection, UINT64_MAX);
}

void connection_extend_deadline(struct connection *connection, uint64_t ns)
{
    set_deadline(connection, connection->deadline_ns + ns);
}

void connection_pause_deadline(struct connection *connection)
{
    connection->deadline_ns = 0;
}
