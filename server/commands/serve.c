#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "server/admin/admin.h"
#include "server/alerts/routes.h"
#include "server/alerts/watcher.h"
#include "server/alerts/webhook.h"
#include "server/api/api.h"
#include "server/base/log.h"
#include "server/collect/collector.h"
#include "server/collect/rate_limits.h"
#include "server/commands/command.h"
#include "server/http/auth.h"
#include "server/http/files.h"
#include "server/http/http.h"
#include "server/http/listen.h"
#include "server/metrics/games.h"
#include "server/metrics/process.h"
#include "server/metrics/routes.h"
#include "server/store/document_cache.h"
#include "server/symbols/files.h"
#include "server/symbols/upload.h"

#define UPKEEP_INTERVAL_MS 60000
/* Between two steps, so that events get the store. */
#define UPKEEP_PAUSE_MS 20
/* Expiry goes first, since it undoes rollups, but a long backlog must not stop them. */
#define EXPIRY_STEPS_PER_ROLL_UP 100
/* For the store, uploads and child processes. */
#define SPARE_DESCRIPTORS 128

static const struct route *const routes[] = {collector_routes, upload_routes, login_routes,
                                             api_routes,       admin_routes,  alert_routes,
                                             metrics_routes,   file_routes,   NULL};

struct server {
    struct store *store;
    int stop_fd; /* readable for good after SIGINT or SIGTERM, since nobody reads it */
};

/* Must come before any thread starts, since threads inherit the mask. */
static int watch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void raise_descriptor_limit(const struct settings *settings)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < settings->max_connections + SPARE_DESCRIPTORS)
        log_warning("the limit of %ju open files is too low for max_connections",
                    (uintmax_t)limit.rlim_max);
}

static void *maintain_store(void *context)
{
    struct server *server = context;
    struct pollfd stop = {.fd = server->stop_fd, .events = POLLIN};
    unsigned steps = 0;
    for (int wait_ms = 0; poll(&stop, 1, wait_ms) <= 0;) {
        const struct store_ops *ops = server->store->ops;
        bool more = ops->expire(server->store, unix_ms()) > 0;
        if (ops->roll_up && (!more || ++steps % EXPIRY_STEPS_PER_ROLL_UP == 0))
            more |= ops->roll_up(server->store, unix_ms()) > 0;
        wait_ms = more ? UPKEEP_PAUSE_MS : UPKEEP_INTERVAL_MS;
    }
    return NULL;
}

/* Nothing has been served yet, so ending the process loses nothing. */
static void start_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
    int error = pthread_create(thread, NULL, run, context);
    if (error) {
        log_error("cannot start a thread: %s", strerror(error));
        _exit(EXIT_FAILURE);
    }
}

static bool serve(struct server *server, const struct request *shared)
{
    int listen_fd = listen_on(shared->settings->listen);
    struct http *http = listen_fd < 0 ? NULL : http_start(shared, routes, listen_fd);
    if (!http)
        return false;
    char *address = listen_address(listen_fd);
    struct watcher *watcher = watcher_new(shared, address, server->stop_fd);
    pthread_t upkeep, alerts;
    start_thread(&upkeep, maintain_store, server);
    start_thread(&alerts, watcher_run, watcher);
    log_info("listening on http%s://%s", *shared->settings->tls_certificate_file ? "s" : "",
             address);
    http_serve_until(http, server->stop_fd);
    http_stop(http);
    pthread_join(upkeep, NULL);
    pthread_join(alerts, NULL);
    watcher_free(watcher);
    free(address);
    return true;
}

int command_serve(const struct settings *settings, const struct arguments *arguments)
{
    if (arguments->check_config) {
        settings_print(settings, stdout);
        return EXIT_SUCCESS;
    }
    if (!webhooks_are_usable(settings))
        return EXIT_FAILURE;
    curl_global_init(CURL_GLOBAL_DEFAULT); /* before any thread starts */
    raise_descriptor_limit(settings);
    struct server server = {.stop_fd = watch_signals()};
    server.store = command_open_store(settings, true);
    if (!server.store)
        return EXIT_FAILURE;
    struct request shared = {
        .store = server.store,
        .settings = settings,
        .rate_limits = rate_limits_new(settings),
        .symbols = symbol_files_new(settings),
        .counters = counters_new(),
        .game_gauges = game_gauges_new(),
        .remote_settings = document_cache_new(server.store, ADMIN_SETTINGS_KIND),
    };
    process_mark_start(shared.counters);
    bool served = serve(&server, &shared);
    document_cache_free(shared.remote_settings);
    game_gauges_free(shared.game_gauges);
    counters_free(shared.counters);
    symbol_files_free(shared.symbols);
    rate_limits_free(shared.rate_limits);
    server.store->ops->close(server.store);
    close(server.stop_fd);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
