/* A Segment-compatible endpoint on loopback, on libmicrohttpd. Safe from any thread. */
#ifndef TESTS_SUPPORT_RECEIVER_H
#define TESTS_SUPPORT_RECEIVER_H

#include <jansson.h>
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

#endif
