#include "server/alerts/watcher.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/alerts/checks.h"
#include "server/alerts/lease.h"
#include "server/alerts/outbox.h"
#include "server/alerts/webhook.h"
#include "server/api/call.h"
#include "server/base/counters.h"
#include "server/base/log.h"

/* The longest time between two looks at the lease and the outbox, and the first wait to retry. */
#define MAX_TURN_MS 10000
#define MAX_BACKOFF_MS (15 * UINT64_C(60000))
#define MAX_RETRY_AFTER_S (6 * UINT64_C(3600))

struct watcher {
    struct request shared;
    char *name;
    int stop_fd;
    uint64_t turn_ms;
    uint64_t next_check_ns;
    uint64_t started_ms;
};

static bool is_stopping(const struct watcher *watcher)
{
    return poll(&(struct pollfd){.fd = watcher->stop_fd, .events = POLLIN}, 1, 0) > 0;
}

static bool may_act(const struct watcher *watcher)
{
    return !is_stopping(watcher) && lease_hold(watcher->shared.store, watcher->name, unix_ms());
}

static void take_app(void *names, const struct app_info *app)
{
    if (app->has_events)
        json_add_text(names, NULL, app->name);
}

static void start_checks(struct watcher *watcher, struct checks *checks)
{
    struct store *store = watcher->shared.store;
    watcher->next_check_ns = monotonic_ns() + store->settings->alert_interval_ns;
    cJSON *names = cJSON_CreateArray();
    store->queries->each_app(store, take_app, names);
    for (const cJSON *name = names->child; name; name = name->next)
        if (has_webhook(settings_alerts(store->settings, name->valuestring)))
            checks_start(checks, name->valuestring);
    cJSON_Delete(names);
}

static const char *app_of(const cJSON *record)
{
    return json_get_text(json_get(record, "alert"), "app", "");
}

static void set_retry(cJSON *record, uint64_t wait_ms)
{
    json_add_int(record, "attempted_ms", unix_ms());
    json_add_count(record, "wait_ms", wait_ms);
}

/* A restart ends the wait, since the URL may have changed. So does a clock that went back. */
static bool must_wait(const struct watcher *watcher, const cJSON *record)
{
    uint64_t attempted_ms = json_get_count(record, "attempted_ms");
    return attempted_ms >= watcher->started_ms &&
           (uint64_t)unix_ms() - attempted_ms < json_get_count(record, "wait_ms");
}

/* Stores the attempt first, or an alert would be posted at every turn while the store is full. */
static bool post(struct watcher *watcher, cJSON *record)
{
    struct store *store = watcher->shared.store;
    const cJSON *alert = json_get(record, "alert");
    const char *app = app_of(record), *id = json_get_text(alert, "id", "");
    uint64_t attempts = json_get_count(record, "attempts");
    uint64_t backoff_ms = min_u64(watcher->turn_ms << min_u64(attempts, 32), MAX_BACKOFF_MS);
    json_add_count(record, "attempts", attempts + 1);
    set_retry(record, backoff_ms);
    if (outbox_update(store, record) != 0)
        return false;

    struct attempt attempt =
        webhook_post(settings_alerts(store->settings, app), alert, watcher->stop_fd);
    bool failed = *attempt.failure;
    counters_add(watcher->shared.counters, COUNTER_ALERT_POSTS,
                 LABELS(app, failed ? "failed" : "sent"), 1);
    if (failed) {
        log_warning("cannot post the alert %s of %s: %s", id, app, attempt.failure);
        uint64_t asked_ms = min_u64((uint64_t)attempt.retry_after_s, MAX_RETRY_AFTER_S) * 1000;
        set_retry(record, max_u64(backoff_ms, asked_ms));
        json_add_text(record, "failure", attempt.failure);
    } else {
        log_info("posted the alert %s of %s: %s", id, app, json_get_text(alert, "kind", ""));
        json_add_time(record, "sent", unix_ms());
    }
    return outbox_update(store, record) == 0 && !failed;
}

/*
 * The game's record to post next, or NULL. All of them wait while one does, since they share the
 * webhook. The least tried comes first, so that one which the webhook refuses blocks no other.
 */
static cJSON *next_record(const struct watcher *watcher, const cJSON *records, const char *app)
{
    cJSON *next = NULL;
    for (cJSON *record = records->child; record; record = record->next) {
        if (strcmp(app_of(record), app) != 0 || json_get(record, "sent"))
            continue;
        if (must_wait(watcher, record))
            return NULL;
        if (!next || json_get_count(record, "attempts") < json_get_count(next, "attempts"))
            next = record;
    }
    return next;
}

static void post_waiting(struct watcher *watcher)
{
    struct store *store = watcher->shared.store;
    cJSON *records = cJSON_CreateArray();
    outbox_read_waiting(store, NULL, records);
    const char *app = "";
    for (const cJSON *first = records->child; first; first = first->next) {
        if (!strcmp(app, app_of(first)))
            continue;
        app = app_of(first);
        cJSON *record;
        while (has_webhook(settings_alerts(store->settings, app)) &&
               (record = next_record(watcher, records, app)) && may_act(watcher) &&
               post(watcher, record))
            continue;
    }
    cJSON_Delete(records);
}

void *watcher_run(void *context)
{
    struct watcher *watcher = context;
    if (!settings_have_any_webhook(watcher->shared.settings))
        return NULL;
    struct checks *checks = checks_new(&watcher->shared);
    if (!checks) {
        log_error("cannot start the threads for alerts");
        return NULL;
    }
    struct pollfd wakers[] = {{watcher->stop_fd, POLLIN, 0}, {checks_fd(checks), POLLIN, 0}};
    for (; !is_stopping(watcher); poll(wakers, COUNT_OF(wakers), (int)watcher->turn_ms)) {
        bool has_lease = may_act(watcher);
        checks_collect(checks, has_lease);
        if (has_lease && monotonic_ns() >= watcher->next_check_ns)
            start_checks(watcher, checks);
        if (has_lease)
            post_waiting(watcher);
    }
    lease_release(watcher->shared.store, watcher->name);
    checks_free(checks);
    return NULL;
}

struct watcher *watcher_new(const struct request *shared, const char *address, int stop_fd)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    *watcher = (struct watcher){
        .shared = *shared,
        .name = xprintf("%s %s", host, address),
        .stop_fd = stop_fd,
        .turn_ms = min_u64(shared->settings->alert_interval_ns / NS_PER_MS, MAX_TURN_MS),
        .started_ms = (uint64_t)unix_ms(),
    };
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    free(watcher->name);
    free(watcher);
}
