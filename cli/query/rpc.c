#include "cli/query/rpc.h"

#include <poll.h>
#include <string.h>

#include "cli/base/cli.h"
#include "common/base/message.h"

#define MAX_ANSWER_BYTES (64 * MIB)

int rpc_connect(struct proto_address *found)
{
    struct proto_address addresses[PROTO_MAX_ADDRESSES];
    size_t count = proto_addresses(addresses);
    int fd = -ENAMETOOLONG;
    for (size_t i = 0; i < count && fd < 0; i++) {
        fd = proto_connect(&addresses[i]);
        if (found)
            *found = addresses[i];
    }
    return fd;
}

cJSON *rpc_request(const char *command)
{
    cJSON *request = cJSON_CreateObject();
    json_add_text(request, "command", command);
    return request;
}

static int await_reply(int socket_fd, int timeout_ms, struct message *reply)
{
    uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    for (;;) {
        int error = message_receive(socket_fd, reply);
        if (error != -EAGAIN)
            return error;
        uint64_t now_ns = monotonic_ns();
        if (now_ns >= deadline_ns)
            return -ETIMEDOUT;
        struct pollfd readable = {.fd = socket_fd, .events = POLLIN};
        poll(&readable, 1, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
    }
}

int rpc_ask(int socket_fd, const cJSON *request, int timeout_ms, struct buffer *out)
{
    buffer_truncate(out, 0);
    char *text = json_print(request);
    int error = -EMSGSIZE;
    if (strlen(text) <= PROTO_REQUEST_MAX_BYTES)
        error = proto_send(socket_fd, PROTO_REQUEST, 0, text, -1) ? -EPIPE : 0;
    free(text);

    struct message reply = {.fd = -1};
    if (!error)
        error = await_reply(socket_fd, timeout_ms, &reply);
    if (!error)
        error = buffer_read(out, reply.fd, MAX_ANSWER_BYTES);
    if (reply.fd >= 0)
        close(reply.fd);
    if (!error)
        return -(int)(reply.header.argument & 0xfff);

    buffer_truncate(out, 0);
    if (error == -ETIMEDOUT)
        buffer_printf(out, "the daemon did not answer within %g s", timeout_ms / 1000.0);
    else if (error == -EPIPE)
        buffer_add_text(out, "the daemon closed the connection; its log says why");
    else if (error == -EPROTO)
        buffer_printf(out, "the daemon %s", reply.violation);
    else
        buffer_printf(out, "cannot ask the daemon: %s", strerror(-error));
    return error;
}

int rpc_ask_anew(const cJSON *request, struct buffer *out)
{
    int error = -EPIPE;
    for (int tries = 0; tries < 2 && error == -EPIPE; tries++) {
        int fd = rpc_connect(NULL);
        if (fd < 0)
            return -ENOTCONN;
        error = rpc_ask(fd, request, RPC_TIMEOUT_MS, out);
        close(fd);
    }
    return error;
}

cJSON *rpc_ask_json(int socket_fd, cJSON *request, int timeout_ms, struct buffer *why)
{
    int error = rpc_ask(socket_fd, request, timeout_ms, why);
    cJSON_Delete(request);
    if (error)
        return NULL;
    cJSON *answer = json_parse_verbatim(buffer_text(why), why->size);
    buffer_truncate(why, 0);
    if (!answer)
        buffer_add_text(why, "the daemon's answer is not JSON");
    return answer;
}

int rpc_greet(int socket_fd)
{
    cJSON *request = rpc_request("status");
    struct buffer answer = {0};
    int error = rpc_ask(socket_fd, request, RPC_GREETING_MS, &answer);
    buffer_free(&answer);
    cJSON_Delete(request);
    return error;
}

void rpc_print_overview(const cJSON *answer)
{
    cJSON *copy = cJSON_Duplicate(answer, true);
    cJSON_DeleteItemFromObjectCaseSensitive(copy, "tools");
    cli_print_json(copy);
}

const cJSON *rpc_destination(const cJSON *status, const char *app)
{
    const cJSON *destinations = json_get(status, "destinations");
    const cJSON *own = json_find(destinations, "app", app);
    return own ? own : json_find(destinations, "app", "");
}
