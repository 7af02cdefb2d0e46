#include "common/base/packet.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

int packet_send(int socket_fd, const void *bytes, size_t size, int fd)
{
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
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

ssize_t packet_receive(int socket_fd, void *bytes, size_t size, int *fd)
{
    /* Without CMSG_SPACE's padding there is room for one descriptor. The kernel closes the rest. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *fd)];
    struct msghdr header = {
        .msg_iov = &(struct iovec){bytes, size},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = fd ? CMSG_LEN(sizeof *fd) : 0,
    };
    if (fd)
        *fd = -1;
    ssize_t length = recvmsg(socket_fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (fd && rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return header.msg_flags & MSG_TRUNC ? -EMSGSIZE : length;
}
