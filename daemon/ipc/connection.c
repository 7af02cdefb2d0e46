#include "daemon/ipc/connection.h"

#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/base/files.h"
#include "common/base/message.h"
#include "daemon/ipc/launch.h"
#include "daemon/ipc/safe_close.h"
#include "daemon/log/log.h"
#include "daemon/probes/stacks/unwinder.h"

#define MAX_CONNECTIONS 1024U
/* The socket, the process, its frame thread, and a helper that presents for that thread. */
#define DESCRIPTORS_PER_CONNECTION 4U
#define OTHER_DESCRIPTORS 128U
#define MAX_CONNECTIONS_PER_SYSTEM_USER 128U
#define FIRST_MESSAGE_NS (5 * NS_PER_S)

/* 5,000 messages a second. Past that, the socket is left alone for the rest of the slice. */
#define SLICE_NS (50 * NS_PER_MS)
#define SLICE_MESSAGES 250U

static void serve(struct connection *connection);

size_t connections_that_fit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = min_u64(limit.rlim_max, 8 * MAX_CONNECTIONS);
    setrlimit(RLIMIT_NOFILE, &limit);
    uint64_t spare = limit.rlim_cur - min_u64(OTHER_DESCRIPTORS, limit.rlim_cur / 2);
    return (size_t)min_u64(spare / DESCRIPTORS_PER_CONNECTION, MAX_CONNECTIONS);
}

static void release(struct connection *connection)
{
    if (--connection->references == 0)
        free(connection);
}

static void on_handle_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    serve(poll->data);
}

static void on_timer(uv_timer_t *timer);

static void start_timer(struct connection *connection, uint64_t delay_ns)
{
    uv_timer_start(&connection->timer, on_timer, delay_ns / NS_PER_MS + 1, 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    uint64_t again_in_ns;
    if (connection->session && !connection->throttled &&
        session_put_off_read(connection->session, &again_in_ns))
        start_timer(connection, again_in_ns);
    else
        serve(connection);
}

static void on_game_died(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct connection *connection = poll->data;
    connection->game_died = true;
    serve(connection);
}

static void watch(struct connection *connection, uv_poll_t *poll, int fd, uv_poll_cb callback)
{
    uv_poll_init(connection->connections->loop, poll, fd);
    poll->data = connection;
    connection->references++;
    uv_poll_start(poll, UV_READABLE, callback);
}

static void close_connection(struct connection *connection)
{
    struct connections *connections = connection->connections;
    if (connection->session)
        session_end(connection->session);
    if (connection->is_tool)
        LIST_EACH (struct session, session, &connections->sessions->running)
            PROBES_CALL(&session->probes, tool_left, connection);

    if (connection->pid_fd >= 0) {
        uv_close((uv_handle_t *)&connection->pid_poll, on_handle_closed);
        close(connection->pid_fd);
    }
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
    uv_close((uv_handle_t *)&connection->poll, on_handle_closed);
    safe_close_socket(connection->fd);
    connection->fd = -1;
    list_remove(&connection->link);
    if (list_empty(&connections->open))
        connections->activity_changed(connections->activity_context, false);
}

static const char *open_session(struct connection *connection, int memory_fd)
{
    const char *refusal = session_open(&connection->session, connection->connections->sessions,
                                       &connection->peer, memory_fd);
    if (refusal || !connection->peer.pid)
        return refusal;
    launches_claim_session(connection);
    /* The socket alone would stay open for as long as a forked child of the game lives. */
    connection->pid_fd = process_watch(connection->peer.pid);
    if (connection->pid_fd >= 0)
        watch(connection, &connection->pid_poll, connection->pid_fd, on_game_died);
    else
        connection->game_died = connection->pid_fd == -ESRCH;
    return NULL;
}

static const char *take_request(struct connection *connection, const struct message *message)
{
    /* A reply that the tool has not read keeps its memfd, and so memory, alive. */
    int unread_bytes = 0;
    ioctl(connection->fd, SIOCOUTQ, &unread_bytes);
    if (connection->awaits_reply || unread_bytes > 1)
        return "sent a request before it had read the last reply";
    connection->is_tool = connection->awaits_reply = true;
    connection->references++;
    connection->connections->answer(connection->connections->answer_context, connection,
                                    message->text, message->text_size);
    return NULL;
}

/* Returns NULL, or the violation. */
static const char *take_message(struct connection *connection, const struct message *message)
{
    struct session *session = connection->session;
    uint16_t type = message->header.type;
    if (type == PROTO_HELLO && !session && !connection->is_tool)
        return open_session(connection, message->fd);
    if (type == PROTO_ATTACH && session)
        return probes_attach(&session->probes, &session->host, message->header.argument,
                             message->fd);
    if (type == PROTO_WAKE && session)
        return NULL;
    if (type == PROTO_REQUEST && !session)
        return take_request(connection, message);
    if (type == PROTO_READER && connection->is_tool) {
        unwinder_add_reader(connection->connections->sessions->unwinder, connection->peer.pid,
                            connection->peer.uid, message->fd);
        return NULL;
    }
    return "sent a message out of turn";
}

/* message_read() for a peer that may be another user, whose descriptors can block: safe_close.h. */
static int read_message(const struct connection *connection, struct message *message)
{
    if (!connection->connections->system)
        return message_read(connection->fd, message);
    struct msghdr next = {0};
    message->fd = -1;
    if (recvmsg(connection->fd, &next, MSG_PEEK | MSG_DONTWAIT) < 0)
        return errno == EAGAIN || errno == EINTR ? -EAGAIN : -EPIPE;
    if (!(next.msg_flags & MSG_CTRUNC))
        return message_read(connection->fd, message);
    if (safe_close_is_backed_up(connection->peer.uid)) {
        message->violation = "sent a descriptor while earlier ones of its user do not close";
        return -EPROTO;
    }
    safe_close_begin();
    int error = message_read(connection->fd, message);
    safe_close_end();
    return error;
}

/* Returns -EAGAIN while the connection goes on. */
static int take_messages(struct connection *connection, const char **violation)
{
    while (connection->slice_messages < SLICE_MESSAGES) {
        struct message message;
        int error = read_message(connection, &message);
        *violation = error == -EPROTO ? message.violation : NULL;
        if (!error) {
            connection->slice_messages++;
            *violation = take_message(connection, &message);
        }
        if (message.fd >= 0)
            safe_close_received(connection->peer.uid, message.fd);
        if (error)
            return error;
        if (*violation)
            return -EPROTO;
    }
    return -EAGAIN;
}

static void set_throttled(struct connection *connection, bool throttled)
{
    connection->throttled = throttled;
    if (!throttled) {
        uv_poll_start(&connection->poll, UV_READABLE, on_readable);
        return;
    }
    uv_poll_stop(&connection->poll);
    if (!connection->ever_throttled)
        log_info("slowing down pid %d: it sends more than %u messages a second",
                 connection->peer.pid, SLICE_MESSAGES * (unsigned)(NS_PER_S / SLICE_NS));
    connection->ever_throttled = true;
}

/* Reads a game's ring, or times out a silent peer. Returns NULL, or the violation. */
static const char *poll_peer(struct connection *connection, uint64_t now_ns, uint64_t *again_in_ns)
{
    if (connection->session)
        return session_read(connection->session, again_in_ns);
    if (connection->is_tool)
        return NULL;
    if (now_ns - connection->opened_ns >= FIRST_MESSAGE_NS)
        return "said nothing for 5 s";
    *again_in_ns = connection->opened_ns + FIRST_MESSAGE_NS - now_ns;
    return NULL;
}

static void serve(struct connection *connection)
{
    uint64_t now_ns = monotonic_ns(), again_in_ns = UINT64_MAX;
    if (now_ns >= connection->slice_end_ns) {
        connection->slice_end_ns = now_ns + SLICE_NS;
        connection->slice_messages = 0;
    }
    /* Also at a timer: an add-on that is waiting in the socket must start before its frames. */
    const char *violation = NULL;
    bool over = take_messages(connection, &violation) != -EAGAIN || connection->game_died ||
                (connection->session && session_is_over(connection->session));
    if (!over)
        violation = poll_peer(connection, now_ns, &again_in_ns);
    if (violation)
        log_warning("dropped pid %d of user %u: it %s", connection->peer.pid, connection->peer.uid,
                    violation);
    if (over || violation) {
        close_connection(connection);
        return;
    }

    bool throttled = connection->slice_messages >= SLICE_MESSAGES;
    if (throttled != connection->throttled)
        set_throttled(connection, throttled);
    if (throttled)
        again_in_ns = min_u64(again_in_ns, connection->slice_end_ns - now_ns);
    if (again_in_ns == UINT64_MAX)
        uv_timer_stop(&connection->timer);
    else
        start_timer(connection, again_in_ns);
}

static const char *refusal_of(struct connections *connections, uid_t uid)
{
    if (!connections->system && uid != geteuid() && uid != 0)
        return "this daemon serves only its own user";
    size_t all = 0, theirs = 0;
    LIST_EACH (struct connection, connection, &connections->open) {
        all++;
        theirs += connection->peer.uid == uid;
    }
    if (all >= connections->max_count)
        return "the daemon has its limit of connections";
    if (connections->system &&
        theirs >= min_u64(MAX_CONNECTIONS_PER_SYSTEM_USER, connections->max_count / 2))
        return "that user has their limit of connections";
    return NULL;
}

void connection_open(struct connections *connections, int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    const char *refusal = refusal_of(connections, peer.uid);
    if (refusal) {
        log_warning("refused pid %d of user %u: %s", peer.pid, peer.uid, refusal);
        safe_close_socket(fd);
        return;
    }

    struct connection *connection = xcalloc(1, sizeof *connection);
    *connection = (struct connection){
        .connections = connections,
        .peer = peer,
        .fd = fd,
        .pid_fd = -1,
        .opened_ns = monotonic_ns(),
        .references = 1,
    };
    uv_timer_init(connections->loop, &connection->timer);
    connection->timer.data = connection;
    start_timer(connection, FIRST_MESSAGE_NS);
    watch(connection, &connection->poll, fd, on_readable);
    bool first = list_empty(&connections->open);
    list_append(&connections->open, &connection->link);
    if (first)
        connections->activity_changed(connections->activity_context, true);
}

static int send_reply(int socket_fd, int error, const char *text, size_t size)
{
    int fd = memfd_create("hiccup-reply", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = file_write(fd, text, size);
    if (!result && lseek(fd, 0, SEEK_SET) != 0)
        result = -errno;
    if (!result)
        result = proto_send(socket_fd, PROTO_REPLY, (uint32_t)-error, NULL, fd);
    close(fd);
    return result;
}

void connection_reply(struct connection *connection, int error, const char *text, size_t size)
{
    connection->awaits_reply = false;
    /* The loop then sees the socket's end, and closes it where that is safe. */
    if (connection->fd >= 0 && send_reply(connection->fd, error, text, size) != 0)
        shutdown(connection->fd, SHUT_RDWR);
    release(connection);
}

/* Tools are left to the loop: answering one could close connections while we iterate over them. */
static bool is_game(const struct connection *connection)
{
    struct proto_message first = {0};
    if (!connection->session && !connection->is_tool)
        recv(connection->fd, &first, sizeof first, MSG_PEEK | MSG_DONTWAIT);
    return connection->session || first.type == PROTO_HELLO;
}

void connections_serve_games(struct connections *connections)
{
    LIST_EACH (struct connection, connection, &connections->open) {
        if (!is_game(connection))
            continue;
        struct pollfd death = {.fd = connection->pid_fd, .events = POLLIN};
        connection->game_died |= poll(&death, 1, 0) > 0;
        serve(connection);
    }
}

void connections_close(struct connections *connections)
{
    LIST_EACH (struct connection, connection, &connections->open) {
        /* Hang up first. A game that ends then has either said so already, or reconnects. */
        shutdown(connection->fd, SHUT_RDWR);
        const char *violation;
        if (is_game(connection))
            take_messages(connection, &violation);
        if (connection->session && !session_is_over(connection->session)) {
            session_suspend(connection->session);
            connection->session = NULL;
        }
        close_connection(connection);
    }
}
