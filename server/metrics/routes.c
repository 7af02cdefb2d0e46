#include "server/metrics/routes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/metrics/games.h"
#include "server/metrics/process.h"
#include "server/store/document_cache.h"

#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

/* A failed write is forgotten, since a server that a load balancer avoids gets no next one. */
#define WRITE_FAILURE_S 30

static void get_metrics(struct request *request)
{
    const char *app = *request->key->app ? request->key->app : NULL;
    struct buffer text = {0};
    if (!app)
        process_measure(request->counters, request->settings);
    counters_print(request->counters, app, &text);
    game_gauges_print(request, app, &text);
    respond_bytes(request, 200, PROMETHEUS_TEXT, buffer_text(&text), text.size);
    buffer_free(&text);
}

/* The cache asks the store once a second, and keeps its error. */
static bool store_answers(const struct request *request)
{
    char *text = NULL;
    int error = document_cache_get(request->remote_settings, "", &text);
    free(text);
    return !error || error == -ENOENT;
}

static void get_health(struct request *request)
{
    double failed_s = counters_get(request->counters, GAUGE_WRITE_FAILURE_TIME, NULL);
    const char *fault = (double)unix_ms() / 1e3 - failed_s < WRITE_FAILURE_S
                            ? "the store cannot write\n"
                        : !store_answers(request) ? "the store cannot be read\n"
                                                  : NULL;
    const char *text = fault ? fault : "ok\n";
    respond_constant(request, fault ? 503 : 200, "text/plain; charset=utf-8", text, strlen(text));
}

const struct route metrics_routes[] = {
    {"GET", "/metrics", ACCESS_READ, get_metrics},
    {"GET", "/healthz", ACCESS_ANYONE, get_health},
    {0},
};
