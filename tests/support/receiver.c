#include "tests/support/receiver.h"

#include <ctype.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <pthread.h>
#include <zlib.h>

#include "common/base/buffer.h"
#include "tests/support/ledger.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

struct receiver {
    struct receiver_options options;
    const char *url, *key, *certificate;
    struct sockaddr_in address;
    int reservation; /* bound and never listening, so that nobody takes the port while it is down */
    int listener;
    struct MHD_Daemon *server; /* NULL while it is down */

    pthread_mutex_t lock;
    pthread_cond_t released;
    unsigned releases; /* a hanging request ends when this changes */
    bool closing;
    struct receiver_fault fault;
    struct ledger *ledger;
    json_t *requests;
};

static void unzip(struct buffer *body)
{
    struct buffer plain = {0};
    z_stream stream = {.next_in = (Bytef *)body->data, .avail_in = (uInt)body->size};
    int result = inflateInit2(&stream, MAX_WBITS + 16);
    while (result == Z_OK) {
        Bytef chunk[16 * KIB];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = inflate(&stream, Z_NO_FLUSH);
        buffer_add(&plain, chunk, sizeof chunk - stream.avail_out);
    }
    inflateEnd(&stream);
    if (result != Z_STREAM_END || stream.avail_in) {
        buffer_truncate(&plain, 0);
        buffer_add_text(&plain, "(damaged gzip)");
    }
    buffer_free(body);
    *body = plain;
}

static enum MHD_Result record_header(void *headers, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    char *lower = xstrdup(name);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const char *earlier = json_string_value(json_object_get(headers, lower));
    json_object_set_new(headers, lower,
                        json_string(earlier ? test_printf("%s, %s", earlier, value) : value));
    free(lower);
    return MHD_YES;
}

static json_t *record_request(struct MHD_Connection *connection, const char *method,
                              const char *path, const struct buffer *body)
{
    json_t *headers = json_object();
    MHD_get_connection_values(connection, MHD_HEADER_KIND, record_header, headers);
    const struct sockaddr_in *client =
        (void *)MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    return json_pack("{ss so so so si}", "method", method, "path", json_string_nocheck(path),
                     "headers", headers, "body", json_string_nocheck(buffer_text(body)),
                     "client_port", (int)ntohs(client->sin_port));
}

/* With the lock held. */
static struct receiver_fault take_fault(struct receiver *receiver, const struct buffer *body)
{
    struct receiver_fault fault = receiver->fault;
    if (fault.poison && !strstr(buffer_text(body), fault.poison))
        return (struct receiver_fault){0};
    if (fault.times && !--receiver->fault.times)
        receiver->fault = (struct receiver_fault){0};
    return fault;
}

/* Dissolving a TCP socket's association sends RST, which closing it through the library won't. */
static enum MHD_Result reset(struct MHD_Connection *connection)
{
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct sockaddr none = {.sa_family = AF_UNSPEC};
    if (connect(fd, &none, sizeof none) != 0)
        test_fail("the receiver cannot reset a connection: %s", strerror(errno));
    return MHD_NO;
}

static enum MHD_Result answer(struct MHD_Connection *connection, const struct receiver_fault *fault)
{
    const char *text = fault->body ? fault->body : fault->status ? "" : "{\"success\":true}";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    if (fault->header) {
        char *value = test_keep(xstrdup(fault->header));
        const char *name = strsep(&value, ":");
        MHD_add_response_header(response, name, value + 1);
    }
    enum MHD_Result queued =
        MHD_queue_response(connection, fault->status ? fault->status : MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result finish_request(struct receiver *receiver, struct MHD_Connection *connection,
                                      const char *method, const char *path, struct buffer *body,
                                      bool whole)
{
    const char *encoding =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (whole && encoding && !strcmp(encoding, "gzip"))
        unzip(body);

    pthread_mutex_lock(&receiver->lock);
    struct receiver_fault fault = take_fault(receiver, body);
    json_array_append_new(receiver->requests, record_request(connection, method, path, body));
    const char *wrong = NULL;
    bool is_post = !strcmp(method, "POST");
    if (!is_post && !fault.status)
        fault.status = MHD_HTTP_METHOD_NOT_ALLOWED;
    else if (is_post && whole)
        wrong = ledger_add(receiver->ledger, buffer_text(body), body->size,
                           !fault.status && !fault.hang && !fault.reset);
    for (unsigned releases = receiver->releases;
         fault.hang && releases == receiver->releases && !receiver->closing;)
        pthread_cond_wait(&receiver->released, &receiver->lock);
    pthread_mutex_unlock(&receiver->lock);

    if (wrong && !receiver->options.on_event)
        test_fail("the receiver got %s", wrong);
    if (wrong) {
        fprintf(stderr, "%s: refused %s\n", program_invocation_short_name, wrong);
        fault.status = MHD_HTTP_BAD_REQUEST;
    }
    if (fault.delay_ms)
        usleep(fault.delay_ms * 1000);
    if (!whole || fault.hang || fault.reset || fault.lose_answer)
        return reset(connection);
    return answer(connection, &fault);
}

/* Called once for the headers, once for each piece of the body, and once at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **request)
{
    (void)version;
    struct receiver *receiver = context;
    struct buffer *body = *request;
    if (!body) {
        *request = xcalloc(1, sizeof *body);
        return MHD_YES;
    }
    if (!*piece_size)
        return finish_request(receiver, connection, method, path, body, true);

    buffer_add(body, piece, *piece_size);
    *piece_size = 0;
    pthread_mutex_lock(&receiver->lock);
    bool cut = receiver->fault.reset && !receiver->fault.poison;
    pthread_mutex_unlock(&receiver->lock);
    return cut ? finish_request(receiver, connection, method, path, body, false) : MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **request,
                           enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    if (*request)
        buffer_free(*request);
    free(*request);
    *request = NULL;
}

static int bind_address(struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    socklen_t size = sizeof *address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(fd, (struct sockaddr *)address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)address, &size) != 0)
        test_fail("the receiver cannot have port %d: %s", ntohs(address->sin_port),
                  strerror(errno));
    return fd;
}

static void release_hanging(struct receiver *receiver, bool closing)
{
    pthread_mutex_lock(&receiver->lock);
    receiver->closing = closing;
    pthread_cond_broadcast(&receiver->released);
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_up(struct receiver *receiver)
{
    release_hanging(receiver, false);
    receiver->listener = bind_address(&receiver->address);
    bool tls = receiver->options.tls;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    if (listen(receiver->listener, SOMAXCONN) == 0)
        receiver->server = MHD_start_daemon(
            flags | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, receiver,
            MHD_OPTION_LISTEN_SOCKET, receiver->listener, MHD_OPTION_NOTIFY_COMPLETED,
            on_request_end, NULL, tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, receiver->key,
            MHD_OPTION_HTTPS_MEM_CERT, receiver->certificate, MHD_OPTION_END);
    if (!receiver->server)
        test_fail("the receiver cannot start: %s", strerror(errno));
}

void receiver_down(struct receiver *receiver)
{
    if (!receiver->server)
        return;
    /* Closing alone would leave the socket listening in the test's forked games. */
    MHD_quiesce_daemon(receiver->server);
    shutdown(receiver->listener, SHUT_RDWR);
    release_hanging(receiver, true);
    MHD_stop_daemon(receiver->server);
    close(receiver->listener);
    receiver->server = NULL;
}

static void make_certificate(struct receiver *receiver)
{
    receiver->key =
        RUN_OK("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
               "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj", "/CN=receiver",
               "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-", "-out", RECEIVER_CA_FILE);
    receiver->certificate = test_read_file(RECEIVER_CA_FILE);
}

struct receiver *receiver_start_with(struct receiver_options options)
{
    struct receiver *receiver = test_keep(xcalloc(1, sizeof *receiver));
    *receiver = (struct receiver){
        .options = options,
        .address = {.sin_family = AF_INET,
                    .sin_port = htons((uint16_t)options.port),
                    .sin_addr = {htonl(INADDR_LOOPBACK)}},
        .ledger = ledger_open(options.on_event),
        .requests = json_array(),
    };
    pthread_mutex_init(&receiver->lock, NULL);
    pthread_cond_init(&receiver->released, NULL);
    if (options.tls)
        make_certificate(receiver);
    receiver->reservation = bind_address(&receiver->address);
    receiver->url = test_printf("%s://127.0.0.1:%d/v1/batch", options.tls ? "https" : "http",
                                ntohs(receiver->address.sin_port));
    receiver_up(receiver);
    return receiver;
}

struct receiver *receiver_start(void)
{
    return receiver_start_with((struct receiver_options){0});
}

void receiver_stop(struct receiver *receiver)
{
    receiver_down(receiver);
    close(receiver->reservation);
}

const char *receiver_url(const struct receiver *receiver)
{
    return receiver->url;
}

void receiver_set_fault(struct receiver *receiver, struct receiver_fault fault)
{
    pthread_mutex_lock(&receiver->lock);
    receiver->fault = fault;
    receiver->releases++;
    pthread_cond_broadcast(&receiver->released);
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_heal(struct receiver *receiver)
{
    receiver_set_fault(receiver, (struct receiver_fault){0});
}

size_t receiver_request_count(struct receiver *receiver)
{
    pthread_mutex_lock(&receiver->lock);
    size_t count = json_array_size(receiver->requests);
    pthread_mutex_unlock(&receiver->lock);
    return count;
}

json_t *receiver_request(struct receiver *receiver, size_t index)
{
    WAIT_UNTIL(receiver_request_count(receiver) > index);
    pthread_mutex_lock(&receiver->lock);
    json_t *request = json_array_get(receiver->requests, index);
    pthread_mutex_unlock(&receiver->lock);
    return request;
}

json_t *receiver_events(struct receiver *receiver, const char *name)
{
    pthread_mutex_lock(&receiver->lock);
    json_t *events = ledger_snapshot(receiver->ledger, name);
    pthread_mutex_unlock(&receiver->lock);
    return events;
}

json_t *receiver_wait(struct receiver *receiver, const char *name, size_t count)
{
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_S * NS_PER_S;; usleep(2000)) {
        pthread_mutex_lock(&receiver->lock);
        size_t arrived = ledger_count(receiver->ledger, name);
        pthread_mutex_unlock(&receiver->lock);
        if (arrived >= count)
            return receiver_events(receiver, name);
        if (monotonic_ns() > deadline_ns)
            test_fail("only %zu of %zu %s arrived, in %zu requests. The daemon's log:\n%.8000s",
                      arrived, count, name ? name : "events", receiver_request_count(receiver),
                      test_read_file(sandbox_path("hiccupd.log")));
    }
}
