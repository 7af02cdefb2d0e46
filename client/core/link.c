/* The socket to the daemon, which may come and go. */
#include "client/core/client.h"

static const char *connect_error_text(int error)
{
    switch (-error) {
    case 0:
        return "connected";
    case ENOENT:
    case ECONNREFUSED:
        return "no daemon listens there";
    case EACCES:
        return "no permission to connect";
    case EPERM:
        return "the socket belongs to another user";
    case EAGAIN:
        return "the daemon is not accepting connections";
    case EMFILE:
    case ENFILE:
        return "the game has no free descriptor";
    case EBADF:
        return "the game closed hiccup's descriptors";
    default:
        return "cannot connect";
    }
}

static void disconnect(struct client *client)
{
    if (client->link.debug)
        log_to_stderr(client->link.addresses[0].name,
                      "the daemon stopped or refused the game; its log says which");
    descriptor_close(&client->link.socket);
}

static int send_memory(struct client *client, enum proto_message_type type, uint32_t argument,
                       const struct descriptor *file)
{
    if (!descriptor_valid(&client->link.socket) || !descriptor_valid(file))
        return -EBADF;
    return proto_send(client->link.socket.fd, type, argument, NULL, file->fd);
}

/* If the socket is full, a later link_probe() sends the add-on again. */
void link_attach(struct client *client)
{
    struct link *link = &client->link;
    for (uint32_t addon = 0; addon < PROTO_ADDONS; addon++) {
        const struct segment *segment = &client->addons[addon];
        if (segment->memory && !link->attached[addon])
            link->attached[addon] = send_memory(client, PROTO_ATTACH, addon, &segment->file) == 0;
    }
}

static int connect_to(struct client *client, const struct proto_address *address)
{
    int fd = proto_connect(address);
    int error = fd < 0 ? fd : descriptor_adopt(&client->link.socket, fd);
    if (!error)
        error = send_memory(client, PROTO_HELLO, 0, &client->shm_file);
    if (error)
        descriptor_close(&client->link.socket);
    return error;
}

static void connect_to_any(struct client *client)
{
    struct link *link = &client->link;
    bool failure_logged = link->failure_logged;
    link->failure_logged = true;
    for (size_t i = 0; i < link->address_count; i++) {
        int error = connect_to(client, &link->addresses[i]);
        if (link->debug && (!error || !failure_logged))
            log_to_stderr(link->addresses[i].name, connect_error_text(error));
        if (!error) {
            /* Keep to this daemon: only its store knows which frames have been reported. */
            link->addresses[0] = link->addresses[i];
            link->address_count = 1;
            link->failure_logged = false;
            link->connections++;
            memset(link->attached, 0, sizeof link->attached);
            return;
        }
    }
}

/* The daemon never writes to a game, so any event on the socket means a hang-up. */
static bool hung_up(const struct descriptor *socket)
{
    struct pollfd state = {.fd = socket->fd};
    return !descriptor_valid(socket) || poll(&state, 1, 0) > 0;
}

bool link_probe(struct client *client)
{
    struct link *link = &client->link;
    struct caller caller = caller_save();
    if (link->socket.fd && hung_up(&link->socket))
        disconnect(client);
    if (!link->socket.fd && !proto_observe(&client->shm->feedback.dismissed))
        connect_to_any(client);
    link_attach(client);
    caller_restore(caller);
    return link->socket.fd != 0;
}

bool link_check(struct client *client, uint64_t now_ns)
{
    struct link *link = &client->link;
    if (now_ns < link->next_probe_ns)
        return link->socket.fd != 0;
    link->next_probe_ns = now_ns + NS_PER_S;
    return link_probe(client);
}

void link_wake(struct client *client)
{
    struct link *link = &client->link;
    if (!link->socket.fd)
        return;
    struct caller caller = caller_save();
    int error = descriptor_valid(&link->socket)
                    ? proto_send(link->socket.fd, PROTO_WAKE, 0, NULL, -1)
                    : -EBADF;
    /* EAGAIN means that wake-ups are queued. After other errors, a new daemon may be up. */
    uint64_t now_ns = error && error != -EAGAIN ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (now_ns && now_ns >= link->next_retry_ns) {
        link->next_retry_ns = now_ns + NS_PER_S;
        link_probe(client);
    } else if (now_ns) {
        disconnect(client);
    }
    caller_restore(caller);
}

void link_start(struct client *client)
{
    struct link *link = &client->link;
    link->address_count = proto_addresses(link->addresses);
    if (!link->address_count && link->debug)
        log_to_stderr("HICCUP_SOCKET", "longer than 107 bytes");
    link_check(client, clock_ns(CLOCK_MONOTONIC));
}

void link_stop(struct client *client)
{
    /* Try once more to connect. A queued HELLO keeps the memory alive after the game exits. */
    link_probe(client);
    /* The daemon would not see the close while a forked child holds a copy of the socket. */
    link_wake(client);
    descriptor_close(&client->link.socket);
}
