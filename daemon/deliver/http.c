#include "daemon/deliver/http.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_S 15L
#define STALL_TIMEOUT_S 20L
#define TOTAL_TIMEOUT_S 300L

struct http {
    const struct segment_config *settings;
    CURLM *multi; /* holds the connection, and unlike curl_easy_perform can be woken */
    CURL *easy;
    struct curl_slist *headers;
    char message[CURL_ERROR_SIZE];

    int cancel_fd;
    /* Each thread sets its own flag before it reads the other's, so at least one sees both. */
    atomic_bool cancelled, resolving;
};

struct http *http_open(const struct segment_config *settings)
{
    struct http *http = xcalloc(1, sizeof *http);
    http->settings = settings;
    /* If this fails, a cancelled request ends within a second instead of at once. */
    http->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return http;
}

void http_disconnect(struct http *http)
{
    curl_easy_cleanup(http->easy);
    if (http->multi)
        curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->headers);
    http->easy = NULL;
    http->multi = NULL;
    http->headers = NULL;
}

void http_close(struct http *http)
{
    http_disconnect(http);
    if (http->cancel_fd >= 0)
        close(http->cancel_fd);
    free(http);
}

void http_cancel(struct http *http)
{
    http->cancelled = true;
    eventfd_write(http->cancel_fd, 1);
}

void http_resume(struct http *http)
{
    eventfd_t ignored;
    if (atomic_exchange(&http->cancelled, false))
        eventfd_read(http->cancel_fd, &ignored);
}

bool http_is_resolving(const struct http *http)
{
    return http->resolving;
}

int http_start_thread(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}

static int on_resolve(void *resolver, void *reserved, void *context)
{
    (void)resolver, (void)reserved;
    struct http *http = context;
    http->resolving = true;
    return http->cancelled;
}

static curl_socket_t on_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct http *http = context;
    http->resolving = false;
    if (http->cancelled)
        return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct http_response *response = context;
    size_t kept = (size_t)min_u64(size, HTTP_MAX_RESPONSE_BYTES - response->body.size);
    buffer_add(&response->body, bytes, kept);
    response->truncated = kept < size;
    return kept;
}

static bool add_header(struct http *http, const char *header)
{
    struct curl_slist *longer = curl_slist_append(http->headers, header);
    if (longer)
        http->headers = longer;
    return longer;
}

/* Adds `header` unless the config has one of the same name. */
static bool add_default_header(struct http *http, const char *header)
{
    for (size_t i = 0; i < http->settings->header_count; i++)
        if (!strncasecmp(http->settings->headers[i], header, strcspn(header, ":") + 1))
            return true;
    return add_header(http, header);
}

static bool set_headers(struct http *http, bool has_body)
{
    const struct segment_config *settings = http->settings;
    /* An empty Expect saves the round trip that libcurl puts before a large body. */
    bool added = (!has_body || add_default_header(http, "Content-Type: application/json")) &&
                 add_default_header(http, "User-Agent: hiccup/" HICCUP_BUILD_VERSION) &&
                 add_default_header(http, "Expect:") &&
                 (!settings->gzip || add_default_header(http, "Content-Encoding: gzip"));
    for (size_t i = 0; added && i < settings->header_count; i++)
        added = add_header(http, settings->headers[i]);
    curl_easy_setopt(http->easy, CURLOPT_HTTPHEADER, http->headers);
    if (*settings->write_key) {
        curl_easy_setopt(http->easy, CURLOPT_USERNAME, settings->write_key);
        curl_easy_setopt(http->easy, CURLOPT_PASSWORD, "");
    }
    return added;
}

static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static CURLcode set_up(struct http *http, bool has_body)
{
    /* With redirects off, as they are by default, no other protocol can come into play. */
    const char *url = http->settings->endpoint;
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return CURLE_UNSUPPORTED_PROTOCOL;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);
    http->multi = curl_multi_init();
    CURL *easy = http->easy = curl_easy_init();
    if (!http->multi || !easy || !set_headers(http, has_body)) {
        http_disconnect(http);
        return CURLE_FAILED_INIT;
    }
    http_set_proxy_and_trust(easy, url, http->settings->proxy, http->settings->ca_file);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, TOTAL_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, http->message);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_resolve);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, http);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, http);
    return CURLE_OK;
}

static CURLcode transfer(struct http *http)
{
    struct curl_waitfd cancel = {.fd = http->cancel_fd, .events = CURL_WAIT_POLLIN};
    int running = 1, queued;
    CURLMcode failure = curl_multi_add_handle(http->multi, http->easy);
    while (!failure && running && !http->cancelled) {
        failure = curl_multi_perform(http->multi, &running);
        if (!failure && running)
            failure = curl_multi_poll(http->multi, &cancel, 1, 1000, NULL);
    }
    const CURLMsg *done = curl_multi_info_read(http->multi, &queued);
    CURLcode error = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(http->multi, http->easy);
    http->resolving = false;
    return error;
}

static void read_outcome(const struct http *http, struct http_response *response)
{
    long tunnel_status = 0, os_error = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_getinfo(http->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    curl_easy_getinfo(http->easy, CURLINFO_OS_ERRNO, &os_error);
    curl_easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    response->retry_after_s = retry_after_s;
    response->from_proxy = response->error && tunnel_status >= 300;
    if (response->from_proxy)
        response->status = tunnel_status;
    if (response->from_proxy || response->truncated)
        response->error = CURLE_OK;

    /* libcurl's messages on other errors can quote the proxy's URL, password and all. */
    char text[128];
    const char *detail = "";
    if (response->error == CURLE_PEER_FAILED_VERIFICATION ||
        response->error == CURLE_SSL_CACERT_BADFILE)
        detail = http->message;
    else if (response->error == CURLE_COULDNT_CONNECT && os_error)
        detail = strerror_r((int)os_error, text, sizeof text);
    snprintf(response->detail, sizeof response->detail, "%s", detail);
}

/* A POST, or without a body a GET. */
static bool request(struct http *http, const struct buffer *body, struct http_response *response)
{
    *response = (struct http_response){.error = http->easy ? CURLE_OK : set_up(http, body)};
    if (response->error)
        return true;
    if (body) {
        curl_easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
        curl_easy_setopt(http->easy, CURLOPT_POSTFIELDS, body->data);
    }
    curl_easy_setopt(http->easy, CURLOPT_WRITEDATA, response);
    response->error = transfer(http);
    if (response->error && http->cancelled) {
        buffer_free(&response->body);
        return false;
    }
    read_outcome(http, response);
    return true;
}

bool http_post(struct http *http, const struct buffer *body, struct http_response *response)
{
    return request(http, body, response);
}

bool http_get(struct http *http, struct http_response *response)
{
    return request(http, NULL, response);
}
