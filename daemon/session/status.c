/* A session as the tool sees it. */
#include <math.h>

#include "daemon/session/events.h"

/* The settings in force, and the names of those that the remote settings have turned down. */
static void add_settings(const struct session *session, cJSON *game)
{
    const struct checkpoint *state = &session->state;
    const struct remote *remote = session->sessions->remote;
    const struct app_config *local = config_for_app(remote->config, state->app);
    struct app_config app = remote_config_for(remote, state->app, state->app_version);
    json_add_bool(game, "enabled", app.enabled);
    json_add_float(game, "sample_rate", fmin(app.segment.sample_rate, state->sample_rate));
    json_add_float(game, "interval_s", (double)app.report.interval_ns / 1e9);
    json_add_bool(game, "stacks", app.report.stacks && app.report.causes);

    cJSON *names = json_add(game, "set_remotely", cJSON_CreateArray());
    if (app.enabled != local->enabled)
        json_add_text(names, NULL, "enabled");
    if (app.segment.sample_rate < fmin(local->segment.sample_rate, state->sample_rate))
        json_add_text(names, NULL, "sample_rate");
    if (app.report.interval_ns != local->report.interval_ns)
        json_add_text(names, NULL, "interval");
    if (app.report.stacks != local->report.stacks)
        json_add_text(names, NULL, "stacks");
}

cJSON *session_status(const struct session *session)
{
    static const struct {
        unsigned bit;
        const char *name;
    } reasons[] = {
        {PROTO_PAUSE_NOT_READY, "not_ready"},
        {PROTO_PAUSE_LOADING, "loading"},
        {PROTO_PAUSE_UNFOCUSED, "unfocused"},
        {PROTO_PAUSE_DT, "dt"},
    };
    const struct checkpoint *state = &session->state;
    const struct window *open = session->windower.open;
    cJSON *game = cJSON_CreateObject();
    json_add_text(game, "app", state->app);
    json_add_text(game, "app_version", state->app_version);
    json_add_text(game, "session_id", state->session_id);
    json_add_text(game, "source", source_name(state->source));
    json_add_int(game, "pid", state->pid);
    json_add_count(game, "uid", state->uid);
    json_add_count(game, "frames", session->windower.position);
    json_add_count(game, "reports", state->account.reports);
    json_add_count(game, "frames_lost", state->account.lost + open->lost);
    add_settings(session, game);
    json_add_float(game, "played_s", (double)window_played_ns(open) / 1e9);

    cJSON *paused = json_add(game, "paused", cJSON_CreateArray());
    uint32_t bits = proto_observe(&session->shm->game.pause_reasons);
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (bits & reasons[i].bit)
            json_add_text(paused, NULL, reasons[i].name);
    return game;
}

cJSON *session_live(struct session *session)
{
    cJSON *game = session_status(session), *window = json_child(game, "window");
    struct key_totals totals;
    session_sample(session, session->windower.position + 1, window, &totals, window);

    cJSON *recent = json_add(game, "recent_intervals_ms", cJSON_CreateArray());
    uint64_t count = session->recent_count;
    for (uint64_t i = count - min_u64(count, SESSION_RECENT_FRAMES); i < count; i++)
        json_add_ms(recent, NULL, session->recent_ns[i % SESSION_RECENT_FRAMES]);
    if (session->last_report)
        json_add(game, "last_report", cJSON_Duplicate(session->last_report, true));
    PROBES_CALL(&session->probes, add_live, session->windower.open, game);
    return game;
}
