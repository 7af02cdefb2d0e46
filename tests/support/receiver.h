/*
 * A Segment-compatible endpoint on loopback, on libmicrohttpd. Safe from any thread.
 *
 * It fails the test on a POST that is no batch or passes Segment's limits, on a messageId that
 * comes again with other content, and on a report, session_start or session_end under a second id.
 */
#ifndef TESTS_SUPPORT_RECEIVER_H
#define TESTS_SUPPORT_RECEIVER_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

struct receiver;

/* On a free port, answering 200. */
struct receiver *receiver_start(void);
void receiver_stop(struct receiver *receiver);

const char *receiver_url(const struct receiver *receiver);

/* All requests, whatever was answered. */
size_t receiver_request_count(struct receiver *receiver);

/*
 * The accepted events of that name, or with NULL all, in order, and once for each messageId.
 * Jansson parsed them, not the daemon's cJSON. The array is a snapshot that nobody need free.
 */
json_t *receiver_events(struct receiver *receiver, const char *name);

/* The same, after waiting until there are at least `count`. */
json_t *receiver_wait(struct receiver *receiver, const char *name, size_t count);

/*
 * A request, counted from 0, after waiting for it. Nobody need free it:
 * {"method":, "path":, "headers":{in lower case}, "body":"unzipped", "client_port":}
 */
json_t *receiver_request(struct receiver *receiver, size_t index);

struct receiver_options {
    unsigned port; /* 0 for a free one */
    bool tls;      /* with a new self-signed certificate, which it writes to RECEIVER_CA_FILE */
    /* Gets each accepted event once. With it, a bad batch is printed and refused with 400. */
    void (*on_event)(const json_t *event);
};

#define RECEIVER_CA_FILE "receiver.pem"

struct receiver *receiver_start_with(struct receiver_options options);

/* All zero is a healthy receiver. The strings must outlive it. */
struct receiver_fault {
    unsigned status;    /* answers any method with this, and keeps no event */
    const char *body;   /* of the answer */
    const char *header; /* of the answer, such as "Retry-After: 2" */
    const char *poison; /* the fault strikes only requests whose body contains this */
    unsigned times;     /* it heals after this many; 0 is never */
    unsigned delay_ms;  /* before the answer */
    bool hang;          /* no answer until the next receiver_set_fault, and then a reset */
    bool reset;         /* resets the connection in the middle of the request's body */
    bool lose_answer;   /* keeps the events, and resets the connection instead of answering */
};

void receiver_set_fault(struct receiver *receiver, struct receiver_fault fault);
void receiver_heal(struct receiver *receiver);

/* Drops its connections and refuses new ones, and comes back on the same port. From one thread. */
void receiver_down(struct receiver *receiver);
void receiver_up(struct receiver *receiver);

#endif
