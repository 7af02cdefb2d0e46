#include "common/base/message.h"

#include "common/base/base.h"
#include "common/base/packet.h"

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
    [PROTO_READER] = {.has_fd = true},
};

static const char *violation_in(const struct proto_message *header, size_t size, int flags,
                                bool has_fd)
{
    if (size < sizeof *header || header->magic != PROTO_MAGIC)
        return "sent something that is not hiccup's protocol";
    if (header->version > PROTO_VERSION)
        return "speaks a newer protocol; upgrade hiccup";
    if (!header->version || !header->type || header->type >= COUNT_OF(parts_of))
        return "sent a message of an unknown type";
    if (flags & MSG_TRUNC || (size > sizeof *header) != parts_of[header->type].has_text)
        return "sent a message of the wrong size";
    if (flags & MSG_CTRUNC || has_fd != parts_of[header->type].has_fd)
        return "sent a message with the wrong number of descriptors";
    return NULL;
}

int message_read(int socket_fd, struct message *out)
{
    struct iovec parts[] = {{&out->header, sizeof out->header}, {out->text, sizeof out->text - 1}};
    int flags;
    ssize_t size = packet_receive_parts(socket_fd, parts, COUNT_OF(parts), &out->fd, &flags);
    if (size < 0)
        return size == -EAGAIN || size == -EINTR ? -EAGAIN : -EPIPE;

    out->violation = violation_in(&out->header, (size_t)size, flags, out->fd >= 0);
    if (out->violation)
        return size ? -EPROTO : -EPIPE;
    out->text_size = (size_t)size - sizeof out->header;
    out->text[out->text_size] = '\0';
    return 0;
}

int message_receive(int socket_fd, struct message *out)
{
    int error = message_read(socket_fd, out);
    if (error && out->fd >= 0) {
        close(out->fd);
        out->fd = -1;
    }
    return error;
}
