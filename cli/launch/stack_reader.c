#include "cli/launch/stack_reader.h"

#include <stdio.h>

#include "common/base/ancestry.h"
#include "common/base/files.h"
#include "common/base/packet.h"
#include "proto/message.h"
#include "proto/reader.h"

/* A limit, so that a busy daemon cannot keep the launcher from its signals and children. */
#define MAX_REQUESTS_AT_ONCE 16

int stack_reader_offer(int connection, const cJSON *status)
{
    struct ucred daemon;
    int ends[2];
    if (!json_has_text(json_get(status, "stacks"), "sleeping", "launched_only") ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon}) !=
            0 ||
        daemon.uid != geteuid() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    /* If this fails, the socket hangs up and stack_reader_serve() closes it. */
    proto_send(connection, PROTO_READER, 0, NULL, ends[1]);
    close(ends[1]);
    return ends[0];
}

static void answer(const struct proto_read_request *request, int reply_fd)
{
    struct proto_read_reply reply = {.request = *request};
    int memory_fd = -1;
    /* Yama would also let us read ourselves, and any container of this user's. */
    bool is_ours = process_descends_from(request->pid, getpid());
    if (is_ours && request->tid) {
        file_peek(reply.text, sizeof reply.text, "/proc/%d/task/%d/syscall", request->pid,
                  request->tid);
    } else if (is_ours) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", request->pid);
        memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    packet_send(reply_fd, &reply, sizeof reply, memory_fd);
    if (memory_fd >= 0)
        close(memory_fd);
}

void stack_reader_serve(int *reader)
{
    for (int i = 0; *reader >= 0 && i < MAX_REQUESTS_AT_ONCE; i++) {
        struct proto_read_request request;
        int reply_fd;
        ssize_t size = packet_receive(*reader, &request, sizeof request, &reply_fd);
        if (size == -EAGAIN)
            return;
        if (size == sizeof request) {
            answer(&request, reply_fd);
        } else {
            close(*reader);
            *reader = -1;
        }
        if (reply_fd >= 0)
            close(reply_fd);
    }
}
