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

/*
 * The factor on MAX_HELD_BYTES and MAX_HELD_BYTES_PER_KEY. A store with submit_batch() is only as
 * fast as the number of requests that can wait for it, so there they grow with max_connections.
 */
static size_t allowances(const struct request *request)
{
    uint64_t thousands = request->settings->max_connections / 1000;
    return request->store->ops->submit_batch ? max_u64(thousands, 1) : 1;
}

void bodies_init(struct bodies *bodies)
{
    list_init(&bodies->holders);
    list_init(&bodies->shares);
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

static void set_held_bytes(struct bodies *bodies, struct exchange *exchange, size_t bytes)
{
    bodies->held_bytes += bytes - exchange->held_bytes;
    exchange->share->held_bytes += bytes - exchange->held_bytes;
    exchange->held_bytes = bytes;
}

void body_release(struct bodies *bodies, struct exchange *exchange)
{
    struct key_share *share = exchange->share;
    if (!share)
        return;
    buffer_free(&exchange->request.body);
    set_held_bytes(bodies, exchange, 0);
    if (exchange->request.body_fd >= 0) {
        close(exchange->request.body_fd);
        exchange->request.body_fd = -1;
        share->uploads--;
    }
    share->with_workers -= exchange->with_worker;
    if (--share->holders == 0) {
        list_remove(&share->link);
        free(share);
    }
    exchange->share = NULL;
    list_remove(&exchange->link);
}

static void refuse_too_many(struct request *request)
{
    respond_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                  "too many requests with this key are under way");
}

/* A connection that waits for a worker is never dropped, so one key must not have them all. */
bool body_hand_over(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    if (request->route->access == ACCESS_WRITE &&
        exchange->share->with_workers >= request->settings->max_connections / 4) {
        refuse_too_many(request);
        return false;
    }
    exchange->with_worker = true;
    exchange->share->with_workers++;
    return true;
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

static void open_upload(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    if (exchange->share->uploads == MAX_UPLOADS_PER_KEY) {
        respond_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                      "too many uploads with this key are under way");
        return;
    }
    request->body_fd = open(request->settings->data_dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (request->body_fd < 0)
        respond_store_error(request, -errno);
    else
        exchange->share->uploads++;
}

static struct key_share *share_of(struct bodies *bodies, uint64_t owner)
{
    LIST_EACH (struct key_share, share, &bodies->shares)
        if (share->owner == owner)
            return share;
    struct key_share *share = xcalloc(1, sizeof *share);
    share->owner = owner;
    list_append(&bodies->shares, &share->link);
    return share;
}

void body_begin(struct bodies *bodies, struct exchange *exchange)
{
    list_append(&bodies->holders, &exchange->link);
    exchange->share = share_of(bodies, exchange->job.owner);
    exchange->share->holders++;
    if (check_size(&exchange->request, declared_bytes(&exchange->request)) &&
        body_is_upload(&exchange->request))
        open_upload(exchange);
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
        body_release(bodies, holder);
        return true;
    }
    return false;
}

/* Returns false after answering, if the body cannot have that much more memory. */
static bool make_room(struct bodies *bodies, struct exchange *exchange, size_t bytes)
{
    for (;;) {
        size_t all = bodies->held_bytes + bytes, own = exchange->share->held_bytes + bytes;
        bool key_is_full = own > allowances(&exchange->request) * MAX_HELD_BYTES_PER_KEY;
        if (!key_is_full && all <= allowances(&exchange->request) * MAX_HELD_BYTES)
            return true;
        if (evict_slowest(bodies, exchange, key_is_full))
            continue;
        if (key_is_full)
            refuse_too_many(&exchange->request);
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
        set_held_bytes(bodies, exchange, request->body.capacity);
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
        body_release(bodies, exchange);

    if (request->key && body_is_upload(request) &&
        exchange->body_bytes <= request->settings->max_symbol_file_bytes)
        connection_extend_deadline(exchange->connection, size * UPLOAD_NS_PER_BYTE);
    else if (exchange->body_bytes > MAX_DRAINED_BYTES)
        connection_drop(exchange->connection);
}
