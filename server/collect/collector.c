/*
 * hiccupd takes 400, 413 and 422 as a verdict on its events, and may set them aside for good. So
 * those answer only what would fail again, and overload or a failing store gets 429 or 503.
 */
#include "server/collect/collector.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/counters.h"
#include "server/base/log.h"
#include "server/collect/body.h"
#include "server/collect/intake.h"
#include "server/collect/rate_limits.h"
#include "server/http/auth.h"

/* This and the next three return false after answering. */
static bool admit(struct request *request)
{
    uint64_t now_ns = monotonic_ns();
    if (!rate_limits_admit(request->rate_limits, request->key, now_ns)) {
        log_warning("a write key of %s is over requests_per_second or bytes_per_second",
                    request->key->app);
        respond_error(request, MHD_HTTP_TOO_MANY_REQUESTS, "this key is sending too fast");
    } else if (!rate_limits_have_room(request->rate_limits, request->key, request->store, now_ns)) {
        respond_error(request, MHD_HTTP_TOO_MANY_REQUESTS, "the server has no room for this game");
    }
    return !request->response;
}

static bool unpack(struct request *request)
{
    const char *encoding = request_header(request, "Content-Encoding");
    bool zipped = encoding && !strcasecmp(encoding, "gzip");
    if (encoding && !zipped && strcasecmp(encoding, "identity") != 0) {
        respond_error(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip");
        return false;
    }
    int error = zipped ? body_unpack(&request->body) : 0;
    if (request->key)
        rate_limits_charge(request->rate_limits, request->key,
                           error ? MAX_BATCH_BYTES : request->body.size);
    if (error == -EMSGSIZE)
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE,
                      "the body unpacks to more than %zu bytes", MAX_BATCH_BYTES);
    else if (error)
        respond_error(request, MHD_HTTP_BAD_REQUEST, "the body is not valid gzip");
    return !error;
}

static bool read_envelope(struct request *request, struct envelope *envelope, bool single)
{
    int error = envelope_read(envelope, &request->body, single);
    if (error == -EMSGSIZE)
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "a batch has at most %d events",
                      MAX_BATCH_EVENTS);
    else if (error)
        respond_error(request, MHD_HTTP_BAD_REQUEST, "the body is not a JSON object%s",
                      single ? "" : " with a list called batch");
    else if (single && request->body.size > MAX_EVENT_BYTES)
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "an event has at most %zu bytes",
                      MAX_EVENT_BYTES);
    return !request->response;
}

static bool admit_key_in_body(struct request *request, const char *text, struct key *key)
{
    if (!auth_check_key(request, text, ROLE_WRITE, key) || !admit(request))
        return false;
    rate_limits_charge(request->rate_limits, key, request->body.size);
    return true;
}

/* What the answer to a request needs of its batch. */
struct receipt {
    struct request *request;
    char app[PROTO_NAME_SIZE];
    size_t valid;
    size_t invalid;
    size_t ignored;
    char first_reason[REFUSAL_SIZE];
};

/* Each outcome is counted even if it has no event, so that Prometheus sees its first rise. */
static void count_events(const struct receipt *receipt, bool stored)
{
    struct counters *counters = receipt->request->counters;
    const char *app = receipt->app;
    double valid = (double)receipt->valid;
    counters_add(counters, COUNTER_EVENTS, LABELS(app, "accepted"), stored ? valid : 0);
    counters_add(counters, COUNTER_EVENTS, LABELS(app, "failed"), stored ? 0 : valid);
    counters_add(counters, COUNTER_EVENTS, LABELS(app, "invalid"), (double)receipt->invalid);
    counters_add(counters, COUNTER_EVENTS, LABELS(app, "ignored"), (double)receipt->ignored);
    if (!stored || valid > 0)
        counters_set(counters, GAUGE_WRITE_FAILURE_TIME, NULL,
                     stored ? 0 : (double)unix_ms() / 1e3);
}

/* Frees the receipt. */
static void answer(struct receipt *receipt, int error)
{
    count_events(receipt, !error);
    if (error) {
        respond_store_error(receipt->request, error);
    } else {
        if (receipt->invalid)
            log_warning("%s sent %zu invalid events; the first: %s", receipt->app, receipt->invalid,
                        receipt->first_reason);
        /* It does not say which events were new, or a write key could probe for messageIds. */
        cJSON *json = cJSON_CreateObject();
        json_add_bool(json, "success", true);
        json_add_count(json, "invalid", receipt->invalid);
        json_add_count(json, "ignored", receipt->ignored);
        respond_json(receipt->request, MHD_HTTP_OK, json);
    }
    free(receipt);
}

static void answer_later(void *context, int error)
{
    struct receipt *receipt = context;
    struct request *request = receipt->request;
    answer(receipt, error);
    request_finish(request);
}

static struct receipt *receipt_new(struct request *request, const struct intake *intake)
{
    struct receipt *receipt = xcalloc(1, sizeof *receipt);
    *receipt = (struct receipt){.request = request,
                                .valid = intake->batch.event_count,
                                .invalid = intake->invalid,
                                .ignored = intake->ignored};
    memcpy(receipt->app, request->key->app, sizeof receipt->app);
    if (intake->invalid)
        memcpy(receipt->first_reason, intake->batch.refusals[0].reason, REFUSAL_SIZE);
    return receipt;
}

static void store_calls(struct request *request, const struct envelope *envelope)
{
    struct intake intake = {.settings = request->settings,
                            .received_ms = unix_ms(),
                            .sent_at = envelope->sent_at,
                            .batch.app = request->key->app};
    for (size_t i = 0; i < envelope->call_count; i++)
        intake_add(&intake, envelope->calls[i]);

    struct store *store = request->store;
    struct receipt *receipt = receipt_new(request, &intake);
    if (!intake.batch.event_count && !intake.batch.refusal_count) {
        answer(receipt, 0);
    } else if (store->ops->submit_batch) {
        request_defer(request);
        store->ops->submit_batch(store, &intake.batch, answer_later, receipt);
    } else {
        answer(receipt, store->ops->add_batch(store, &intake.batch));
    }
    intake_clear(&intake);
}

static void collect(struct request *request, bool single)
{
    if ((request->key && !admit(request)) || !unpack(request))
        return;
    struct envelope envelope;
    struct key key;
    if (read_envelope(request, &envelope, single) &&
        (request->key || admit_key_in_body(request, envelope.write_key, &key)))
        store_calls(request, &envelope);
    request->key = NULL;
    envelope_free(&envelope);
}

static void post_batch(struct request *request)
{
    collect(request, false);
}

static void post_track(struct request *request)
{
    collect(request, true);
}

const struct route collector_routes[] = {
    {"POST", "/v1/batch", ACCESS_WRITE, post_batch},
    {"POST", "/v1/track", ACCESS_WRITE, post_track},
    {0},
};
