#include "daemon/sampler/game.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/packet.h"
#include "daemon/procfs/process.h"
#include "proto/reader.h"

#define READER_LIMIT_MS 100

void game_init(struct game *game, pid_t pid, uid_t uid)
{
    game->pid = game->space.pid = pid;
    game->uid = uid;
    game->start_ticks = process_start_ticks(pid);
    game->space.memory_fd = -1;
    game->reader_fd = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, game->reply_fds) != 0)
        game->reply_fds[0] = game->reply_fds[1] = -1;
}

/* Returns false if the launcher does not answer in time. `fd` may be NULL. */
static bool ask_reader(struct game *game, pid_t tid, struct proto_read_reply *reply, int *fd)
{
    struct proto_read_request request = {++game->serial, game->pid, tid};
    if (packet_send(game->reader_fd, &request, sizeof request, game->reply_fds[1]) != 0)
        return false;
    /* Skip the replies that came too late for their requests. */
    struct pollfd replies = {.fd = game->reply_fds[0], .events = POLLIN};
    while (poll(&replies, 1, READER_LIMIT_MS) > 0) {
        int received;
        bool ours = packet_receive(replies.fd, reply, sizeof *reply, &received) == sizeof *reply &&
                    reply->request.serial == request.serial;
        if (ours && fd)
            *fd = received;
        else if (received >= 0)
            close(received);
        if (ours) {
            reply->text[sizeof reply->text - 1] = '\0';
            return true;
        }
    }
    return false;
}

bool game_open(struct game *game)
{
    /* Root owns these files once the process has gained privileges, or has forbidden debuggers. */
    char path[32];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/mem", game->pid);
    if (stat(path, &file) != 0 || file.st_uid != game->uid ||
        process_start_ticks(game->pid) != game->start_ticks)
        return false;
    game->space.architecture = architecture_of_process(game->pid);
    if (!game->space.architecture)
        return false;
    game->space.memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    game->through_reader = game->space.memory_fd < 0 && game->reader_fd >= 0;
    if (game->through_reader)
        ask_reader(game, 0, &(struct proto_read_reply){0}, &game->space.memory_fd);
    return true;
}

void game_close(struct game *game)
{
    address_space_close(&game->space);
    if (game->space.memory_fd >= 0)
        close(game->space.memory_fd);
    game->space.memory_fd = -1;
}

/* "NUMBER ARGUMENT×6 SP PC", "-1 SP PC" or "running". */
static bool parse_system_call(const char *text, struct system_call *out)
{
    char *rest;
    *out = (struct system_call){.number = strtol(text, &rest, 10)};
    for (size_t i = 0; out->number >= 0 && i < COUNT_OF(out->arguments); i++)
        out->arguments[i] = strtoull(rest, &rest, 16);
    out->sp = strtoull(rest, &rest, 16);
    out->pc = strtoull(rest, &rest, 16);
    return out->pc;
}

int game_read_system_call(struct game *game, pid_t tid, struct system_call *out)
{
    struct proto_read_reply reply;
    if (game->space.memory_fd < 0)
        return -EACCES;
    if (!game->through_reader)
        file_peek(reply.text, sizeof reply.text, "/proc/%d/task/%d/syscall", game->pid, tid);
    else if (!ask_reader(game, tid, &reply, NULL))
        return -ETIMEDOUT;
    return parse_system_call(reply.text, out) ? 0 : -EAGAIN;
}

size_t game_read_memory(const struct game *game, uint64_t address, void *out, size_t size)
{
    ssize_t length = pread(game->space.memory_fd, out, size, (off_t)address);
    return length < 0 ? 0 : (size_t)length;
}
