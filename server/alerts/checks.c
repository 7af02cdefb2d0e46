#include "server/alerts/checks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/alerts/alert.h"
#include "server/alerts/outbox.h"
#include "server/base/counters.h"
#include "server/http/workers.h"

#define THREADS 2

struct checks {
    struct request *shared;
    struct workers *workers;
    int done_fd;
    struct list started;
};

struct check {
    struct list link;
    struct job job;
    struct request *shared;
    char *app;
    int64_t time_ms;
    cJSON *alerts; /* NULL if the store failed */
};

static void run_check(struct job *job)
{
    struct check *check = CONTAINER_OF(job, struct check, job);
    struct store *store = check->shared->store;
    struct call call = {.request = check->shared, .queries = store->queries};
    if (call.queries->begin(store, check->app, &call.snapshot, &call.app) != 0)
        return;
    check->time_ms = unix_ms();
    struct reading reading;
    reading_make(&reading, &call, check->time_ms);
    struct symptoms symptoms =
        rules_apply(&reading.recent, settings_alerts(store->settings, check->app));
    cJSON *alerts = cJSON_CreateArray();
    for (size_t i = 0; i < symptoms.count; i++)
        json_add(alerts, NULL, alert_make(&reading, &symptoms.items[i], check->time_ms));
    free(symptoms.items);
    reading_free(&reading);

    /* After an error, the reading may lack a part of the sessions. */
    if (call.queries->end(call.snapshot) == 0)
        check->alerts = alerts;
    else
        cJSON_Delete(alerts);
}

static void free_check(struct check *check)
{
    list_remove(&check->link);
    cJSON_Delete(check->alerts);
    free(check->app);
    free(check);
}

struct checks *checks_new(struct request *shared)
{
    struct checks *checks = xcalloc(1, sizeof *checks);
    *checks = (struct checks){.shared = shared, .done_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    list_init(&checks->started);
    if (checks->done_fd >= 0)
        checks->workers = workers_start(THREADS, run_check, checks->done_fd);
    if (checks->workers)
        return checks;
    checks_free(checks);
    return NULL;
}

void checks_free(struct checks *checks)
{
    workers_stop(checks->workers);
    LIST_EACH (struct check, check, &checks->started)
        free_check(check);
    if (checks->done_fd >= 0)
        close(checks->done_fd);
    free(checks);
}

void checks_start(struct checks *checks, const char *app)
{
    LIST_EACH (struct check, check, &checks->started)
        if (!strcmp(check->app, app))
            return;
    struct check *check = xcalloc(1, sizeof *check);
    *check = (struct check){.shared = checks->shared, .app = xstrdup(app)};
    list_append(&checks->started, &check->link);
    workers_submit(checks->workers, &check->job);
}

int checks_fd(const struct checks *checks)
{
    return checks->done_fd;
}

void checks_collect(struct checks *checks, bool raises)
{
    const struct request *shared = checks->shared;
    eventfd_t count;
    eventfd_read(checks->done_fd, &count);
    for (struct job *job; (job = workers_take_finished(checks->workers));) {
        struct check *check = CONTAINER_OF(job, struct check, job);
        if (raises && check->alerts &&
            outbox_raise(shared->store, check->app, check->alerts, check->time_ms) >= 0)
            counters_set(shared->counters, GAUGE_ALERT_CHECK_TIME, LABELS(check->app),
                         (double)check->time_ms / 1e3);
        free_check(check);
    }
}
