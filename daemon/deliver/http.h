/* Requests to one endpoint through libcurl, one at a time, on a persistent connection. */
#ifndef DAEMON_DELIVER_HTTP_H
#define DAEMON_DELIVER_HTTP_H

#include <pthread.h>

#include "common/http/proxy.h"
#include "daemon/config/config.h"

#define HTTP_MAX_RESPONSE_BYTES (64 * KIB)

struct http_response {
    CURLcode error;               /* CURLE_OK if there is a status */
    char detail[CURL_ERROR_SIZE]; /* of the error; it holds no secret */
    long status;
    bool from_proxy; /* the status is a proxy's refusal to open a tunnel */
    int64_t retry_after_s;
    struct buffer body; /* the caller's to free */
    bool truncated;     /* the body exceeded HTTP_MAX_RESPONSE_BYTES */
};

struct http;

/* `settings` must outlive it. libcurl is not set up before the first request. */
struct http *http_open(const struct segment_config *settings);
void http_close(struct http *http);

/*
 * Both block until the response arrives, and return false, with no response, if the request was
 * cancelled. Use only one of them between http_open and http_disconnect.
 */
bool http_post(struct http *http, const struct buffer *body, struct http_response *response);
bool http_get(struct http *http, struct http_response *response);

/* Drops the connection and libcurl's memory. */
void http_disconnect(struct http *http);

/* From any thread: ends the request under way and refuses further ones, until http_resume. */
void http_cancel(struct http *http);
void http_resume(struct http *http);

/*
 * From any thread, after http_cancel. libcurl cannot abort a DNS lookup, so if this is true the
 * request may take long to return, but it will send nothing. If false, it returns promptly.
 */
bool http_is_resolving(const struct http *http);

/*
 * Starts a thread that will make requests. It blocks every signal, so SIGPIPE is harmless and the
 * others go to the event loop. Returns 0 or -errno.
 */
int http_start_thread(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
