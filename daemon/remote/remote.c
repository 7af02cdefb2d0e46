#include "daemon/remote/remote.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/log/log.h"
#include "daemon/remote/cache.h"
#include "daemon/remote/fetch.h"

/* One URL. A reload that drops the URL keeps it, so its file applies again if the URL returns. */
struct source {
    struct list link;
    struct remote *remote;
    char *url, *shown_url;
    bool in_config;

    struct remote_settings *settings; /* the last good file, or NULL */
    int64_t fetched_unix_ms;
    char *problem; /* of the last attempt, or "" */
    uint64_t due_ns;

    struct fetch *fetch; /* NULL unless one is under way, for the player below */
    uid_t uid;
    char app[PROTO_NAME_SIZE];
};

/* A game that is turned off here, or has no endpoint, sends nothing. So it fetches nothing. */
static bool has_source(const struct app_config *app)
{
    return app->enabled && *app->segment.endpoint && *app->segment.settings_url;
}

static struct source *find_source(const struct remote *remote, const struct app_config *app)
{
    if (has_source(app))
        LIST_EACH (struct source, source, &remote->sources)
            if (!strcmp(source->url, app->segment.settings_url))
                return source;
    return NULL;
}

static void use_source(struct remote *remote, const struct app_config *app)
{
    if (!has_source(app))
        return;
    struct source *source = find_source(remote, app);
    if (!source) {
        source = xcalloc(1, sizeof *source);
        source->remote = remote;
        source->url = xstrdup(app->segment.settings_url);
        source->shown_url = config_url_hidden(source->url);
        source->problem = xstrdup("");
        list_append(&remote->sources, &source->link);
    }
    source->in_config = true;
}

void remote_configure(struct remote *remote, const struct config *config)
{
    remote->config = config;
    LIST_EACH (struct source, source, &remote->sources)
        source->in_config = false;
    use_source(remote, &config->defaults);
    for (size_t i = 0; i < config->app_count; i++)
        use_source(remote, &config->apps[i]);
}

void remote_open(struct remote *remote, const struct config *config)
{
    list_init(&remote->sources);
    remote_configure(remote, config);
    LIST_EACH (struct source, source, &remote->sources) {
        source->settings = cache_load(remote->state_dir, source->url, &source->fetched_unix_ms);
        /* A game that plays on through our restart waits for the rest of its hour. */
        int64_t age_ms = unix_ms() - source->fetched_unix_ms;
        if (age_ms >= 0 && (uint64_t)age_ms < REMOTE_PERIOD_NS / NS_PER_MS)
            source->due_ns = monotonic_ns() + REMOTE_PERIOD_NS - (uint64_t)age_ms * NS_PER_MS;
    }
}

void remote_stop(struct remote *remote)
{
    remote->stopped = true;
    LIST_EACH (struct source, source, &remote->sources) {
        if (source->fetch)
            fetch_abandon(source->fetch);
        source->fetch = NULL;
    }
}

void remote_close(struct remote *remote)
{
    remote_stop(remote);
    LIST_EACH (struct source, source, &remote->sources) {
        list_remove(&source->link);
        free(source->url);
        free(source->shown_url);
        free(source->settings);
        free(source->problem);
        free(source);
    }
}

struct app_config remote_config_for(const struct remote *remote, const char *app,
                                    const char *version)
{
    struct app_config config = *config_for_app(remote->config, app);
    const struct source *source = find_source(remote, &config);
    struct remote_limits limits = remote_settings_for(source ? source->settings : NULL, version);
    config.enabled &= limits.enabled;
    config.report.stacks &= limits.stacks;
    config.report.interval_ns = max_u64(config.report.interval_ns, limits.interval_ns);
    config.segment.sample_rate = fmin(config.segment.sample_rate, limits.sample_rate);
    return config;
}

/* Logs a problem when it begins or changes, and when it ends. */
static void set_problem(struct source *source, const char *problem)
{
    if (!strcmp(source->problem, problem))
        return;
    if (*problem)
        log_warning("settings from %s: %s", source->shown_url, problem);
    else
        log_info("settings from %s: the file is good again", source->shown_url);
    free(source->problem);
    source->problem = xstrdup(problem);
}

static void fetched(void *context, struct remote_settings *settings, const char *problem)
{
    struct source *source = context;
    source->fetch = NULL;
    if (settings || *problem)
        set_problem(source, problem);
    if (!settings)
        return;
    free(source->settings);
    source->settings = settings;
    source->fetched_unix_ms = unix_ms();
    source->remote->changed(source->remote->context);
}

void remote_refresh(struct remote *remote, const struct store_player *player, bool game_starts,
                    uint64_t now_ns)
{
    const struct app_config *app = config_for_app(remote->config, player->app);
    struct source *source = find_source(remote, app);
    if (!source || source->fetch || remote->stopped || (!game_starts && now_ns < source->due_ns))
        return;
    source->due_ns = now_ns + REMOTE_PERIOD_NS;
    source->uid = player->uid;
    snprintf(source->app, sizeof source->app, "%s", player->app);
    source->fetch = fetch_start(remote->loop, &app->segment, remote->state_dir, fetched, source);
}

void remote_cancel(struct remote *remote, const struct store_player *player)
{
    LIST_EACH (struct source, source, &remote->sources) {
        if (source->fetch && source->uid == player->uid && !strcmp(source->app, player->app)) {
            fetch_cancel(source->fetch);
            source->due_ns = 0; /* another game may have counted on this fetch */
        }
    }
}

bool remote_is_fetching(const struct remote *remote, const char *app)
{
    const struct source *source = find_source(remote, config_for_app(remote->config, app));
    return source && source->fetch;
}

cJSON *remote_status(const struct remote *remote)
{
    cJSON *list = cJSON_CreateArray();
    LIST_EACH (struct source, source, &remote->sources) {
        if (!source->in_config)
            continue;
        cJSON *status = json_add(list, NULL, cJSON_CreateObject());
        json_add_text(status, "url", source->shown_url);
        if (source->settings)
            json_add_int(status, "fetched_unix_ms", source->fetched_unix_ms);
        if (*source->problem)
            json_add_text(status, "problem", source->problem);
    }
    return list;
}
