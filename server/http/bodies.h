/* Receiving the bodies of requests, within a bound on memory that no one key can use up. */
#ifndef SERVER_HTTP_BODIES_H
#define SERVER_HTTP_BODIES_H

#include "server/http/connections.h"
#include "server/http/request.h"
#include "server/http/workers.h"

/* A request, from its first line until its answer has been sent. */
struct exchange {
    struct list link; /* among the holders */
    struct job job;   /* its owner stands for the key, and is 0 for none */
    struct request request;
    struct key key;
    struct connection *connection;
    char *path;        /* percent-encoded */
    uint64_t begun_ns; /* 0 until its headers have arrived */
    uint64_t body_bytes;
    struct key_share *share; /* while it is a holder */
    size_t held_bytes;       /* of memory for its body */
    bool with_worker;        /* then only the worker may touch `request` */
};

/* What the holders with one key have together. */
struct key_share {
    struct list link;
    uint64_t owner;
    size_t holders;
    size_t with_workers;
    size_t uploads;
    size_t held_bytes;
};

struct bodies {
    struct list holders; /* the exchanges that may have a body, oldest first */
    struct list shares;
    size_t held_bytes;
};

void bodies_init(struct bodies *bodies);

bool body_is_upload(const struct request *request);

/* These two may refuse the request. After a refusal, the rest of its body is ignored. */
void body_begin(struct bodies *bodies, struct exchange *exchange);
void body_receive(struct bodies *bodies, struct exchange *exchange, const char *bytes, size_t size);

/* Call it when the whole body is there, before a worker gets it. Returns false after refusing. */
bool body_hand_over(struct exchange *exchange);

void body_release(struct bodies *bodies, struct exchange *exchange);

/*
 * Whether to read the rest of the body before sending a refusal. An earlier refusal closes the
 * connection, and a client that is still sending may then miss it.
 */
bool body_is_worth_draining(const struct request *request);

#endif
