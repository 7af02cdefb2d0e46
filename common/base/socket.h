/* Making the daemon's socket, for the daemon itself and for `hiccup run`. */
#ifndef COMMON_BASE_SOCKET_H
#define COMMON_BASE_SOCKET_H

#include <sys/types.h>

#include "proto/address.h"

/*
 * Returns a listening, non-blocking, close-on-exec socket, or -errno: -EADDRINUSE if somebody
 * listens there. A socket file gets `mode`, and replaces one that was abandoned.
 */
int socket_listen(const struct proto_address *address, mode_t mode);

#endif
