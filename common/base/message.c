#include "common/base/message.h"

#include "common/base/base.h"

static const struct {
    bool has_fd;
    bool has_text;
} parts_of[] = {
    [PROTO_HELLO] = {.has_fd = true},
    [PROTO_ATTACH] = {.has_fd = true},
    [PROTO_WAKE] = {0},
    [PROTO_REQUEST] = {.has_text = true},
    [PROTO_REPLY] = {.has_fd = true},
    [PROTO_LISTENER] = {.has_fd = true},
};

/* Keeps the first descriptor, closes the others, and returns how many there were. */
static size_t take_descriptors(struct msghdr *header, int *first)
{
    const struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return 0;
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(rights) + i * sizeof fd, sizeof fd);
        if (i == 0)
            *first = fd;
        else
            close(fd);
    }
    return count;
}

static const char *violation_in(const struct proto_message *header, size_t size, int flags,
                                size_t fd_count)
{
    if (size < sizeof *header || header->magic != PROTO_MAGIC)
        return "sent something that is not hiccup's protocol";
    if (header->version > PROTO_VERSION)
        return "speaks a newer protocol; upgrade hiccup";
    if (!header->version || !header->type || header->type >= COUNT_OF(parts_of))
        return "sent a message of an unknown type";
    if (flags & MSG_TRUNC || (size > sizeof *header) != parts_of[header->type].has_text)
        return "sent a message of the wrong size";
    if (flags & MSG_CTRUNC || fd_count != parts_of[header->type].has_fd)
        return "sent a message with the wrong number of descriptors";
    return NULL;
}

int message_receive(int socket_fd, struct message *out)
{
    struct iovec parts[] = {{&out->header, sizeof out->header}, {out->text, sizeof out->text - 1}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header = {
        .msg_iov = parts,
        .msg_iovlen = COUNT_OF(parts),
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    out->fd = -1;
    ssize_t size = recvmsg(socket_fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? -EAGAIN : -EPIPE;

    size_t fd_count = take_descriptors(&header, &out->fd);
    out->violation = violation_in(&out->header, (size_t)size, header.msg_flags, fd_count);
    if (out->violation) {
        if (out->fd >= 0)
            close(out->fd);
        out->fd = -1;
        return size ? -EPROTO : -EPIPE;
    }
    out->text_size = (size_t)size - sizeof out->header;
    out->text[out->text_size] = '\0';
    return 0;
}
