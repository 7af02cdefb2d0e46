/*
 * The messages on the daemon's socket, which is AF_UNIX and SOCK_SEQPACKET.
 *
 *     game -> daemon   HELLO     carries the memfd of a struct proto_session; always first
 *                      ATTACH    carries the memfd of the add-on named in `argument`
 *                      WAKE      "read the shared memory now"
 *     tool -> daemon   REQUEST   followed by a JSON object; one at a time
 *                      READER    carries the socket of proto/reader.h, from `hiccup run`
 *     daemon -> tool   REPLY     carries a memfd of text; `argument` is 0, or an errno, and then
 *                                the text says what failed
 *                      LISTENER  carries a listening socket, for `hiccup run` to start a successor
 */
#ifndef PROTO_MESSAGE_H
#define PROTO_MESSAGE_H

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/session.h"

#define PROTO_REQUEST_MAX_BYTES 4096u
#define PROTO_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

enum proto_message_type {
    PROTO_HELLO = 1,
    PROTO_ATTACH,
    PROTO_WAKE,
    PROTO_REQUEST,
    PROTO_REPLY,
    PROTO_LISTENER,
    PROTO_READER,
};

/* Further shared memory, each with a layout and a version of its own in proto/NAME.h. */
enum proto_addon {
    PROTO_ADDON_NONE,
    PROTO_ADDON_GPU,
    PROTO_ADDON_LAYER,
    PROTO_ADDON_PROFILE,
    PROTO_ADDON_DT,
    PROTO_ADDON_STACKS,
    PROTO_ADDONS,
};

struct proto_message {
    uint32_t magic;
    uint16_t version;
    uint16_t type;
    uint32_t argument;
};
_Static_assert(sizeof(struct proto_message) == 12, "layout");

/* Sends one packet. Never blocks and never raises SIGPIPE. `fd` may be -1. Returns 0 or -errno. */
static inline int proto_send_parts(int socket_fd, struct iovec *parts, unsigned count, int fd)
{
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = count};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    if (fd >= 0) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return sendmsg(socket_fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* The same for a message. `text` may be NULL. */
static inline int proto_send(int socket_fd, enum proto_message_type type, uint32_t argument,
                             const char *text, int fd)
{
    struct proto_message message = {PROTO_MAGIC, PROTO_VERSION, (uint16_t)type, argument};
    struct iovec parts[] = {{&message, sizeof message}, {(void *)text, text ? strlen(text) : 0}};
    return proto_send_parts(socket_fd, parts, 2, fd);
}

#endif
