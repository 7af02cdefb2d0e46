/*
 * hiccup_start_daemon(). It runs the bundle's `hiccup supervise`, which keeps a private daemon
 * running. That program writes the daemon's address to a socket of ours, and exits when the socket
 * closes, however the game ends.
 */
#include <hiccup.h>
#include <limits.h>

#include "client/core/client.h"
#include "proto/layer.h"

#define ANSWER_TIMEOUT_NS (2 * NS_PER_S)

/* Guarded by the client's lock. It is outside struct client, so that a forked child keeps it. */
static struct descriptor supervisor;

int supervisor_address(const struct descriptor *socket, struct proto_address *address)
{
    if (!descriptor_valid(socket))
        return -EBADF;
    /* The line stays in the socket, for later sessions and for forked children. */
    char line[sizeof address->name];
    ssize_t length = recv(socket->fd, line, sizeof line, MSG_PEEK | MSG_DONTWAIT);
    if (length < 0)
        return -errno;
    if (length < 2 || line[length - 1] != '\n')
        return -ENOEXEC;
    line[length - 1] = '\0';
    proto_address_set(address, line, "");
    address->same_user = true;
    return 0;
}

struct descriptor supervisor_socket(void)
{
    return supervisor;
}

void supervisor_close(void)
{
    descriptor_close(&supervisor);
}

static bool supervisor_is_running(void)
{
    struct pollfd hang_up = {.fd = supervisor.fd};
    return descriptor_valid(&supervisor) && poll(&hang_up, 1, 0) == 0;
}

/* Returns 0 or -errno. */
static int bundle_path(char out[PATH_MAX], const char *folder, const char *file)
{
    char *end = out;
    if (*folder != '/') {
        ssize_t length = readlink("/proc/self/exe", out, PATH_MAX);
        if (length < 0)
            return -errno;
        char *slash = memrchr(out, '/', (size_t)length);
        end = slash ? slash + 1 : out;
    }
    if (strlen(folder) + strlen(file) >= (size_t)(out + PATH_MAX - end))
        return -ENAMETOOLONG;
    stpcpy(stpcpy(end, folder), file);
    return 0;
}

static int spawn_supervisor(const char *app_name, const char *folder, int socket)
{
    /* Guarded by the client's lock, and too large for a fiber's stack. */
    static char program[PATH_MAX], config[PATH_MAX];
    int error = bundle_path(program, folder, "/bin/hiccup");
    if (!error)
        error = bundle_path(config, folder, "/hiccupd.conf");
    if (error)
        return error;
    char *argv[] = {program, "supervise", "--app", (char *)app_name, "--config", config, NULL};
    bool debug = env_flag("HICCUP_DEBUG");
    error = spawn_detached(argv, socket, debug);
    if (error && debug)
        log_to_stderr(program, error == -ENOENT ? "no such file" : "cannot be started");
    return error;
}

/* An answer that comes too late is no error: the session picks it up as it tries to connect. */
static int await_answer(void)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), deadline_ns = now_ns + ANSWER_TIMEOUT_NS;
    for (; now_ns < deadline_ns; now_ns = clock_ns(CLOCK_MONOTONIC)) {
        struct pollfd answer = {.fd = supervisor.fd, .events = POLLIN};
        int ready = poll(&answer, 1, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
        if (ready > 0)
            return supervisor_address(&supervisor, &(struct proto_address){0});
        if (ready < 0 && errno != EINTR)
            break;
    }
    return 0;
}

static int start(const char *app_name, const char *folder)
{
    if (supervisor_is_running())
        return 0;
    if (client_get()->current)
        return -EALREADY;
    supervisor_close();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    struct descriptor far_end = {0};
    int error = descriptor_adopt(&supervisor, ends[0]);
    int far_error = descriptor_adopt(&far_end, ends[1]);
    if (!error)
        error = far_error ? far_error : spawn_supervisor(app_name, folder, far_end.fd);
    descriptor_close(&far_end);
    if (!error)
        error = await_answer();
    if (error)
        supervisor_close();
    return error;
}

static bool is_set(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && *value;
}

__attribute__((cold)) int hiccup_start_daemon(const char *app_name, const char *folder)
{
    if (!app_name || !*app_name)
        return -EINVAL;
    if (strlen(app_name) >= PROTO_NAME_SIZE)
        return -ENAMETOOLONG;
    /* Under `hiccup run`, one daemon must see both us and the layer, or each frame counts twice. */
    if (client_is_turned_off() || is_set("HICCUP_SOCKET") || is_set(PROTO_LAYER_ENV_LAUNCH_ID))
        return 0;

    struct caller caller = caller_save();
    client_lock();
    int result = start(app_name, folder ? folder : "hiccup");
    pthread_mutex_unlock(&client_get()->lock);
    caller_restore(caller);
    return result;
}
