#include "cli/launch/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/figure.h"
#include "cli/query/records.h"
#include "common/base/buffer.h"
#include "daemon/config/config.h"

#define MAX_SESSIONS 16

struct times {
    uint64_t frames;
    uint64_t hiccups;
    double sum_ms;
    double max_ms;
};

struct session {
    char id[PROTO_UUID_SIZE];
    char *app;
    struct times times[TIMES_KINDS];
};

struct summary {
    const char *launch_id;
    const cJSON *running;
    struct session sessions[MAX_SESSIONS];
    size_t count;
};

/* fmax turns an unknown figure into 0. */
static void add_times(struct times *times, const cJSON *report, int kind)
{
    double frames = fmax(times_get(report, kind, "samples_amount"), 0);
    times->frames += (uint64_t)frames;
    times->hiccups += (uint64_t)fmax(times_get(report, kind, "hiccups_in_thousand_frames"), 0);
    times->sum_ms += frames * fmax(times_get(report, kind, "mean_frame_time"), 0);
    times->max_ms = fmax(times_get(report, kind, "max_frame_time"), times->max_ms);
}

static bool is_ours(const struct summary *summary, const cJSON *report, const char *session_id)
{
    if (strcmp(json_get_text(report, "source", ""), "client") != 0)
        return !strcmp(json_get_text(report, "session_launch_id", ""), summary->launch_id);
    const cJSON *game;
    cJSON_ArrayForEach (game, summary->running) {
        if (!strcmp(json_get_text(game, "session_id", ""), session_id))
            return false;
    }
    return json_get_count(report, "report_index") == 0;
}

static struct session *session_of(struct summary *summary, const cJSON *event, const cJSON *report)
{
    const char *id = json_get_text(report, "session_id", "");
    for (size_t i = 0; i < summary->count; i++)
        if (!strcmp(summary->sessions[i].id, id))
            return &summary->sessions[i];
    if (summary->count == MAX_SESSIONS || !is_ours(summary, report, id))
        return NULL;
    struct session *session = &summary->sessions[summary->count++];
    snprintf(session->id, sizeof session->id, "%s", id);
    session->app = xstrdup(json_get_text(json_get(json_get(event, "context"), "app"), "name", ""));
    return session;
}

/* The last window is in `session_end`, under the keys of a report. */
static bool add_event(void *context, const struct record *record)
{
    cJSON *event = json_parse(record->json, record->size);
    const cJSON *report = json_get(event, "properties");
    struct session *session =
        json_get_count(report, "samples_amount") ? session_of(context, event, report) : NULL;
    for (int kind = 0; session && kind < TIMES_KINDS; kind++)
        add_times(&session->times[kind], report, kind);
    cJSON_Delete(event);
    return true;
}

static void print_session(const struct session *session)
{
    const struct times *all = &session->times[TIMES_FRAME];
    double played_s = all->sum_ms / 1000;
    cli_note("%s: %" PRIu64 " frame%s in %.1f s, %.1f fps", session->app, all->frames,
             PLURAL(all->frames), played_s, played_s > 0 ? (double)all->frames / played_s : 0);
    for (int kind = 0; kind < TIMES_KINDS; kind++) {
        const struct times *times = &session->times[kind];
        if (times->frames)
            cli_line(stderr, "  %-5s mean %7.2f ms, worst %7.2f ms, %" PRIu64 " hiccup%s",
                     kind == TIMES_FRAME ? "frame" : times_label(kind),
                     times->sum_ms / (double)times->frames, times->max_ms, times->hiccups,
                     PLURAL(times->hiccups));
    }
}

bool summary_print(const char *launch_id, int64_t since_ms, const cJSON *status)
{
    struct summary summary = {.launch_id = launch_id, .running = json_get(status, "games")};
    records_each(&(struct records_filter){.since_ms = since_ms}, add_event, &summary);
    for (size_t i = 0; i < summary.count; i++) {
        print_session(&summary.sessions[i]);
        free(summary.sessions[i].app);
    }
    return summary.count > 0;
}

/* By the daemon's config, if we can read it. A game of unknown name may have any section. */
static bool keeps_last_frames(const cJSON *status, const char *app)
{
    const char *path = json_get_text(status, "config", "");
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    struct buffer errors = {0};
    struct config *config = config_parse(file, path, &errors);
    buffer_free(&errors);
    fclose(file);
    if (!config)
        return true;
    bool keeps = config_for_app(config, app ? app : "")->report.session_events;
    for (size_t i = 0; !app && i < config->app_count; i++)
        keeps = keeps && config->apps[i].report.session_events;
    config_free(config);
    return keeps;
}

void summary_explain_none(const cJSON *status, const char *app, bool gl)
{
    if (keeps_last_frames(status, app))
        cli_note("no frames were recorded%s", gl ? "" : "; an OpenGL game needs --gl");
    else
        cli_note("no report was stored; with session_events = false, a game must play for a whole "
                 "interval");
}
