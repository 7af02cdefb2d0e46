#include "daemon/ipc/listener.h"

#include "common/base/socket.h"
#include "daemon/ipc/connection.h"
#include "daemon/log/log.h"
#include "proto/address.h"

/* So that a storm of connections leaves the loop time for the rings. */
#define ACCEPTS_PER_TURN 128

struct listener {
    struct list link;
    struct ingest *ingest;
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
        connection_open(listener->ingest, fd);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    accept_waiting(CONTAINER_OF(poll, struct listener, poll));
}

static void add(struct ingest *ingest, int fd, const struct proto_address *address, bool owns_file)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    *listener =
        (struct listener){.ingest = ingest, .fd = fd, .address = *address, .owns_file = owns_file};
    list_append(&ingest->listeners, &listener->link);
    uv_poll_init(ingest->loop, &listener->poll, fd);
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    log_info("listening on %s", address->name);
}

static int option_of(int fd, int option)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

int listener_adopt(struct ingest *ingest, int fd)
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
    add(ingest, fd, &address, false);
    return 0;
}

int listener_bind(struct ingest *ingest, const char *name)
{
    struct proto_address address;
    if (!proto_address_set(&address, name, "")) {
        log_error("cannot listen on %s: a socket's name has at most %zu bytes", name,
                  sizeof address.name - 1);
        return -ENAMETOOLONG;
    }
    int fd = socket_listen(&address, ingest->system ? 0666 : 0600);
    if (fd < 0) {
        log_error("cannot listen on %s: %s", name,
                  fd == -EADDRINUSE ? "another daemon or file is there" : strerror(-fd));
        return fd;
    }
    add(ingest, fd, &address, name[0] != '@');
    return 0;
}

static bool is_served(struct ingest *ingest, const char *name)
{
    LIST_EACH (struct listener, listener, &ingest->listeners)
        if (!strcmp(listener->address.name, name))
            return true;
    return false;
}

int listeners_bind_for_user(struct ingest *ingest)
{
    struct proto_address addresses[2];
    size_t count = proto_user_addresses(addresses);
    /* One that was handed some other socket is private to whoever did that. */
    if (!list_empty(&ingest->listeners) && !is_served(ingest, addresses[0].name) &&
        !is_served(ingest, addresses[count - 1].name))
        return 0;

    int error = 0;
    for (size_t i = 0; i < count; i++) {
        error = is_served(ingest, addresses[i].name) ? 0 : listener_bind(ingest, addresses[i].name);
        /* Games would go to the daemon that has the first address, and never reach this one. */
        if (error == -EADDRINUSE && list_empty(&ingest->listeners))
            break;
    }
    return list_empty(&ingest->listeners) ? error : 0;
}

void listeners_accept(struct ingest *ingest)
{
    LIST_EACH (struct listener, listener, &ingest->listeners)
        accept_waiting(listener);
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct listener, poll));
}

void listeners_close(struct ingest *ingest)
{
    LIST_EACH (struct listener, listener, &ingest->listeners) {
        list_remove(&listener->link);
        uv_close((uv_handle_t *)&listener->poll, on_closed);
        if (listener->owns_file)
            unlink(listener->address.name);
        close(listener->fd);
    }
}
