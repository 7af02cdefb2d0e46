/* Sends requests about a store to its daemon, or with none running opens the store itself. */
#ifndef CLI_QUERY_STORE_CLIENT_H
#define CLI_QUERY_STORE_CLIENT_H

#include "daemon/store/store.h"
#include "proto/session.h"

struct store_location {
    char *state_dir;
    bool has_daemon; /* the one that rpc_connect() finds */
};

/*
 * Takes the requests of store_answer(). `out` gets the answer, or the cause of a failure. Returns 0
 * or -errno: -ENOENT if nothing was ever stored there.
 */
int store_client_ask(const struct store_location *location, enum store_mode mode,
                     const cJSON *request, struct buffer *out);

/* The names under which a game or a version may be stored. */
struct stored_names {
    char *items[2];
    size_t count;
};

/* Two for invalid UTF-8, which 0.1.0 stored otherwise. For NULL, which means any, one NULL. */
struct stored_names stored_names_of(const char *name);
void stored_names_free(struct stored_names *names);

#endif
