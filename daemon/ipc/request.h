/* The tool's requests, as listed in docs/protocol.md. */
#ifndef DAEMON_IPC_REQUEST_H
#define DAEMON_IPC_REQUEST_H

#include "daemon/ipc/listener.h"

/* The requests being answered, and what answering them needs. The owner sets all members. */
struct requests {
    struct listeners *listeners;
    struct connections *connections;
    struct sessions *sessions;
    struct store *store;
    struct store_queue *queue;
    struct deliver *deliver;
    const char *state_dir;
    bool launched; /* `hiccup run` started this daemon */
    struct list pending;
};

/* For `connections.answer`, with the `struct requests` as its context. */
void request_answer(void *context, struct connection *connection, const char *text, size_t size);

/* Goes on with the "sync" requests that waited for sessions to end, if none is still ending. */
void requests_resume(struct requests *requests);

#endif
