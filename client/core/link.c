/*
 * The socket to the daemon, which may come and go. Any number of threads send wake-ups at once.
 * Only one at a time connects, and the others go on without it.
 */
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

static struct descriptor current_socket(const struct link *link)
{
    return (struct descriptor){link->fd, (dev_t)link->device, (ino_t)link->inode};
}

static bool is_connected(const struct link *link)
{
    return link->connections != link->lost_connections;
}

/* The daemon never writes to a game, so any event on the socket means a hang-up. */
static bool hung_up(const struct link *link)
{
    struct descriptor socket = current_socket(link);
    struct pollfd state = {.fd = socket.fd};
    return !descriptor_valid(&socket) || poll(&state, 1, 0) > 0;
}

static int send_memory(const struct descriptor *socket, enum proto_message_type type,
                       uint32_t argument, const struct descriptor *file)
{
    if (!descriptor_valid(socket) || !descriptor_valid(file))
        return -EBADF;
    return proto_send(socket->fd, type, argument, NULL, file->fd);
}

/* Makes `socket` the current one, under the old one's number unless the game has closed that. */
static int replace_socket(struct link *link, const struct descriptor *socket)
{
    struct descriptor old = current_socket(link);
    if (old.fd != socket->fd && descriptor_valid(&old)) {
        if (dup3(socket->fd, old.fd, O_CLOEXEC) < 0)
            return -errno;
        close(socket->fd);
    } else {
        link->fd = socket->fd;
    }
    link->device = socket->device;
    link->inode = socket->inode;
    return 0;
}

static int connect_to(struct session *session, const struct proto_address *address)
{
    struct descriptor socket = {0};
    int fd = proto_connect(address);
    int error = fd < 0 ? fd : descriptor_adopt(&socket, fd);
    if (!error)
        error = send_memory(&socket, PROTO_HELLO, 0, &session->shm_file);
    if (!error)
        error = replace_socket(&session->link, &socket);
    if (error)
        descriptor_close(&socket);
    return error;
}

static void connect_to_any(struct session *session)
{
    struct link *link = &session->link;
    if (!link->address_count && supervisor_address(&link->supervisor, link->addresses) == 0)
        link->address_count = 1;
    if (!link->address_count)
        return;
    bool failure_logged = link->failure_logged;
    link->failure_logged = true;
    for (size_t i = 0; i < link->address_count; i++) {
        int error = connect_to(session, &link->addresses[i]);
        if (link->debug && (!error || !failure_logged))
            log_to_stderr(link->addresses[i].name, connect_error_text(error));
        if (!error) {
            /* Keep to this daemon: only its store knows which frames have been reported. */
            link->addresses[0] = link->addresses[i];
            link->address_count = 1;
            link->failure_logged = false;
            link->attached = 0;
            link->connections++;
            /* A wake-up asked for since the daemon read the HELLO found no connection. */
            proto_send(link->fd, PROTO_WAKE, 0, NULL, -1);
            return;
        }
    }
}

/* A bit for each add-on whose memory the daemon does not have yet. */
static uint32_t unattached(const struct link *link)
{
    uint32_t addons = 0;
    for (uint32_t addon = 0; addon < PROTO_ADDONS; addon++)
        if (client_get()->addons[addon])
            addons |= 1U << addon;
    return addons & ~link->attached;
}

/* If the socket is full, a later link_probe() sends the add-on again. */
static void attach_addons(struct link *link)
{
    struct descriptor socket = current_socket(link);
    for (uint32_t addon = 0; addon < PROTO_ADDONS; addon++) {
        if (!(unattached(link) & 1U << addon))
            continue;
        const struct segment *segment = client_get()->addons[addon];
        if (send_memory(&socket, PROTO_ATTACH, addon, &segment->file) == 0)
            link->attached |= 1U << addon;
    }
}

/* The caller has set `connecting`. */
__attribute__((cold)) static void repair(struct session *session)
{
    struct link *link = &session->link;
    if (is_connected(link) && hung_up(link)) {
        link->lost_connections++;
        if (link->debug)
            log_to_stderr(link->addresses[0].name,
                          "the daemon stopped or refused the game; its log says which");
    }
    if (!is_connected(link) && !proto_observe(&session->shm->feedback.dismissed))
        connect_to_any(session);
    if (is_connected(link))
        attach_addons(link);
}

bool link_probe(struct session *session)
{
    struct link *link = &session->link;
    struct caller caller = caller_save();
    bool healthy = is_connected(link) && !hung_up(link) && !unattached(link);
    if (!healthy && !atomic_exchange(&link->connecting, true)) {
        repair(session);
        link->connecting = false;
    }
    caller_restore(caller);
    return is_connected(link);
}

/* True once a second, for one of the threads that ask. */
static bool is_due(proto_u64 *next_ns, uint64_t now_ns)
{
    uint64_t due_ns = *next_ns;
    return now_ns >= due_ns && atomic_compare_exchange_strong(next_ns, &due_ns, now_ns + NS_PER_S);
}

bool link_check(struct session *session, uint64_t now_ns)
{
    struct link *link = &session->link;
    return is_due(&link->next_probe_ns, now_ns) ? link_probe(session) : is_connected(link);
}

void link_wake(struct session *session)
{
    struct link *link = &session->link;
    if (!is_connected(link))
        return;
    struct caller caller = caller_save();
    struct descriptor socket = current_socket(link);
    int error = descriptor_valid(&socket) ? proto_send(socket.fd, PROTO_WAKE, 0, NULL, -1) : -EBADF;
    /* EAGAIN means that wake-ups are queued. After other errors, a new daemon may be up. */
    if (error && error != -EAGAIN && is_due(&link->next_retry_ns, clock_ns(CLOCK_MONOTONIC)))
        link_probe(session);
    caller_restore(caller);
}

void link_start(struct session *session, bool debug)
{
    struct link *link = &session->link;
    link->debug = debug;
    link->supervisor = supervisor_socket();
    if (!link->supervisor.fd) {
        link->address_count = proto_addresses(link->addresses);
        if (!link->address_count && debug)
            log_to_stderr("HICCUP_SOCKET", "longer than 107 bytes");
    }
    link_check(session, clock_ns(CLOCK_MONOTONIC));
}

void link_close(struct session *session)
{
    struct descriptor socket = current_socket(&session->link);
    descriptor_close(&socket);
}
