#include "server/http/bodies.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"

#define MAX_BODY_BYTES ((size_t)64 * KIB)
#define MAX_EVENTS_BODY_BYTES ((size_t)500 * KIB)
#define MAX_DRAINED_BYTES ((size_t)2 * MIB)

/* Of all bodies in memory, and of those of one key. Requests without a key share one allowance. */
#define MAX_HELD_BYTES ((size_t)16 * MIB)
#define MAX_HELD_BYTES_PER_KEY ((size_t)4 * MIB)
/* When memory is short, a body that has taken this long to arrive gives way to a newer one. */
#define SLOW_BODY_NS NS_PER_S

#define MAX_UPLOADS_PER_KEY 4
/* An upload gets this much more time for each byte that arrives, so it must average 100 KB/s. */
#define UPLOAD_NS_PER_BYTE 10000

/* What a store that gathers batches takes in a second depends on how many can wait for it. */
static size_t allowances(const struct request *request)
{
    uint64_t thousands = request->settings->max_connections / 1000;
    return request->store->gathers_batches ? max_u64(thousands, 1) : 1;
}

bool body_is_upload(const struct request *request)
{
    return request->route && request->route->access == ACCESS_SYMBOLS;
}

static uint64_t declared_bytes(const struct request *request)
{
    const char *length = request_header(request, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

bool body_is_worth_draining(const struct request *request)
{
    return !request_header(request, "Expect") && declared_bytes(request) <= MAX_EVENTS_BODY_BYTES;
}

void body_release(struct exchange *exchange)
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
    uint64_t limit = body_is_upload(request) ? request->settings->max_symbol_file_bytes
                     : request->route->access == ACCESS_WRITE ? MAX_EVENTS_BODY_BYTES
                                                              : MAX_BODY_BYTES;
    if (bytes > limit)
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "the body is larger than %ju bytes",
                      (uintmax_t)limit);
    return bytes <= limit;
}

static void open_upload(struct bodies *bodies, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    size_t uploads = 0;
    LIST_EACH (struct exchange, holder, &bodies->holders)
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

void body_begin(struct bodies *bodies, struct exchange *exchange)
{
    list_append(&bodies->holders, &exchange->link);
    if (check_size(&exchange->request, declared_bytes(&exchange->request)) &&
        body_is_upload(&exchange->request))
        open_upload(bodies, exchange);
}

/* Refuses the slowest other request that holds memory, of the same key or of any. */
static bool evict_slowest(struct bodies *bodies, const struct exchange *newcomer, bool same_key)
{
    uint64_t now_ns = monotonic_ns();
    LIST_EACH (struct exchange, holder, &bodies->holders) {
        if (holder == newcomer || now_ns - holder->begun_ns < SLOW_BODY_NS)
            return false;
        if (holder->with_worker || !holder->held_bytes ||
            (same_key && holder->job.owner != newcomer->job.owner))
            continue;
        respond_error(&holder->request, MHD_HTTP_REQUEST_TIMEOUT, "the body came too slowly");
        body_release(holder);
        return true;
    }
    return false;
}

/* Returns false after answering, if the body cannot have that much more memory. */
static bool make_room(struct bodies *bodies, struct exchange *exchange, size_t bytes)
{
    for (;;) {
        size_t all = bytes, own = bytes;
        LIST_EACH (struct exchange, holder, &bodies->holders) {
            all += holder->held_bytes;
            own += holder->job.owner == exchange->job.owner ? holder->held_bytes : 0;
        }
        bool key_is_full = own > allowances(&exchange->request) * MAX_HELD_BYTES_PER_KEY;
        if (!key_is_full && all <= allowances(&exchange->request) * MAX_HELD_BYTES)
            return true;
        if (evict_slowest(bodies, exchange, key_is_full))
            continue;
        if (key_is_full)
            respond_error(&exchange->request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "too many requests with this key are under way");
        else
            respond_error(&exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE,
                          "the server is overloaded");
        return false;
    }
}

static void keep(struct bodies *bodies, struct exchange *exchange, const char *bytes, size_t size)
{
    struct request *request = &exchange->request;
    if (body_is_upload(request)) {
        int error = file_write(request->body_fd, bytes, size);
        if (error)
            respond_store_error(request, error);
    } else if (request->body.size + size < request->body.capacity ||
               make_room(bodies, exchange, max_u64(size, request->body.capacity))) {
        buffer_add(&request->body, bytes, size);
        exchange->held_bytes = request->body.capacity;
    }
}

void body_receive(struct bodies *bodies, struct exchange *exchange, const char *bytes, size_t size)
{
    struct request *request = &exchange->request;
    exchange->body_bytes += size;
    if (!request->response && check_size(request, exchange->body_bytes))
        keep(bodies, exchange, bytes, size);
    /* libmicrohttpd cannot answer in the middle of a body. */
    if (request->response)
        body_release(exchange);

    if (request->key && body_is_upload(request) &&
        exchange->body_bytes <= request->settings->max_symbol_file_bytes)
        connection_extend_deadline(exchange->connection, size * UPLOAD_NS_PER_BYTE);
    else if (exchange->body_bytes > MAX_DRAINED_BYTES)
        connection_drop(exchange->connection);
}
