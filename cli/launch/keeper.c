#include "cli/launch/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cli/base/cli.h"
#include "cli/query/remote.h"
#include "common/base/files.h"
#include "common/base/message.h"
#include "common/base/socket.h"

#define LISTEN_FD 3
#define MAX_INHERITED_FDS 4096
#define MAX_LOG_BYTES (4 * KIB)
#define TICK_MS 5
#define ADDRESS_PATIENCE_MS 200

/* Each waits 1 s for the state directory, which a daemon that is leaving holds for up to 2 s. */
#define MAX_STARTS 3

#define ANSWER_TIMEOUT_MS 4000
#define EXIT_TIMEOUT_NS (3 * NS_PER_S)

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* It may outlive us, so it keeps none of our streams, descriptors or terminal. */
static _Noreturn void become_daemon(const struct keeper *keeper, const char *program)
{
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(keeper->log < 0 ? nothing : keeper->log, STDERR_FILENO);
    dup2(keeper->listener, LISTEN_FD);
    fcntl(LISTEN_FD, F_SETFD, 0);
    for (int fd = LISTEN_FD + 1; fd < MAX_INHERITED_FDS; fd++)
        close(fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* Steam's libraries and overlay, and the service manager, are the game's. */
    static const char *const unwanted[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT",
                                           "NOTIFY_SOCKET", "WATCHDOG_USEC"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);

    const struct place *place = keeper->place;
    const char *argv[9] = {program, "--listen-fd", "3", "--exit-when-idle"}, **more = &argv[4];
    if (place->config_path) {
        *more++ = "--config";
        *more++ = place->config_path;
    }
    if (place->state_dir) {
        *more++ = "--state-dir";
        *more++ = place->state_dir;
    }
    execv(program, (char **)argv);
    fprintf(stderr, "cannot run %s: %s\n", program, strerror(errno));
    _exit(127);
}

/* The listener first: once the daemon is idle, nobody would accept what queued at our copy. */
static void give_up(struct keeper *keeper)
{
    close_fd(&keeper->listener);
    close_fd(&keeper->connection);
}

static void start_daemon(struct keeper *keeper)
{
    char *prefix = program_prefix(), *program = xprintf("%s/bin/hiccupd", prefix ? prefix : "/usr");
    close_fd(&keeper->log);
    keeper->log = memfd_create("hiccupd.log", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Only the first lines are of use, and the rest must not fill memory. */
    if (ftruncate(keeper->log, MAX_LOG_BYTES) == 0)
        fcntl(keeper->log, F_ADD_SEALS, F_SEAL_GROW);
    keeper->starts++;
    pid_t pid = fork();
    if (pid == 0)
        become_daemon(keeper, program);
    if (pid > 0) {
        keeper->daemon = pid;
    } else {
        cli_note("cannot start the daemon: %s", strerror(errno));
        give_up(keeper);
    }
    free(program);
    free(prefix);
}

static int connect_now(struct keeper *keeper)
{
    const struct place *place = keeper->place;
    int fd = place->private ? proto_connect(&place->address) : remote_connect(NULL);
    keeper->connection = fd < 0 ? -1 : fd;
    keeper->answered = false;
    if (fd < 0)
        return fd;
    /* The daemon drops a connection that never says what it is. */
    proto_send(fd, PROTO_REQUEST, 0, "{\"command\":\"status\"}", -1);
    return 0;
}

/* Returns 0 or -errno: -EADDRINUSE if the address is bound, but not by one who listens. */
static int try_to_find_or_start(struct keeper *keeper)
{
    const struct proto_address *address = &keeper->place->address;
    if (connect_now(keeper) == 0)
        return 0;
    int fd = *address->name ? socket_listen(address, 0600) : -ENAMETOOLONG;
    if (fd < 0)
        return fd;
    keeper->listener = fd;
    connect_now(keeper);
    start_daemon(keeper);
    return 0;
}

static void find_or_start(struct keeper *keeper)
{
    int error = try_to_find_or_start(keeper);
    /* Another launch may have beaten us to it. */
    for (int i = 0; i < ADDRESS_PATIENCE_MS / TICK_MS && error == -EADDRINUSE; i++) {
        poll(NULL, 0, TICK_MS);
        error = try_to_find_or_start(keeper);
    }
    if (!error)
        return;
    const char *name = keeper->place->address.name;
    cli_note("cannot start a daemon at %s: %s", *name ? name : "$HICCUP_SOCKET", strerror(-error));
    /* It may be another user's, and the game does not check a socket that it is pointed at. */
    if (keeper->place->private)
        setenv("HICCUP_SOCKET", "/dev/null", 1);
}

static void quote_log(const struct keeper *keeper)
{
    char text[MAX_LOG_BYTES + 1] = "", *rest = text;
    (void)!pread(keeper->log, text, MAX_LOG_BYTES, 0);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            cli_line(stderr, "  %s", line);
}

static void daemon_ended(struct keeper *keeper, int wait_status)
{
    keeper->daemon = 0;
    bool told_to_stop = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == 0;
    if (!told_to_stop && keeper->starts < MAX_STARTS) {
        start_daemon(keeper);
        return;
    }
    if (!told_to_stop) {
        cli_note("the daemon cannot run, so nothing is measured:");
        quote_log(keeper);
    }
    give_up(keeper);
}

static void check_connection(struct keeper *keeper)
{
    struct message reply;
    int error = keeper->connection < 0 ? -EAGAIN : message_receive(keeper->connection, &reply);
    if (!error) {
        close_fd(&reply.fd);
        keeper->answered = true;
    }
    if (!error || error == -EAGAIN)
        return;
    close_fd(&keeper->connection);
    if (!keeper->answered && ++keeper->unanswered > MAX_STARTS)
        return;
    /*
     * One that never answered was on its way out. A shared one that did may be restarting, and
     * needs its address back.
     */
    if (keeper->listener >= 0)
        connect_now(keeper);
    else if (!keeper->answered || keeper->place->private)
        find_or_start(keeper);
}

void keeper_tend(struct keeper *keeper)
{
    int wait_status;
    if (keeper->daemon && waitpid(keeper->daemon, &wait_status, WNOHANG) == keeper->daemon)
        daemon_ended(keeper, wait_status);
    check_connection(keeper);
}

/* Without `ours_too`, a listener of our own is as good as an answer. */
static void await_answer(struct keeper *keeper, unsigned timeout_ms, bool ours_too)
{
    uint64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
    bool late = false;
    while (keeper->connection >= 0 && !keeper->answered && (ours_too || keeper->listener < 0) &&
           !late) {
        poll(&(struct pollfd){.fd = keeper->connection, .events = POLLIN}, 1, TICK_MS);
        late = monotonic_ns() >= deadline_ns;
        keeper_tend(keeper);
    }
}

void keeper_start(struct keeper *keeper, const struct place *place)
{
    *keeper = (struct keeper){.place = place, .connection = -1, .listener = -1, .log = -1};
    find_or_start(keeper);
    /*
     * A daemon that is leaving drops whoever queues at its socket, and a short game would never
     * call again. One that has answered stays, and what queues at our own listener is safe.
     */
    await_answer(keeper, REMOTE_GREETING_MS, false);
    if (place->config_path && !place->private && keeper->connection >= 0 && !keeper->daemon)
        cli_note("--config has no effect on the daemon that is running; --private starts another");
}

cJSON *keeper_sync(struct keeper *keeper)
{
    keeper_tend(keeper);
    if (keeper->connection < 0)
        connect_now(keeper);
    /* After a short game, the daemon may have yet to start. */
    await_answer(keeper, ANSWER_TIMEOUT_MS, true);
    int fd = keeper->connection;
    if (fd < 0)
        return NULL;
    struct buffer why = {0};
    cJSON *synced = NULL, *status = NULL;
    if (keeper->answered)
        synced = remote_ask_json(fd, remote_request("sync"), ANSWER_TIMEOUT_MS, &why);
    if (synced)
        status = remote_ask_json(fd, remote_request("status"), ANSWER_TIMEOUT_MS, &why);
    if (!status)
        cli_note("%s", keeper->answered ? buffer_text(&why) : "the daemon does not answer");
    cJSON_Delete(synced);
    buffer_free(&why);
    return status;
}

/* A daemon with no user left no longer listens, and one that is stuck does not answer. */
static bool still_serves(const struct place *place)
{
    int fd = proto_connect(&place->address);
    bool answered = fd >= 0 && remote_greet(fd) == 0;
    close_fd(&fd);
    return answered;
}

void keeper_stop(struct keeper *keeper, const cJSON *status)
{
    give_up(keeper);
    close_fd(&keeper->log);
    bool in_use =
        cJSON_GetArraySize(json_get(status, "games")) || json_get_count(status, "tools") > 1;
    if (!keeper->daemon || in_use)
        return;
    uint64_t deadline_ns = monotonic_ns() + (status ? EXIT_TIMEOUT_NS : 0);
    for (; monotonic_ns() < deadline_ns; poll(NULL, 0, TICK_MS))
        if (waitpid(keeper->daemon, NULL, WNOHANG) != 0)
            return;
    /*
     * Steam shows a game as running while any process of its launch lives, and the store can bear
     * a kill. But another launch may have joined since that status.
     */
    if (keeper->place->private && !(status && still_serves(keeper->place))) {
        kill(keeper->daemon, SIGKILL);
        waitpid(keeper->daemon, NULL, 0);
    }
}
