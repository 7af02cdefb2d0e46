/* The tool's requests, as listed in docs/protocol.md. */
#ifndef DAEMON_IPC_REQUEST_H
#define DAEMON_IPC_REQUEST_H

#include "daemon/ipc/connection.h"

/* Calls connection_reply once, now or later. */
void request_answer(struct connection *connection, const char *text, size_t size);

#endif
