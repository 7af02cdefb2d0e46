#include "daemon/deliver/destination.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/deliver/names.h"
#include "daemon/deliver/sender.h"
#include "daemon/log/log.h"

#define NEVER UINT64_MAX

struct destination {
    char *app, *shown_endpoint, *label;
    struct segment_config settings;
    struct sender sender; /* used only by the thread */
    pthread_t thread;
    bool started;

    /* Guards the members below. It is never held during disk or network I/O. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct names excluded;
    uint64_t due_ns;        /* when waiting events are due to be sent */
    uint64_t not_before_ns; /* the end of the back-off */
    uint64_t deadline_ns;
    bool ended, detached;

    /* Copied from `sender` after each attempt. */
    struct retry_verdict verdict;
    uint64_t recheck_ns;
    int64_t last_delivery_ms;
};

static struct segment_config copy_settings(const struct segment_config *from)
{
    struct segment_config to = *from;
    to.endpoint = xstrdup(from->endpoint);
    to.write_key = xstrdup(from->write_key);
    to.write_key_file = to.settings_url = NULL;
    to.ca_file = xstrdup(from->ca_file);
    to.proxy = xstrdup(from->proxy);
    for (size_t i = 0; i < from->header_count; i++)
        to.headers[i] = xstrdup(from->headers[i]);
    return to;
}

static void free_settings(struct segment_config *settings)
{
    free(settings->endpoint);
    free(settings->write_key);
    free(settings->ca_file);
    free(settings->proxy);
    for (size_t i = 0; i < settings->header_count; i++)
        free(settings->headers[i]);
}

struct destination *destination_open(struct store *store, const struct app_config *config)
{
    struct destination *self = xcalloc(1, sizeof *self);
    self->app = xstrdup(config->name);
    self->settings = copy_settings(&config->segment);
    self->shown_endpoint = config_url_hidden(self->settings.endpoint);
    self->label = xprintf("%s%s%s", self->shown_endpoint, *self->app ? " for " : "", self->app);
    self->sender = (struct sender){.store = store,
                                   .http = http_open(&self->settings),
                                   .settings = &self->settings,
                                   .label = self->label};
    self->recheck_ns = self->deadline_ns = NEVER;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

const char *destination_app(const struct destination *self)
{
    return self->app;
}

/* ---- With the lock held ---- */

static void wait_until(struct destination *self, uint64_t ns)
{
    struct timespec time = {(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    if (ns == NEVER)
        pthread_cond_wait(&self->changed, &self->lock);
    else
        pthread_cond_timedwait(&self->changed, &self->lock, &time);
}

static void make_due(struct destination *self, uint64_t ns)
{
    if (ns < self->due_ns) {
        self->due_ns = ns;
        pthread_cond_broadcast(&self->changed);
    }
}

static uint64_t next_attempt_ns(const struct destination *self)
{
    if (*self->app && self->excluded.count)
        return NEVER;
    uint64_t recheck_ns = self->deadline_ns == NEVER ? self->recheck_ns : NEVER;
    return max_u64(min_u64(self->due_ns, recheck_ns), self->not_before_ns);
}

/* Releases the lock during the request. */
static void attempt(struct destination *self)
{
    struct names except = {0};
    for (size_t i = 0; i < self->excluded.count; i++)
        names_add(&except, self->excluded.items[i]);
    struct store_route route = {.app = *self->app ? self->app : NULL,
                                .except = (const char *const *)except.items,
                                .require_consent = self->settings.require_consent};
    /* From here on, a new event makes it due again and a new exclusion cancels the request. */
    self->due_ns = NEVER;
    http_resume(self->sender.http);

    pthread_mutex_unlock(&self->lock);
    struct sender_next next = sender_attempt(&self->sender, &route);
    names_free(&except);
    pthread_mutex_lock(&self->lock);

    if (next.more)
        self->due_ns = 0;
    self->not_before_ns = monotonic_ns() + next.pause_ns;
    self->verdict = self->sender.verdict;
    self->recheck_ns = sender_recheck_ns(&self->sender);
    self->last_delivery_ms = self->sender.last_delivery_ms;
}

/* ---- Taking the lock ---- */

static void *run(void *context)
{
    struct destination *self = context;
    pthread_setname_np(pthread_self(), "sender");
    pthread_mutex_lock(&self->lock);
    for (;;) {
        uint64_t now_ns = monotonic_ns(), next_ns = next_attempt_ns(self);
        if (self->deadline_ns != NEVER && max_u64(now_ns, next_ns) >= self->deadline_ns)
            break;
        if (next_ns > now_ns)
            wait_until(self, next_ns);
        else
            attempt(self);
    }
    bool detached = self->detached;
    pthread_mutex_unlock(&self->lock);

    /* The process is exiting and the TLS library may be gone. Signals are blocked: wait forever. */
    if (detached)
        pause();
    http_disconnect(self->sender.http);

    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void start_thread(struct destination *self)
{
    if (self->started || !*self->settings.endpoint)
        return;
    int error = http_start_thread(&self->thread, run, self);
    self->started = !error;
    if (error) {
        self->verdict =
            (struct retry_verdict){RETRY_SOON, "the thread that sends cannot be started",
                                   .advice = "Raise hiccupd's limit on tasks or memory."};
        log_error("%s: %s: %s", self->label, self->verdict.problem, strerror(-error));
    }
}

void destination_start(struct destination *self, struct destination *before)
{
    if (before && !strcmp(before->settings.endpoint, self->settings.endpoint)) {
        pthread_mutex_lock(&before->lock);
        self->last_delivery_ms = self->sender.last_delivery_ms = before->last_delivery_ms;
        pthread_mutex_unlock(&before->lock);
    }
    start_thread(self);
}

void destination_notify(struct destination *self, bool urgent)
{
    start_thread(self);
    pthread_mutex_lock(&self->lock);
    make_due(self, urgent ? 0 : monotonic_ns() + self->settings.flush_interval_ns);
    pthread_mutex_unlock(&self->lock);
}

void destination_exclude(struct destination *self, const char *app)
{
    pthread_mutex_lock(&self->lock);
    names_add(&self->excluded, app);
    http_cancel(self->sender.http);
    pthread_mutex_unlock(&self->lock);
}

void destination_include(struct destination *self, const char *app)
{
    pthread_mutex_lock(&self->lock);
    names_remove_one(&self->excluded, app);
    self->due_ns = 0;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

cJSON *destination_status(struct destination *self)
{
    static const char *const states[] = {[RETRY_NONE] = "ok",
                                         [RETRY_SOON] = "retrying",
                                         [RETRY_BISECT] = "fault",
                                         [RETRY_UNSURE] = "retrying",
                                         [RETRY_SLOWLY] = "fault"};
    cJSON *status = cJSON_CreateObject();
    json_add_text(status, "app", self->app);
    json_add_text(status, "endpoint", self->shown_endpoint);
    json_add_bool(status, "require_consent", self->settings.require_consent);

    pthread_mutex_lock(&self->lock);
    json_add_text(status, "state",
                  *self->settings.endpoint ? states[self->verdict.action] : "none");
    if (self->last_delivery_ms)
        json_add_int(status, "last_delivery_unix_ms", self->last_delivery_ms);
    if (self->verdict.action != RETRY_NONE) {
        uint64_t now_ns = monotonic_ns(), next_ns = next_attempt_ns(self);
        uint64_t left_ns = next_ns != NEVER && next_ns > now_ns ? next_ns - now_ns : 0;
        json_add_count(status, "retry_in_s", (left_ns + NS_PER_S - 1) / NS_PER_S);
        json_add_text(status, "problem", self->verdict.problem);
        json_add_text(status, "advice", self->verdict.advice);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

void destination_end_by(struct destination *self, uint64_t deadline_ns)
{
    pthread_mutex_lock(&self->lock);
    self->deadline_ns = deadline_ns;
    self->due_ns = 0;
    if (!deadline_ns)
        http_cancel(self->sender.http);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

bool destination_has_ended(struct destination *self)
{
    pthread_mutex_lock(&self->lock);
    bool ended = self->ended || !self->started;
    pthread_mutex_unlock(&self->lock);
    return ended;
}

void destination_close(struct destination *self)
{
    pthread_mutex_lock(&self->lock);
    while (self->started && !self->ended && monotonic_ns() < self->deadline_ns)
        wait_until(self, self->deadline_ns);
    self->deadline_ns = 0;
    http_cancel(self->sender.http);
    bool stuck = self->detached = http_is_resolving(self->sender.http);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);

    /* The thread is stuck in DNS. Its POST is cancelled, so it will not use the store again. */
    if (stuck) {
        pthread_detach(self->thread);
        return;
    }
    if (self->started)
        pthread_join(self->thread, NULL);
    http_close(self->sender.http);
    batch_free(&self->sender.batch);
    names_free(&self->excluded);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free_settings(&self->settings);
    free(self->label);
    free(self->shown_endpoint);
    free(self->app);
    free(self);
}
