/* An HTTP server on loopback that lets a function answer, for bodies that are no Segment batch. */
#ifndef TESTS_SUPPORT_RESPONDER_H
#define TESTS_SUPPORT_RESPONDER_H

#include "common/base/buffer.h"

struct responder {
    /* Runs on the server's thread, and returns the status. `authorization` may be NULL. */
    unsigned (*respond)(void *context, const char *authorization, const char *body,
                        struct buffer *answer);
    void *context;
    unsigned port;      /* 0 for a free one */
    bool is_concurrent; /* each connection has a thread of its own */
    void *server;
};

/* Returns its URL. */
const char *responder_start(struct responder *responder);
void responder_stop(struct responder *responder);

#endif
