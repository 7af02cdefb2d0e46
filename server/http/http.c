#include "server/http/http.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "server/base/counters.h"
#include "server/base/log.h"
#include "server/http/auth.h"
#include "server/http/bodies.h"
#include "server/http/router.h"

/* For a connection's headers and buffers. */
#define CONNECTION_BYTES ((size_t)16 * KIB)
#define TICK_MS 250

enum lane {
    LANE_EVENTS,
    LANE_UPLOADS,
    LANE_OTHER,
    LANES,
};

static const size_t lane_threads[LANES] = {[LANE_EVENTS] = 4, [LANE_UPLOADS] = 2, [LANE_OTHER] = 4};

struct http {
    struct request shared;
    const struct route *const *routes;
    struct MHD_Daemon *daemon;
    struct buffer certificate, private_key;
    struct workers *lanes[LANES];
    int done_fd;

    struct connections connections;
    struct bodies bodies;
    uint64_t swept_ns;
    size_t working;
    bool stopping;
};

static void on_connection(void *context, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    struct http *http = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *state = connection_add(
            &http->connections,
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connection_remove(*state);
    counters_add(http->shared.counters, GAUGE_CONNECTIONS, NULL,
                 change == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1);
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
    return exchange;
}

/* Prepares a refusal if the headers suffice for one. */
static void begin(struct http *http, struct exchange *exchange, const char *method)
{
    struct request *request = &exchange->request;
    exchange->begun_ns = monotonic_ns();
    unsigned status = router_find(http->routes, method, exchange->path, request);
    if (status) {
        respond_error(request, status,
                      status == MHD_HTTP_NOT_FOUND ? "there is nothing at this path"
                                                   : "this path does not take that method");
    } else if (auth_check(request, &exchange->key)) {
        exchange->job.owner = request->key ? hash_text(request->key->hash) : 0;
        /* A game's screens, or its uploads, may all wait for one slow debug file. */
        const char *app =
            request->key && body_is_upload(request) ? request->key->app : request->app;
        exchange->job.group = request->key && app ? hash_text(app) : 0;
        body_begin(&http->bodies, exchange);
    }
}

static void run_handler(struct job *job)
{
    struct request *request = &CONTAINER_OF(job, struct exchange, job)->request;
    request->route->handle(request);
}

void request_defer(struct request *request)
{
    workers_hold(&CONTAINER_OF(request, struct exchange, request)->job);
}

void request_finish(struct request *request)
{
    workers_release(&CONTAINER_OF(request, struct exchange, request)->job);
}

static void submit(struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    enum lane lane = body_is_upload(request)                  ? LANE_UPLOADS
                     : request->route->access == ACCESS_WRITE ? LANE_EVENTS
                                                              : LANE_OTHER;
    connection_pause_deadline(exchange->connection);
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
            if (!exchange->request.response)
                respond_error(&exchange->request, MHD_HTTP_INTERNAL_SERVER_ERROR,
                              "the handler gave no answer");
            body_release(&http->bodies, exchange);
            connection_restart_deadline(exchange->connection);
            http->working--;
            MHD_resume_connection(exchange->request.connection);
        }
    }
}

/* By the route's pattern, since anyone can make up paths. */
static void count_answer(const struct exchange *exchange)
{
    const struct request *request = &exchange->request;
    const char *route = request->route ? request->route->path : "none";
    char status[16];
    snprintf(status, sizeof status, "%u", request->status);
    counters_add(request->counters, COUNTER_REQUESTS, LABELS(route, status), 1);
    counters_add(request->counters, HISTOGRAM_REQUEST_TIME, LABELS(route),
                 (double)(monotonic_ns() - exchange->begun_ns) / NS_PER_S);
}

/* Called for the headers, for each piece of the body, after the body, and after each resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **state)
{
    (void)path, (void)version;
    struct http *http = context;
    struct exchange *exchange = *state;
    if (!exchange->begun_ns) {
        begin(http, exchange, method);
        if (!exchange->request.response || body_is_worth_draining(&exchange->request))
            return MHD_YES;
    } else if (*size) {
        body_receive(&http->bodies, exchange, bytes, *size);
        *size = 0;
        return MHD_YES;
    } else if (!exchange->request.response && http->stopping) {
        respond_error(&exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    } else if (!exchange->request.response && body_hand_over(exchange)) {
        submit(http, exchange);
        return MHD_YES;
    }
    count_answer(exchange);
    return MHD_queue_response(handle, exchange->request.status, exchange->request.response);
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)handle, (void)reason;
    struct http *http = context;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    connection_restart_deadline(exchange->connection);
    body_release(&http->bodies, exchange);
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
    connections_init(&http->connections, shared->settings);
    bodies_init(&http->bodies);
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
    int timeout_ms = http->connections.count ? TICK_MS : -1;
    if (MHD_get_timeout(http->daemon, &due_ms) == MHD_YES)
        timeout_ms = (int)min_u64(due_ms, TICK_MS);
    poll(watched, COUNT_OF(watched), timeout_ms);
    if (watched[1].revents)
        resume_finished(http);
    MHD_run(http->daemon);
    uint64_t now_ns = monotonic_ns();
    if (now_ns - http->swept_ns >= TICK_MS * NS_PER_MS) {
        connections_drop_overdue(&http->connections, now_ns);
        http->swept_ns = now_ns;
    }
    return watched[0].revents;
}

void http_serve_until(struct http *http, int fd)
{
    while (!turn(http, fd))
        continue;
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
