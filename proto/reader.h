/*
 * With Yama's ptrace_scope at 1, only a game's ancestor may read its memory and its threads'
 * `syscall` files. `hiccup run` is one, so it gives the daemon a SOCK_SEQPACKET socket in a READER
 * message, and does those reads for whoever holds it, but only of its own descendants.
 *
 * Each request carries the socket to reply on. The reply repeats the request.
 */
#ifndef PROTO_READER_H
#define PROTO_READER_H

#include <stdint.h>

struct proto_read_request {
    uint32_t serial;
    int32_t pid;
    int32_t tid; /* for that thread's `syscall` file; 0 for a descriptor of the memory */
};

struct proto_read_reply {
    struct proto_read_request request;
    char text[244]; /* "" if the read failed */
};

#endif
