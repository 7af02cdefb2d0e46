#include "common/base/packet.h"

#include <string.h>

#include "proto/message.h"

int packet_send(int socket_fd, const void *bytes, size_t size, int fd)
{
    return proto_send_parts(socket_fd, &(struct iovec){(void *)bytes, size}, 1, fd);
}

ssize_t packet_receive_parts(int socket_fd, struct iovec *parts, unsigned count, int *fd,
                             int *flags)
{
    /* Without CMSG_SPACE's padding there is room for one descriptor. The kernel closes the rest. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *fd)];
    struct msghdr header = {
        .msg_iov = parts,
        .msg_iovlen = count,
        .msg_control = control,
        .msg_controllen = fd ? CMSG_LEN(sizeof *fd) : 0,
    };
    if (fd)
        *fd = -1;
    ssize_t length = recvmsg(socket_fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *flags = header.msg_flags;
    if (length < 0)
        return -errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (fd && rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return length;
}

ssize_t packet_receive(int socket_fd, void *bytes, size_t size, int *fd)
{
    int flags;
    ssize_t length = packet_receive_parts(socket_fd, &(struct iovec){bytes, size}, 1, fd, &flags);
    return flags & MSG_TRUNC ? -EMSGSIZE : length;
}
