/* The listening socket. */
#ifndef SERVER_HTTP_LISTEN_H
#define SERVER_HTTP_LISTEN_H

#include "common/base/base.h"

/* `address` is HOST:PORT or [IPV6]:PORT. Returns a non-blocking socket, or -1 after logging. */
int listen_on(const char *address);

/* The socket's address in the same form, with the port that it got. The caller frees it. */
ALLOCATES char *listen_address(int fd);

#endif
