#include "daemon/probes/stacks/sampler_process.h"

#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/packet.h"
#include "daemon/log/log.h"
#include "daemon/probes/stacks/reply.h"
#include "daemon/procfs/process.h"

#define REAP_LIMIT_NS (200 * NS_PER_MS)

/* Of the socket's buffer. The kernel counts about 800 bytes for each request. */
#define RESERVED_BYTES ((size_t)64 * KIB)

struct sampler_process {
    struct list link; /* until the process has exited */
    uv_process_t process;
    uv_poll_t poll;
    unsigned open_handles;
    int fd;
    sampler_reply_fn *on_reply;
    void *context;
};

static void on_closed(uv_handle_t *handle)
{
    struct sampler_process *sampler = handle->data;
    if (!--sampler->open_handles)
        free(sampler);
}

static void forget_process(struct sampler_process *sampler)
{
    list_remove(&sampler->link);
    uv_close((uv_handle_t *)&sampler->process, on_closed);
}

static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    if (signal || status)
        log_warning("a stack sampler ended with %s %d", signal ? "signal" : "status",
                    signal ? signal : (int)status);
    forget_process(process->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct sampler_process *sampler = poll->data;
    struct sampler_reply reply;
    ssize_t size = status < 0 ? status : packet_receive(sampler->fd, &reply, sizeof reply, NULL);
    if (size != -EAGAIN)
        sampler->on_reply(sampler->context,
                          size == sizeof reply && reply_is_valid(&reply) ? &reply : NULL);
}

static int spawn(struct sampler_process *sampler, uv_loop_t *loop, pid_t game, uid_t uid, int fd)
{
    char *arguments[] = {SAMPLER_NAME, xprintf("%d", game), xprintf("%u", uid), NULL};
    uv_stdio_container_t streams[] = {
        {UV_INHERIT_FD, {.fd = fd}}, {UV_IGNORE, {0}}, {UV_INHERIT_FD, {.fd = STDERR_FILENO}}};
    uv_process_options_t options = {
        .exit_cb = on_exited,
        .file = "/proc/self/exe", /* which is still this version after an upgrade */
        .args = arguments,
        .stdio_count = COUNT_OF(streams),
        .stdio = streams,
    };
    int error = uv_spawn(loop, &sampler->process, &options);
    free(arguments[1]);
    free(arguments[2]);
    return error;
}

int sampler_process_start(struct sampler_process **out, struct unwinder *unwinder, pid_t game,
                          uid_t uid, sampler_reply_fn *on_reply, void *context)
{
    size_t count = 0;
    LIST_EACH (struct sampler_process, other, &unwinder->samplers)
        count++;
    if (count >= MAX_SAMPLERS)
        return -EUSERS;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;

    struct sampler_process *sampler = xcalloc(1, sizeof *sampler);
    *sampler = (struct sampler_process){
        .open_handles = 1, .fd = ends[0], .on_reply = on_reply, .context = context};
    list_append(&unwinder->samplers, &sampler->link);
    int error = spawn(sampler, unwinder->loop, game, uid, ends[1]);
    close(ends[1]);
    sampler->process.data = sampler;
    if (error)
        forget_process(sampler);
    else
        error = uv_poll_init(unwinder->loop, &sampler->poll, sampler->fd);
    if (error) {
        close(ends[0]);
        return error;
    }
    sampler->open_handles++;
    sampler->poll.data = sampler;
    uv_poll_start(&sampler->poll, UV_READABLE, on_readable);
    *out = sampler;
    return 0;
}

void sampler_process_stop(struct sampler_process *sampler, bool kill)
{
    if (kill && !uv_is_closing((uv_handle_t *)&sampler->process))
        uv_process_kill(&sampler->process, SIGKILL);
    uv_close((uv_handle_t *)&sampler->poll, on_closed);
    close(sampler->fd);
}

int sampler_process_send(struct sampler_process *sampler, const void *request, size_t size, int fd)
{
    return packet_send(sampler->fd, request, size, fd);
}

bool sampler_process_has_room(const struct sampler_process *sampler, size_t size)
{
    int queued, capacity;
    return ioctl(sampler->fd, SIOCOUTQ, &queued) == 0 &&
           getsockopt(sampler->fd, SOL_SOCKET, SO_SNDBUF, &capacity, &(socklen_t){sizeof(int)}) ==
               0 &&
           (size_t)queued + size + RESERVED_BYTES <= (size_t)capacity;
}

void sampler_processes_reap(struct list *samplers)
{
    uint64_t deadline_ns = monotonic_ns() + REAP_LIMIT_NS;
    LIST_EACH (struct sampler_process, sampler, samplers) {
        struct pollfd end = {.fd = process_watch(sampler->process.pid), .events = POLLIN};
        if (end.fd >= 0) {
            poll(&end, 1, (int)((deadline_ns - min_u64(deadline_ns, monotonic_ns())) / NS_PER_MS));
            close(end.fd);
        }
        if (waitpid(sampler->process.pid, NULL, WNOHANG) == 0)
            uv_process_kill(&sampler->process, SIGKILL);
        forget_process(sampler);
    }
}
