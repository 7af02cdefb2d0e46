/*
 * How many requests and bytes a second each write key may send, and whether its game has room for
 * them. Safe from any thread.
 */
#ifndef SERVER_COLLECT_RATE_LIMITS_H
#define SERVER_COLLECT_RATE_LIMITS_H

#include "server/store/store.h"

ALLOCATES struct rate_limits *rate_limits_new(const struct settings *settings);
void rate_limits_free(struct rate_limits *limits);

/* Counts a request and returns true, unless the key has used up either allowance. */
bool rate_limits_admit(struct rate_limits *limits, const struct key *key, uint64_t now_ns);

/* Counts an admitted request's bytes, once they are known. That may overdraw the allowance. */
void rate_limits_charge(struct rate_limits *limits, const struct key *key, size_t bytes);

/* Whether the key's game is within its quota. It asks the store only now and then. */
bool rate_limits_have_room(struct rate_limits *limits, const struct key *key, struct store *store,
                           uint64_t now_ns);

#endif
