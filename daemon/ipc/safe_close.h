/*
 * Closing a descriptor that a peer has sent, without letting the peer stall the loop.
 *
 * The last close of a socket with SO_LINGER waits until a signal comes. That close can also happen
 * inside recvmsg(), or when our own socket is closed with the descriptor still in its queue. Every
 * close of a FUSE file waits for its server, and no signal ends that.
 */
#ifndef DAEMON_IPC_SAFE_CLOSE_H
#define DAEMON_IPC_SAFE_CLOSE_H

#include <stdbool.h>
#include <sys/types.h>

/* Between these calls, a signal interrupts the calling thread every millisecond. For the loop. */
void safe_close_begin(void);
void safe_close_end(void);

/* Closes one of our own Unix sockets, with whatever is left in its queue. */
void safe_close_socket(int fd);

/* Closes a descriptor that this user has sent: a memfd at once, any other on a new thread. */
void safe_close_received(uid_t uid, int fd);

/* Whether so many of those threads are blocked that we must take no more descriptors from them. */
bool safe_close_is_backed_up(uid_t uid);

#endif
