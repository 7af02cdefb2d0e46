#include "cli/launch/daemon_supervisor.h"

#include <poll.h>

#include "cli/base/cli.h"
#include "cli/launch/stack_reader.h"
#include "cli/query/rpc.h"
#include "common/base/message.h"
#include "common/base/socket.h"

#define TICK_MS 5
#define ADDRESS_WAIT_MS 200
#define MAX_ANSWER_BYTES (64 * KIB)

/* A new daemon waits 1 s for the state directory, and an exiting one holds it for up to 2 s. */
#define MAX_STARTS 3

/* Bounds the cost of a daemon that keeps crashing, or keeps refusing us. */
#define RETRY_PERIOD_NS (250 * NS_PER_MS)

/* A daemon that no launcher started may be restarting, and would find its address taken. */
#define RESTART_GRACE_NS (500 * NS_PER_MS)

#define ANSWER_TIMEOUT_MS 4000
#define EXIT_TIMEOUT_NS (3 * NS_PER_S)

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Close the listeners first: once the daemon exits, nobody would accept what queued there. */
static void close_sockets(struct daemon_supervisor *supervisor)
{
    while (supervisor->listeners.count)
        close(supervisor->listeners.fds[--supervisor->listeners.count]);
    close_fd(&supervisor->connection);
    close_fd(&supervisor->stack_reader);
}

static void give_up(struct daemon_supervisor *supervisor)
{
    supervisor->gave_up = true;
    close_sockets(supervisor);
}

/* The path in that member of the last daemon's answer, if that daemon was this user's. */
static const char *inherited_path(const struct daemon_supervisor *supervisor, const char *member,
                                  const char *otherwise)
{
    const char *path = json_get_text(supervisor->last_answer, member, "");
    bool usable = !json_get_bool(supervisor->last_answer, "system") && *path == '/' &&
                  access(path, R_OK) == 0;
    return usable ? path : otherwise;
}

/* The last daemon's store holds the running sessions, and its config says where they are sent. */
static void start_daemon(struct daemon_supervisor *supervisor)
{
    const struct daemon_location *location = supervisor->location;
    struct daemon_arguments arguments = {
        .launch_id = supervisor->launch_id,
        .config_path = inherited_path(supervisor, "config", location->config_path),
        .state_dir = inherited_path(supervisor, "state_dir", location->state_dir),
        .listeners = &supervisor->listeners,
    };
    supervisor->starts++;
    supervisor->started_ns = monotonic_ns();
    int error = daemon_process_start(&supervisor->daemon, &arguments);
    if (error) {
        cli_note("cannot start the daemon: %s", strerror(-error));
        give_up(supervisor);
    } else if (supervisor->starts == 1 && arguments.config_path == location->config_path) {
        daemon_location_record(location);
    }
}

static void announce_launch(struct daemon_supervisor *supervisor)
{
    cJSON *request = rpc_request("launch");
    json_add_text(request, "launch_id", supervisor->launch_id);
    json_add_bool(request, "playing", supervisor->playing);
    char *text = json_print(request);
    proto_send(supervisor->connection, PROTO_REQUEST, 0, text, -1);
    supervisor->answered = false;
    free(text);
    cJSON_Delete(request);
}

static int connect_now(struct daemon_supervisor *supervisor)
{
    supervisor->address = supervisor->location->address;
    int fd = supervisor->location->private ? proto_connect(&supervisor->address)
                                           : rpc_connect(&supervisor->address);
    if (fd < 0)
        return fd;
    supervisor->connection = fd;
    announce_launch(supervisor);
    return 0;
}

/* Returns 0 or -errno: -EADDRINUSE if the address is bound but nobody listens yet. */
static int try_to_connect_or_listen(struct daemon_supervisor *supervisor)
{
    const struct proto_address *address = &supervisor->location->address;
    if (connect_now(supervisor) == 0)
        return 0;
    int fd = *address->name ? socket_listen(address, 0600) : -ENAMETOOLONG;
    if (fd < 0)
        return fd;
    supervisor->listeners = (struct daemon_listeners){.fds = {fd}, .count = 1};
    return 0;
}

static void connect_or_listen(struct daemon_supervisor *supervisor)
{
    int error = try_to_connect_or_listen(supervisor);
    /* Another launch may be starting a daemon at the same address. */
    for (int i = 0; i < ADDRESS_WAIT_MS / TICK_MS && error == -EADDRINUSE; i++) {
        poll(NULL, 0, TICK_MS);
        error = try_to_connect_or_listen(supervisor);
    }
    if (!error)
        return;
    const char *name = supervisor->location->address.name;
    cli_note("cannot start a daemon at %s: %s", *name ? name : "$HICCUP_SOCKET", strerror(-error));
    give_up(supervisor);
    /* The socket may be another user's, and the game trusts whatever $HICCUP_SOCKET names. */
    if (supervisor->location->private)
        setenv("HICCUP_SOCKET", "/dev/null", 1);
}

static void find_or_start(struct daemon_supervisor *supervisor)
{
    if (supervisor->connection < 0 && !supervisor->listeners.count)
        connect_or_listen(supervisor);
    if (!supervisor->listeners.count)
        return;
    /* Connect first, so that the new daemon never sees its launch as over. */
    if (supervisor->connection < 0)
        connect_now(supervisor);
    if (!supervisor->daemon.pid)
        start_daemon(supervisor);
}

static void daemon_ended(struct daemon_supervisor *supervisor)
{
    if (!supervisor->starts) {
        supervisor->wait_until_ns = supervisor->started_ns + RETRY_PERIOD_NS;
    } else if (supervisor->starts >= MAX_STARTS) {
        cli_note("the daemon cannot run, so nothing is measured:");
        daemon_process_print_log(&supervisor->daemon);
        give_up(supervisor);
    }
}

static void take_message(struct daemon_supervisor *supervisor, struct message *message)
{
    struct daemon_listeners *listeners = &supervisor->listeners;
    if (message->header.type == PROTO_LISTENER && listeners->count < COUNT_OF(listeners->fds)) {
        listeners->fds[listeners->count++] = message->fd;
        supervisor->taking_over = true;
        supervisor->answered = false;
        return;
    }
    /* A 0.1.0 daemon answers with an error, which is not JSON. It has still answered. */
    struct buffer text = {0};
    buffer_read(&text, message->fd, MAX_ANSWER_BYTES);
    cJSON_Delete(supervisor->last_answer);
    supervisor->last_answer = json_parse(buffer_text(&text), text.size);
    supervisor->answered = !supervisor->taking_over;
    supervisor->starts = supervisor->unanswered = 0;
    buffer_free(&text);
    close_fd(&message->fd);
    if (supervisor->playing) {
        close_fd(&supervisor->stack_reader);
        supervisor->stack_reader =
            stack_reader_offer(supervisor->connection, supervisor->last_answer);
    }
}

static void connection_ended(struct daemon_supervisor *supervisor)
{
    bool may_be_restarting = supervisor->answered && supervisor->playing &&
                             !json_get_bool(supervisor->last_answer, "launched");
    if (may_be_restarting)
        supervisor->wait_until_ns = monotonic_ns() + RESTART_GRACE_NS;
    else if (!supervisor->answered && ++supervisor->unanswered > MAX_STARTS)
        supervisor->wait_until_ns = monotonic_ns() + RETRY_PERIOD_NS;
    close_fd(&supervisor->connection);
    supervisor->answered = supervisor->taking_over = false;
}

static void read_connection(struct daemon_supervisor *supervisor)
{
    /* If the daemon left our request unread, an error comes ahead of the messages that it sent. */
    for (int errors = 0; supervisor->connection >= 0;) {
        struct message message;
        int error = message_receive(supervisor->connection, &message);
        if (error == -EAGAIN)
            return;
        if (!error)
            take_message(supervisor, &message);
        else if (++errors == 2)
            connection_ended(supervisor);
    }
}

int daemon_supervisor_poll(struct daemon_supervisor *supervisor)
{
    bool ended = daemon_process_just_ended(&supervisor->daemon);
    read_connection(supervisor);
    stack_reader_serve(&supervisor->stack_reader);
    if (ended)
        daemon_ended(supervisor);
    if (supervisor->gave_up || supervisor->taking_over)
        return -1;
    if (monotonic_ns() >= supervisor->wait_until_ns)
        find_or_start(supervisor);
    uint64_t now_ns = monotonic_ns(), until_ns = supervisor->wait_until_ns;
    bool served =
        supervisor->connection >= 0 && (supervisor->daemon.pid || !supervisor->listeners.count);
    if (served || supervisor->gave_up)
        return -1;
    return (int)((until_ns > now_ns ? until_ns - now_ns : RETRY_PERIOD_NS) / NS_PER_MS) + 1;
}

/* Unless `even_if_listening` is set, the wait also ends once we hold the listener ourselves. */
static void await_answer(struct daemon_supervisor *supervisor, unsigned timeout_ms,
                         bool even_if_listening)
{
    uint64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
    bool late = false;
    while (supervisor->connection >= 0 && !supervisor->answered &&
           (even_if_listening || !supervisor->daemon.pid) && !late) {
        poll(&(struct pollfd){.fd = supervisor->connection, .events = POLLIN}, 1, TICK_MS);
        late = monotonic_ns() >= deadline_ns;
        daemon_supervisor_poll(supervisor);
    }
}

void daemon_supervisor_start(struct daemon_supervisor *supervisor,
                             const struct daemon_location *location, const char *launch_id)
{
    *supervisor = (struct daemon_supervisor){
        .location = location,
        .launch_id = launch_id,
        .playing = true,
        .connection = -1,
        .stack_reader = -1,
        .daemon = {.log = -1},
    };
    find_or_start(supervisor);
    /*
     * An exiting daemon drops the connections queued at its socket, and a short game would not
     * reconnect. So wait until the daemon has answered, or until the listener is our own.
     */
    await_answer(supervisor, RPC_GREETING_MS, false);
    if (!supervisor->daemon.pid && location->config_path && !location->private &&
        supervisor->connection >= 0)
        cli_note("--config has no effect on the daemon that is running; --private starts another");
}

/* Once the daemon has answered that our game is over, it neither exits nor hands over. */
static void announce_end(struct daemon_supervisor *supervisor)
{
    supervisor->playing = false;
    daemon_supervisor_poll(supervisor);
    supervisor->wait_until_ns = 0;
    daemon_supervisor_poll(supervisor);
    if (supervisor->connection < 0)
        connect_now(supervisor);
    /* After a short game, the daemon may have yet to start. */
    await_answer(supervisor, ANSWER_TIMEOUT_MS, true);
    if (!supervisor->answered)
        return;
    announce_launch(supervisor);
    await_answer(supervisor, ANSWER_TIMEOUT_MS, true);
}

cJSON *daemon_supervisor_sync(struct daemon_supervisor *supervisor)
{
    announce_end(supervisor);
    int fd = supervisor->connection;
    if (fd < 0)
        return NULL;
    struct buffer why = {0};
    cJSON *synced = NULL, *status = NULL;
    if (supervisor->answered)
        synced = rpc_ask_json(fd, rpc_request("sync"), ANSWER_TIMEOUT_MS, &why);
    if (synced)
        status = rpc_ask_json(fd, rpc_request("status"), ANSWER_TIMEOUT_MS, &why);
    if (!status)
        cli_note("%s", supervisor->answered ? buffer_text(&why) : "the daemon does not answer");
    cJSON_Delete(synced);
    buffer_free(&why);
    return status;
}

/* False for a daemon that has stopped listening because it is idle, and for one that is stuck. */
static bool daemon_answers(const struct daemon_location *location)
{
    int fd = proto_connect(&location->address);
    bool answered = fd >= 0 && rpc_greet(fd) == 0;
    close_fd(&fd);
    return answered;
}

void daemon_supervisor_stop(struct daemon_supervisor *supervisor, const cJSON *status)
{
    close_sockets(supervisor);
    daemon_process_close(&supervisor->daemon);
    cJSON_Delete(supervisor->last_answer);
    bool in_use =
        cJSON_GetArraySize(json_get(status, "games")) || json_get_count(status, "tools") > 1;
    if (!supervisor->daemon.pid || in_use)
        return;
    uint64_t deadline_ns = monotonic_ns() + (status ? EXIT_TIMEOUT_NS : 0);
    for (; monotonic_ns() < deadline_ns; poll(NULL, 0, TICK_MS))
        if (daemon_process_just_ended(&supervisor->daemon))
            return;
    /*
     * Steam shows a game as running while any process of its launch lives, so kill the daemon: the
     * store survives that. Spare it if another launch has joined since `status`.
     */
    if (supervisor->location->private && !(status && daemon_answers(supervisor->location)))
        daemon_process_kill(&supervisor->daemon);
}
