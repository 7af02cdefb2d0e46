#include "tests/support/responder.h"

#include <microhttpd.h>
#include <netinet/in.h>

#include "tests/support/test.h"

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **request)
{
    (void)url, (void)method, (void)version;
    const struct responder *responder = context;
    struct buffer *body = *request;
    if (!body) {
        *request = xcalloc(1, sizeof *body);
        return MHD_YES;
    }
    if (*size > 0) {
        buffer_add(body, bytes, *size);
        *size = 0;
        return MHD_YES;
    }

    struct buffer answer = {0};
    unsigned status = responder->respond(
        responder->context,
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization"),
        buffer_text(body), &answer);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer.size, answer.data, MHD_RESPMEM_MUST_FREE);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    buffer_free(body);
    free(body);
    return queued;
}

const char *responder_start(struct responder *responder)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)responder->port),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD |
                     (responder->is_concurrent ? MHD_USE_THREAD_PER_CONNECTION : 0);
    responder->server = MHD_start_daemon(flags, 0, NULL, NULL, handle, responder,
                                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (!responder->server)
        test_fail("cannot listen on port %u", responder->port);
    return test_printf("http://127.0.0.1:%u",
                       MHD_get_daemon_info(responder->server, MHD_DAEMON_INFO_BIND_PORT)->port);
}

void responder_stop(struct responder *responder)
{
    MHD_stop_daemon(responder->server);
}
