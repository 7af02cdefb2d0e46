#include "daemon/ipc/listener.h"

#include "common/base/socket.h"
#include "daemon/log/log.h"
#include "proto/address.h"

/* So that a storm of connections leaves the loop time for the rings. */
#define ACCEPTS_PER_TURN 128

struct listener {
    struct list link;
    struct connections *connections;
    uv_poll_t poll;
    int fd;
    struct proto_address address;
    bool owns_file;
};

static void accept_waiting(struct listener *listener)
{
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN && errno != EINTR)
                log_error("cannot accept on %s: %s", listener->address.name, strerror(errno));
            return;
        }
        connection_open(listener->connections, fd);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    accept_waiting(CONTAINER_OF(poll, struct listener, poll));
}

static void add(struct listeners *listeners, int fd, const struct proto_address *address,
                bool owns_file)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    *listener = (struct listener){.connections = listeners->connections,
                                  .fd = fd,
                                  .address = *address,
                                  .owns_file = owns_file};
    list_append(&listeners->open, &listener->link);
    uv_poll_init(listeners->connections->loop, &listener->poll, fd);
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    log_info("listening on %s", address->name);
}

static int option_of(int fd, int option)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

int listener_adopt(struct listeners *listeners, int fd)
{
    struct sockaddr_un bound = {0};
    if (option_of(fd, SO_DOMAIN) != AF_UNIX || option_of(fd, SO_TYPE) != SOCK_SEQPACKET ||
        option_of(fd, SO_ACCEPTCONN) != 1 ||
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0) {
        log_error("descriptor %d is not a listening Unix socket of type SOCK_SEQPACKET", fd);
        return -ENOTSOCK;
    }
    struct proto_address address = {0};
    memcpy(address.name, bound.sun_path, sizeof address.name - 1);
    if (!address.name[0])
        address.name[0] = '@';
    add(listeners, fd, &address, false);
    return 0;
}

int listener_bind(struct listeners *listeners, const char *name)
{
    struct proto_address address;
    if (!proto_address_set(&address, name, "")) {
        log_error("cannot listen on %s: a socket's name has at most %zu bytes", name,
                  sizeof address.name - 1);
        return -ENAMETOOLONG;
    }
    int fd = socket_listen(&address, listeners->connections->system ? 0666 : 0600);
    if (fd < 0) {
        log_error("cannot listen on %s: %s", name,
                  fd == -EADDRINUSE ? "another daemon or file is there" : strerror(-fd));
        return fd;
    }
    add(listeners, fd, &address, address.name[0] != '@');
    return 0;
}

static bool is_served(struct listeners *listeners, const char *name)
{
    LIST_EACH (struct listener, listener, &listeners->open)
        if (!strcmp(listener->address.name, name))
            return true;
    return false;
}

int listeners_bind_for_user(struct listeners *listeners)
{
    struct proto_address addresses[2];
    size_t count = proto_user_addresses(addresses);
    /* A daemon that was handed some other socket is private to the program that started it. */
    if (!list_empty(&listeners->open) && !is_served(listeners, addresses[0].name) &&
        !is_served(listeners, addresses[count - 1].name))
        return 0;

    int error = 0;
    for (size_t i = 0; i < count; i++) {
        error = is_served(listeners, addresses[i].name)
                    ? 0
                    : listener_bind(listeners, addresses[i].name);
        /* Games would go to the daemon that has the first address, and never reach this one. */
        if (error == -EADDRINUSE && list_empty(&listeners->open))
            break;
    }
    return list_empty(&listeners->open) ? error : 0;
}

void listeners_accept(struct listeners *listeners)
{
    LIST_EACH (struct listener, listener, &listeners->open)
        accept_waiting(listener);
}

void listeners_catch_up(struct listeners *listeners)
{
    listeners_accept(listeners);
    connections_serve_games(listeners->connections);
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct listener, poll));
}

void listeners_close(struct listeners *listeners)
{
    LIST_EACH (struct listener, listener, &listeners->open) {
        list_remove(&listener->link);
        uv_close((uv_handle_t *)&listener->poll, on_closed);
        if (listener->owns_file)
            unlink(listener->address.name);
        close(listener->fd);
    }
}

void listeners_hand_over(struct listeners *listeners, const struct connection *successor)
{
    LIST_EACH (struct listener, listener, &listeners->open)
        if (proto_send(successor->fd, PROTO_LISTENER, 0, NULL, listener->fd) == 0)
            listener->owns_file = false;
    listeners_close(listeners);
}
