/* The listening sockets. The functions that can fail log why, and return 0 or -errno. */
#ifndef DAEMON_IPC_LISTENER_H
#define DAEMON_IPC_LISTENER_H

#include "daemon/session/ingest.h"

/* Takes over a socket that listens already. */
int listener_adopt(struct ingest *ingest, int fd);

/* A path, or @name for an abstract socket. It replaces a socket file that nobody listens on. */
int listener_bind(struct ingest *ingest, const char *name);

/* Those of this user's usual addresses that are not served yet. One of them is enough. */
int listeners_bind_for_user(struct ingest *ingest);

/* Accepts what is waiting. */
void listeners_accept(struct ingest *ingest);
void listeners_close(struct ingest *ingest);

#endif
