/* One packet on a SOCK_SEQPACKET socket, with a descriptor or without. No call blocks. */
#ifndef COMMON_BASE_PACKET_H
#define COMMON_BASE_PACKET_H

#include <sys/types.h>
#include <sys/uio.h>

/* `fd` may be -1, and stays open. Returns 0 or -errno, and never raises SIGPIPE. */
int packet_send(int socket_fd, const void *bytes, size_t size, int fd);

/*
 * Returns the packet's size, 0 once the peer has hung up, or -errno: -EMSGSIZE for one that is too
 * long. `*fd` is the caller's to close, or -1. With a NULL `fd`, a descriptor is dropped.
 */
ssize_t packet_receive(int socket_fd, void *bytes, size_t size, int *fd);

/* The same into several buffers. A packet that is too long is cut, as recvmsg()'s `*flags` say. */
ssize_t packet_receive_parts(int socket_fd, struct iovec *parts, unsigned count, int *fd,
                             int *flags);

#endif
