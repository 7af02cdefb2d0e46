#include "tests/support/webhook_mock.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <pthread.h>

#include "common/base/buffer.h"
#include "tests/support/test.h"

struct webhook_mock {
    struct MHD_Daemon *daemon;
    const char *url;
    pthread_mutex_t lock;
    json_t *bodies;
    unsigned status;
    const char *retry_after;
};

static enum MHD_Result answer(struct webhook_mock *mock, struct MHD_Connection *connection,
                              json_t *body)
{
    pthread_mutex_lock(&mock->lock);
    json_array_append_new(mock->bodies, body);
    unsigned status = mock->status;
    const char *text = status >= 300 ? "cannot POST " WEBHOOK_SECRET : "";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    if (mock->retry_after)
        MHD_add_response_header(response, "Retry-After", mock->retry_after);
    pthread_mutex_unlock(&mock->lock);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result on_request(void *mock, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **request)
{
    (void)version;
    struct buffer *text = *request;
    if (!text) {
        *request = xcalloc(1, sizeof *text);
        return MHD_YES;
    }
    if (*piece_size) {
        buffer_add(text, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    const char *type = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Type");
    json_t *body = json_loads(buffer_text(text), JSON_REJECT_DUPLICATES, NULL);
    if (!body || !type || strcmp(type, "application/json") != 0 || strcmp(method, "POST") != 0 ||
        strcmp(path, WEBHOOK_SECRET) != 0)
        test_fail("the webhook got %s %s with %s", method, path, buffer_text(text));
    return answer(mock, connection, body);
}

static void on_completed(void *mock, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode reason)
{
    (void)mock, (void)connection, (void)reason;
    if (*request)
        buffer_free(*request);
    free(*request);
}

struct webhook_mock *webhook_mock_start(void)
{
    struct webhook_mock *mock = xcalloc(1, sizeof *mock);
    *mock = (struct webhook_mock){
        .lock = PTHREAD_MUTEX_INITIALIZER, .bodies = json_array(), .status = MHD_HTTP_NO_CONTENT};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    mock->daemon =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         mock, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED,
                         on_completed, NULL, MHD_OPTION_END);
    if (!mock->daemon)
        test_fail("the webhook cannot start");
    mock->url = test_printf("http://127.0.0.1:%u" WEBHOOK_SECRET,
                            MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return mock;
}

void webhook_mock_stop(struct webhook_mock *mock)
{
    MHD_stop_daemon(mock->daemon);
    json_decref(mock->bodies);
    free(mock);
}

const char *webhook_mock_url(const struct webhook_mock *mock)
{
    return mock->url;
}

void webhook_mock_answer(struct webhook_mock *mock, unsigned status, const char *retry_after)
{
    pthread_mutex_lock(&mock->lock);
    mock->status = status;
    mock->retry_after = retry_after;
    pthread_mutex_unlock(&mock->lock);
}

size_t webhook_mock_count(struct webhook_mock *mock)
{
    pthread_mutex_lock(&mock->lock);
    size_t count = json_array_size(mock->bodies);
    pthread_mutex_unlock(&mock->lock);
    return count;
}

const json_t *webhook_mock_body(struct webhook_mock *mock, size_t index)
{
    WAIT_UNTIL(webhook_mock_count(mock) > index);
    pthread_mutex_lock(&mock->lock);
    const json_t *body = json_array_get(mock->bodies, index);
    pthread_mutex_unlock(&mock->lock);
    return body;
}
