#include "daemon/remote/fetch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/deliver/http.h"
#include "daemon/remote/cache.h"

_Static_assert(REMOTE_MAX_BYTES < HTTP_MAX_RESPONSE_BYTES, "a truncated file must be too large");

struct fetch {
    struct segment_config request; /* its endpoint is the settings' URL */
    char *state_dir;
    struct http *http;
    fetch_done *done;
    void *context;
    pthread_t thread;
    bool started;
    uv_async_t finished;

    pthread_mutex_t lock; /* guards `detached` */
    bool detached;

    /* The thread's, until it has been joined. */
    struct remote_settings *settings;
    struct buffer problem;
};

/* ---- On the fetch's thread ---- */

static void read_response(struct fetch *fetch, const struct http_response *response)
{
    if (response->error)
        buffer_printf(&fetch->problem, "%s%s%s", curl_easy_strerror(response->error),
                      *response->detail ? ": " : "", response->detail);
    else if (response->status != 200 || response->from_proxy)
        buffer_printf(&fetch->problem, "the %s answered %ld%s",
                      response->from_proxy ? "proxy" : "server", response->status,
                      response->status / 100 == 3 ? ", and redirects are not followed" : "");
    else
        fetch->settings = remote_settings_parse(buffer_text(&response->body), response->body.size,
                                                &fetch->problem);

    int error = fetch->settings
                    ? cache_save(fetch->state_dir, fetch->request.endpoint, &response->body)
                    : 0;
    if (error)
        buffer_printf(&fetch->problem, "the file applies, but cannot be kept in %s: %s",
                      fetch->state_dir, strerror(-error));
}

static void *run(void *context)
{
    struct fetch *fetch = context;
    pthread_setname_np(pthread_self(), "settings");
    struct http_response response;
    bool answered = http_get(fetch->http, &response);

    pthread_mutex_lock(&fetch->lock);
    bool detached = fetch->detached;
    pthread_mutex_unlock(&fetch->lock);
    /* The process is exiting and the TLS library may be gone. Signals are blocked: wait forever. */
    if (detached)
        pause();

    http_disconnect(fetch->http);
    if (answered)
        read_response(fetch, &response);
    buffer_free(&response.body);
    uv_async_send(&fetch->finished);
    return NULL;
}

/* ---- On the loop ---- */

static void free_fetch(uv_handle_t *handle)
{
    struct fetch *fetch = handle->data;
    http_close(fetch->http);
    pthread_mutex_destroy(&fetch->lock);
    buffer_free(&fetch->problem);
    free(fetch->request.endpoint);
    free(fetch->request.ca_file);
    free(fetch->request.proxy);
    free(fetch->state_dir);
    free(fetch);
}

static void join_and_close(struct fetch *fetch)
{
    if (fetch->started)
        pthread_join(fetch->thread, NULL);
    uv_close((uv_handle_t *)&fetch->finished, free_fetch);
}

static void on_finished(uv_async_t *handle)
{
    struct fetch *fetch = handle->data;
    join_and_close(fetch);
    fetch->done(fetch->context, fetch->settings, buffer_text(&fetch->problem));
}

static void start_thread(struct fetch *fetch)
{
    int error = http_start_thread(&fetch->thread, run, fetch);
    fetch->started = !error;
    if (error) {
        buffer_printf(&fetch->problem, "cannot start a thread: %s", strerror(-error));
        uv_async_send(&fetch->finished);
    }
}

struct fetch *fetch_start(uv_loop_t *loop, const struct segment_config *config,
                          const char *state_dir, fetch_done *done, void *context)
{
    struct fetch *fetch = xcalloc(1, sizeof *fetch);
    /* Plain HTTP is safe only while it stays on this machine, so it never takes the proxy. */
    bool is_plain = !strncasecmp(config->settings_url, "http:", strlen("http:"));
    /* The write key and the headers are for the endpoint, and the file may be on another host. */
    fetch->request = (struct segment_config){
        .endpoint = xstrdup(config->settings_url),
        .write_key = "",
        .ca_file = xstrdup(config->ca_file),
        .proxy = xstrdup(is_plain ? "" : config->proxy),
    };
    fetch->state_dir = xstrdup(state_dir);
    fetch->http = http_open(&fetch->request);
    fetch->done = done;
    fetch->context = context;
    pthread_mutex_init(&fetch->lock, NULL);
    uv_async_init(loop, &fetch->finished, on_finished);
    fetch->finished.data = fetch;
    start_thread(fetch);
    return fetch;
}

void fetch_cancel(struct fetch *fetch)
{
    http_cancel(fetch->http);
}

void fetch_abandon(struct fetch *fetch)
{
    pthread_mutex_lock(&fetch->lock);
    http_cancel(fetch->http);
    bool stuck = fetch->detached = http_is_resolving(fetch->http);
    pthread_mutex_unlock(&fetch->lock);
    if (stuck) {
        /* The thread still uses the fetch, so that is never freed. */
        pthread_detach(fetch->thread);
        uv_close((uv_handle_t *)&fetch->finished, NULL);
        return;
    }
    join_and_close(fetch);
    free(fetch->settings);
}
