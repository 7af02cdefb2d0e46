#include "server/http/http.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/hash.h"
#include "server/base/log.h"
#include "server/http/auth.h"
#include "server/http/router.h"
#include "server/http/workers.h"

/* For a connection's headers and buffers. */
#define CONNECTION_BYTES ((size_t)16 * KIB)
#define MAX_BODY_BYTES ((size_t)64 * KIB)
#define MAX_EVENTS_BODY_BYTES ((size_t)500 * KIB)
/* Of all bodies in memory, and of those of one key. Requests without a key share one allowance. */
#define MAX_HELD_BYTES ((size_t)16 * MIB)
#define MAX_HELD_BYTES_PER_KEY ((size_t)4 * MIB)
#define MAX_UPLOADS_PER_KEY 4
/* An upload gets this much more time for each byte that arrives: it must average 100 KB/s. */
#define UPLOAD_NS_PER_BYTE 10000
#define TICK_MS 250

enum lane {
    LANE_EVENTS,
    LANE_UPLOADS,
    LANE_OTHER,
    LANES,
};

static const size_t lane_threads[LANES] = {4, 1, 4};

struct http {
    struct request shared;
    const struct route *const *routes;
    struct MHD_Daemon *daemon;
    struct buffer certificate, private_key;
    struct workers *lanes[LANES];
    int done_fd;

    struct list connections; /* those that we have not dropped, by when their request began */
    size_t connection_count;
    struct list holders; /* the exchanges that have a body */
    size_t working;
    bool stopping;
};

struct connection {
    struct list link;
    int fd;
    uint64_t deadline_ns; /* for its request to arrive or its answer to leave; 0 while we work */
    bool dropped;
};

/* A request, from its headers until its answer has been sent. */
struct exchange {
    struct list link;
    struct job job;
    struct request request;
    struct key key;
    struct connection *connection;
    char *path; /* percent-encoded */
    uint64_t body_bytes;
};

static void drop(struct http *http, struct connection *connection)
{
    if (connection->dropped)
        return;
    /* libmicrohttpd sees the end of the stream, and closes the connection. */
    shutdown(connection->fd, SHUT_RDWR);
    connection->dropped = true;
    list_remove(&connection->link);
    http->connection_count--;
}

/* libmicrohttpd's own timeout starts anew with each byte, so a trickle would outlast it. */
static void restart_deadline(struct http *http, struct connection *connection)
{
    connection->deadline_ns = monotonic_ns() + http->shared.settings->request_timeout_ns;
    if (!connection->dropped) {
        list_remove(&connection->link);
        list_append(&http->connections, &connection->link);
    }
}

static void drop_overdue(struct http *http)
{
    uint64_t now_ns = monotonic_ns();
    LIST_EACH (struct connection, connection, &http->connections)
        if (connection->deadline_ns && connection->deadline_ns < now_ns)
            drop(http, connection);
}

/* Makes room for a new connection, so that slow ones cannot lock everybody else out. */
static void drop_slowest(struct http *http)
{
    log_warning("max_connections is reached; closing the slowest connection");
    LIST_EACH (struct connection, connection, &http->connections) {
        if (connection->deadline_ns) {
            drop(http, connection);
            return;
        }
    }
}

static void on_connection(void *context, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    struct http *http = context;
    struct connection *connection = *state;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (!connection->dropped) {
            list_remove(&connection->link);
            http->connection_count--;
        }
        free(connection);
        return;
    }
    *state = connection = xcalloc(1, sizeof *connection);
    connection->fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    list_init(&connection->link);
    restart_deadline(http, connection);
    if (++http->connection_count > http->shared.settings->max_connections)
        drop_slowest(http);
}

static bool is_upload(const struct request *request)
{
    return request->route->access == ACCESS_SYMBOLS && !strcmp(request->route->method, "PUT");
}

static void release_body(struct exchange *exchange)
{
    buffer_free(&exchange->request.body);
    if (exchange->request.body_fd >= 0)
        close(exchange->request.body_fd);
    exchange->request.body_fd = -1;
    list_remove(&exchange->link);
    list_init(&exchange->link);
}

/* Returns false after answering, if a body of that size is too large for the route. */
static bool check_size(struct request *request, uint64_t bytes)
{
    uint64_t limit = is_upload(request) ? request->settings->max_symbol_file_bytes
                     : request->route->access == ACCESS_WRITE ? MAX_EVENTS_BODY_BYTES
                                                              : MAX_BODY_BYTES;
    if (bytes > limit)
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "the body is larger than %ju bytes",
                      (uintmax_t)limit);
    return bytes <= limit;
}

/* Returns false after answering, if memory for that many more bytes of body cannot be spared. */
static bool check_room(struct http *http, struct exchange *exchange, size_t bytes)
{
    size_t all = bytes, own = bytes;
    LIST_EACH (struct exchange, holder, &http->holders) {
        all += holder->request.body.capacity;
        own += holder->job.owner == exchange->job.owner ? holder->request.body.capacity : 0;
    }
    if (own > MAX_HELD_BYTES_PER_KEY)
        respond_error(&exchange->request, MHD_HTTP_TOO_MANY_REQUESTS,
                      "too many requests with this key are under way");
    else if (all > MAX_HELD_BYTES)
        respond_error(&exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is overloaded");
    return !exchange->request.response;
}

static void open_upload(struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    size_t uploads = 0;
    LIST_EACH (struct exchange, holder, &http->holders)
        uploads += holder->job.owner == exchange->job.owner && holder->request.body_fd >= 0;
    if (uploads == MAX_UPLOADS_PER_KEY) {
        respond_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                      "too many uploads with this key are under way");
        return;
    }
    request->body_fd = open(request->settings->data_dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (request->body_fd < 0)
        respond_store_error(request, -errno);
}

/* Only this callback sees the path before libmicrohttpd has decoded it. */
static void *on_request_line(void *context, const char *uri, struct MHD_Connection *handle)
{
    struct http *http = context;
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    exchange->request = http->shared;
    exchange->request.body_fd = -1;
    exchange->request.connection = handle;
    exchange->path = uri ? xprintf("%.*s", (int)strcspn(uri, "?"), uri) : xstrdup("");
    exchange->connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    list_append(&http->holders, &exchange->link);
    return exchange;
}

/* Answers at once if the headers suffice to refuse the request. */
static void begin(struct http *http, struct exchange *exchange, const char *method)
{
    struct request *request = &exchange->request;
    unsigned status = router_find(http->routes, method, exchange->path, request);
    const char *length = request_header(request, "Content-Length");
    if (status) {
        respond_error(request, status,
                      status == MHD_HTTP_NOT_FOUND ? "there is nothing at this path"
                                                   : "this path does not take that method");
    } else if (auth_check(request, &exchange->key) &&
               check_size(request, length ? strtoull(length, NULL, 10) : 0)) {
        exchange->job.owner = request->key ? hash_text(request->key->hash) : 0;
        if (is_upload(request))
            open_upload(http, exchange);
    }
}

/* libmicrohttpd cannot answer in the middle of a body, so after a refusal the rest is ignored. */
static void receive(struct http *http, struct exchange *exchange, const char *bytes, size_t size)
{
    struct request *request = &exchange->request;
    exchange->body_bytes += size;
    if (request->response || !check_size(request, exchange->body_bytes)) {
        release_body(exchange);
    } else if (is_upload(request)) {
        int error = file_write(request->body_fd, bytes, size);
        if (error)
            respond_store_error(request, error);
        exchange->connection->deadline_ns =
            min_u64(exchange->connection->deadline_ns + size * UPLOAD_NS_PER_BYTE,
                    monotonic_ns() + request->settings->request_timeout_ns);
    } else if (request->body.size + size < request->body.capacity ||
               check_room(http, exchange, max_u64(size, request->body.capacity))) {
        buffer_add(&request->body, bytes, size);
    } else {
        release_body(exchange);
    }
}

static void run_handler(struct job *job)
{
    struct request *request = &CONTAINER_OF(job, struct exchange, job)->request;
    request->route->handle(request);
    if (!request->response)
        respond_error(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "the handler gave no answer");
}

static void submit(struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    enum lane lane = is_upload(request)                       ? LANE_UPLOADS
                     : request->route->access == ACCESS_WRITE ? LANE_EVENTS
                                                              : LANE_OTHER;
    exchange->connection->deadline_ns = 0;
    http->working++;
    MHD_suspend_connection(request->connection);
    workers_submit(http->lanes[lane], &exchange->job);
}

static void resume_finished(struct http *http)
{
    eventfd_t count;
    eventfd_read(http->done_fd, &count);
    for (enum lane lane = 0; lane < LANES; lane++) {
        for (struct job *job; (job = workers_take_finished(http->lanes[lane]));) {
            struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
            release_body(exchange);
            restart_deadline(http, exchange->connection);
            http->working--;
            MHD_resume_connection(exchange->request.connection);
        }
    }
}

/* Called for the headers, for each piece of the body, after the body, and after each resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **state)
{
    (void)path, (void)version;
    struct http *http = context;
    struct exchange *exchange = *state;
    if (!exchange->request.route) {
        begin(http, exchange, method);
        if (!exchange->request.response)
            return MHD_YES;
    } else if (*size) {
        receive(http, exchange, bytes, *size);
        *size = 0;
        return MHD_YES;
    } else if (!exchange->request.response && http->stopping) {
        respond_error(&exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    } else if (!exchange->request.response) {
        submit(http, exchange);
        return MHD_YES;
    }
    return MHD_queue_response(handle, exchange->request.status, exchange->request.response);
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)handle, (void)reason;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    restart_deadline(context, exchange->connection);
    release_body(exchange);
    router_forget(&exchange->request);
    if (exchange->request.response)
        MHD_destroy_response(exchange->request.response);
    free(exchange->path);
    free(exchange);
    *state = NULL;
}

static bool read_pem(const char *path, struct buffer *pem)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? -errno : buffer_read(pem, fd, MIB);
    if (fd >= 0)
        close(fd);
    if (error)
        log_error("cannot read %s: %s", path, strerror(-error));
    return !error;
}

static bool start_daemon(struct http *http, int listen_fd)
{
    const struct settings *settings = http->shared.settings;
    bool tls = *settings->tls_certificate_file;
    if (tls && !(read_pem(settings->tls_certificate_file, &http->certificate) &&
                 read_pem(settings->tls_key_file, &http->private_key)))
        return false;
    struct MHD_OptionItem tls_options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)buffer_text(&http->certificate)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)buffer_text(&http->private_key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* Its limit is above ours, since a connection that we drop takes a moment to close. */
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL,
        on_request, http, MHD_OPTION_LISTEN_SOCKET, listen_fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)settings->max_connections + 16, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        CONNECTION_BYTES, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, http, MHD_OPTION_URI_LOG_CALLBACK,
        on_request_line, http, MHD_OPTION_ARRAY,
        tls ? tls_options : &tls_options[COUNT_OF(tls_options) - 1], MHD_OPTION_END);
    if (!http->daemon && tls)
        log_error("cannot use %s and %s: they must be a certificate and its key, in PEM",
                  settings->tls_certificate_file, settings->tls_key_file);
    else if (!http->daemon)
        log_error("cannot start the HTTP server");
    return http->daemon;
}

struct http *http_start(const struct request *shared, const struct route *const routes[],
                        int listen_fd)
{
    struct http *http = xcalloc(1, sizeof *http);
    *http = (struct http){.shared = *shared, .routes = routes};
    list_init(&http->connections);
    list_init(&http->holders);
    http->done_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    bool started = http->done_fd >= 0;
    for (enum lane lane = 0; started && lane < LANES; lane++) {
        http->lanes[lane] = workers_start(lane_threads[lane], run_handler, http->done_fd);
        started = http->lanes[lane];
    }
    if (!started)
        log_error("cannot start the worker threads");
    if (started && start_daemon(http, listen_fd))
        return http;
    http_stop(http);
    return NULL;
}

/* Waits for something to do, and does it. Returns whether `fd`, which may be -1, is readable. */
static bool turn(struct http *http, int fd)
{
    struct pollfd watched[] = {
        {fd, POLLIN, 0},
        {http->done_fd, POLLIN, 0},
        {MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
    };
    MHD_UNSIGNED_LONG_LONG due_ms;
    int timeout_ms = http->connection_count ? TICK_MS : -1;
    if (MHD_get_timeout(http->daemon, &due_ms) == MHD_YES)
        timeout_ms = (int)min_u64(due_ms, TICK_MS);
    poll(watched, COUNT_OF(watched), timeout_ms);
    if (watched[1].revents)
        resume_finished(http);
    MHD_run(http->daemon);
    drop_overdue(http);
    return watched[0].revents;
}

void http_serve_until(struct http *http, int fd)
{
    while (!turn(http, fd)) {
    }
}

void http_stop(struct http *http)
{
    http->stopping = true;
    while (http->working)
        turn(http, -1);
    if (http->daemon) {
        MHD_run(http->daemon);
        MHD_stop_daemon(http->daemon);
    }
    for (enum lane lane = 0; lane < LANES; lane++)
        workers_stop(http->lanes[lane]);
    if (http->done_fd >= 0)
        close(http->done_fd);
    buffer_free(&http->certificate);
    buffer_free(&http->private_key);
    free(http);
}
