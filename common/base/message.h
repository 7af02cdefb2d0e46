/* Receiving the messages of proto/message.h from a peer that is not trusted. */
#ifndef COMMON_BASE_MESSAGE_H
#define COMMON_BASE_MESSAGE_H

#include "proto/message.h"

struct message {
    struct proto_message header;
    char text[PROTO_REQUEST_MAX_BYTES + 1];
    size_t text_size;
    int fd;                /* the receiver's to close; -1 for none */
    const char *violation; /* with -EPROTO: what the peer did, to follow "it " */
};

/*
 * Never blocks. Returns 0 for a message that has just the parts its type calls for, -EAGAIN for
 * none, -EPIPE at the end and -EPROTO for a violation. Only 0 leaves a descriptor open.
 */
int message_receive(int socket_fd, struct message *out);

/* The same, but the caller closes `out->fd` after an error too. */
int message_read(int socket_fd, struct message *out);

#endif
