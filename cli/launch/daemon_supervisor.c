#include "cli/launch/daemon_supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cli/base/cli.h"
#include "cli/query/rpc.h"
#include "common/base/files.h"
#include "common/base/message.h"
#include "common/base/socket.h"

#define LISTEN_FD 3
#define MAX_INHERITED_FDS 4096
#define MAX_LOG_BYTES (4 * KIB)
#define TICK_MS 5
#define ADDRESS_WAIT_MS 200

/* A new daemon waits 1 s for the state directory, and an exiting one holds it for up to 2 s. */
#define MAX_STARTS 3

#define ANSWER_TIMEOUT_MS 4000
#define EXIT_TIMEOUT_NS (3 * NS_PER_S)

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The daemon may outlive us, so it inherits none of our streams, descriptors or terminal. */
static _Noreturn void exec_daemon(const struct daemon_supervisor *supervisor, const char *program)
{
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(supervisor->log < 0 ? nothing : supervisor->log, STDERR_FILENO);
    dup2(supervisor->listener, LISTEN_FD);
    fcntl(LISTEN_FD, F_SETFD, 0);
    for (int fd = LISTEN_FD + 1; fd < MAX_INHERITED_FDS; fd++)
        close(fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* Steam's libraries and overlay, and systemd's notifications, are meant for the game. */
    static const char *const unwanted[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT",
                                           "NOTIFY_SOCKET", "WATCHDOG_USEC"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);

    const struct daemon_location *location = supervisor->location;
    const char *argv[9] = {program, "--listen-fd", "3", "--exit-when-idle"}, **more = &argv[4];
    if (location->config_path) {
        *more++ = "--config";
        *more++ = location->config_path;
    }
    if (location->state_dir) {
        *more++ = "--state-dir";
        *more++ = location->state_dir;
    }
    execv(program, (char **)argv);
    fprintf(stderr, "cannot run %s: %s\n", program, strerror(errno));
    _exit(127);
}

/* Close the listener first: once the daemon exits, nobody would accept what queued there. */
static void close_sockets(struct daemon_supervisor *supervisor)
{
    close_fd(&supervisor->listener);
    close_fd(&supervisor->connection);
}

static void start_daemon(struct daemon_supervisor *supervisor)
{
    char *prefix = program_prefix(), *program = xprintf("%s/bin/hiccupd", prefix ? prefix : "/usr");
    close_fd(&supervisor->log);
    supervisor->log = memfd_create("hiccupd.log", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Only the first lines are of use, and the rest must not fill memory. */
    if (ftruncate(supervisor->log, MAX_LOG_BYTES) == 0)
        fcntl(supervisor->log, F_ADD_SEALS, F_SEAL_GROW);
    supervisor->starts++;
    pid_t pid = fork();
    if (pid == 0)
        exec_daemon(supervisor, program);
    if (pid > 0) {
        supervisor->daemon = pid;
    } else {
        cli_note("cannot start the daemon: %s", strerror(errno));
        close_sockets(supervisor);
    }
    free(program);
    free(prefix);
}

static int connect_now(struct daemon_supervisor *supervisor)
{
    const struct daemon_location *location = supervisor->location;
    int fd = location->private ? proto_connect(&location->address) : rpc_connect(NULL);
    supervisor->connection = fd < 0 ? -1 : fd;
    supervisor->answered = false;
    if (fd < 0)
        return fd;
    /* The daemon drops a connection that sends no first message. */
    proto_send(fd, PROTO_REQUEST, 0, "{\"command\":\"status\"}", -1);
    return 0;
}

/* Returns 0 or -errno: -EADDRINUSE if the address is bound but nobody listens yet. */
static int try_to_find_or_start(struct daemon_supervisor *supervisor)
{
    const struct proto_address *address = &supervisor->location->address;
    if (connect_now(supervisor) == 0)
        return 0;
    int fd = *address->name ? socket_listen(address, 0600) : -ENAMETOOLONG;
    if (fd < 0)
        return fd;
    supervisor->listener = fd;
    connect_now(supervisor);
    start_daemon(supervisor);
    return 0;
}

static void find_or_start(struct daemon_supervisor *supervisor)
{
    int error = try_to_find_or_start(supervisor);
    /* Another launch may be starting a daemon at the same address. */
    for (int i = 0; i < ADDRESS_WAIT_MS / TICK_MS && error == -EADDRINUSE; i++) {
        poll(NULL, 0, TICK_MS);
        error = try_to_find_or_start(supervisor);
    }
    if (!error)
        return;
    const char *name = supervisor->location->address.name;
    cli_note("cannot start a daemon at %s: %s", *name ? name : "$HICCUP_SOCKET", strerror(-error));
    /* The socket may be another user's, and the game trusts whatever $HICCUP_SOCKET names. */
    if (supervisor->location->private)
        setenv("HICCUP_SOCKET", "/dev/null", 1);
}

static void print_daemon_log(const struct daemon_supervisor *supervisor)
{
    char text[MAX_LOG_BYTES + 1] = "", *rest = text;
    (void)!pread(supervisor->log, text, MAX_LOG_BYTES, 0);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            cli_line(stderr, "  %s", line);
}

static void daemon_ended(struct daemon_supervisor *supervisor, int wait_status)
{
    supervisor->daemon = 0;
    bool exited_cleanly = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == 0;
    if (!exited_cleanly && supervisor->starts < MAX_STARTS) {
        start_daemon(supervisor);
        return;
    }
    if (!exited_cleanly) {
        cli_note("the daemon cannot run, so nothing is measured:");
        print_daemon_log(supervisor);
    }
    close_sockets(supervisor);
}

static void check_connection(struct daemon_supervisor *supervisor)
{
    struct message reply;
    int error =
        supervisor->connection < 0 ? -EAGAIN : message_receive(supervisor->connection, &reply);
    if (!error) {
        close_fd(&reply.fd);
        supervisor->answered = true;
    }
    if (!error || error == -EAGAIN)
        return;
    close_fd(&supervisor->connection);
    if (!supervisor->answered && ++supervisor->unanswered > MAX_STARTS)
        return;
    /*
     * A daemon that never answered was exiting, so replace it. A shared daemon that did answer may
     * be restarting, so leave its address free.
     */
    if (supervisor->listener >= 0)
        connect_now(supervisor);
    else if (!supervisor->answered || supervisor->location->private)
        find_or_start(supervisor);
}

void daemon_supervisor_poll(struct daemon_supervisor *supervisor)
{
    int wait_status;
    if (supervisor->daemon &&
        waitpid(supervisor->daemon, &wait_status, WNOHANG) == supervisor->daemon)
        daemon_ended(supervisor, wait_status);
    check_connection(supervisor);
}

/* Unless `even_if_listening` is set, the wait also ends once we hold the listener ourselves. */
static void await_answer(struct daemon_supervisor *supervisor, unsigned timeout_ms,
                         bool even_if_listening)
{
    uint64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
    bool late = false;
    while (supervisor->connection >= 0 && !supervisor->answered &&
           (even_if_listening || supervisor->listener < 0) && !late) {
        poll(&(struct pollfd){.fd = supervisor->connection, .events = POLLIN}, 1, TICK_MS);
        late = monotonic_ns() >= deadline_ns;
        daemon_supervisor_poll(supervisor);
    }
}

void daemon_supervisor_start(struct daemon_supervisor *supervisor,
                             const struct daemon_location *location)
{
    *supervisor = (struct daemon_supervisor){
        .location = location, .connection = -1, .listener = -1, .log = -1};
    find_or_start(supervisor);
    /*
     * An exiting daemon drops the connections queued at its socket, and a short game would not
     * reconnect. So wait until the daemon has answered, or until the listener is our own.
     */
    await_answer(supervisor, RPC_GREETING_MS, false);
    if (location->config_path && !location->private && supervisor->connection >= 0 &&
        !supervisor->daemon)
        cli_note("--config has no effect on the daemon that is running; --private starts another");
}

cJSON *daemon_supervisor_sync(struct daemon_supervisor *supervisor)
{
    daemon_supervisor_poll(supervisor);
    if (supervisor->connection < 0)
        connect_now(supervisor);
    /* After a short game, the daemon may have yet to start. */
    await_answer(supervisor, ANSWER_TIMEOUT_MS, true);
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
    close_fd(&supervisor->log);
    bool in_use =
        cJSON_GetArraySize(json_get(status, "games")) || json_get_count(status, "tools") > 1;
    if (!supervisor->daemon || in_use)
        return;
    uint64_t deadline_ns = monotonic_ns() + (status ? EXIT_TIMEOUT_NS : 0);
    for (; monotonic_ns() < deadline_ns; poll(NULL, 0, TICK_MS))
        if (waitpid(supervisor->daemon, NULL, WNOHANG) != 0)
            return;
    /*
     * Steam shows a game as running while any process of its launch lives, so kill the daemon: the
     * store survives that. Spare it if another launch has joined since `status`.
     */
    if (supervisor->location->private && !(status && daemon_answers(supervisor->location))) {
        kill(supervisor->daemon, SIGKILL);
        waitpid(supervisor->daemon, NULL, 0);
    }
}
