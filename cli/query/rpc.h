/* The tool's connection to the daemon. docs/protocol.md lists the requests. */
#ifndef CLI_QUERY_RPC_H
#define CLI_QUERY_RPC_H

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "proto/address.h"

#define RPC_TIMEOUT_MS 10000

/* How long to wait for a first answer. A daemon that is exiting gives none. */
#define RPC_GREETING_MS 1000U

/* Finds the daemon as the client does. Returns the socket or -errno. `found` may be NULL. */
int rpc_connect(struct proto_address *found);

/* {"command":COMMAND} */
cJSON *rpc_request(const char *command);

/*
 * Replaces `out` with the answer. On failure it returns -errno and `out` says why; after -EPIPE or
 * -ETIMEDOUT the socket is of no more use.
 */
int rpc_ask(int socket_fd, const cJSON *request, int timeout_ms, struct buffer *out);

/*
 * The same on a connection of its own. If the daemon hangs up, as one that is exiting does, it asks
 * once more. Returns -ENOTCONN if no daemon is running.
 */
int rpc_ask_anew(const cJSON *request, struct buffer *out);

/* rpc_ask() for an answer in JSON, or NULL with the cause in `why`. Takes over `request`. */
cJSON *rpc_ask_json(int socket_fd, cJSON *request, int timeout_ms, struct buffer *why);

/* Returns 0 once the daemon has answered. It then does not exit as idle while we are connected. */
int rpc_greet(int socket_fd);

/* Prints an answer to "status" or "live" as JSON, without the internal member "tools". */
void rpc_print_overview(const cJSON *answer);

/* In an answer to "status" or "live": the game's own destination, else the default one, or NULL. */
const cJSON *rpc_destination(const cJSON *status, const char *app);

#endif
