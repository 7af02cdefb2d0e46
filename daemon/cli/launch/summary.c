#include "daemon/cli/launch/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/buffer.h"
#include "daemon/cli/cli.h"
#include "daemon/cli/records.h"

#define MAX_SESSIONS 16

enum {
    PRESENT,
    CPU,
    GPU,
};

static const struct {
    const char *label;
    const char *prefix;
} families[] = {[PRESENT] = {"frame", "present_"}, [CPU] = {"CPU", ""}, [GPU] = {"GPU", "gpu_"}};

struct times {
    uint64_t frames;
    uint64_t hiccups;
    double sum_ms;
    double max_ms;
};

struct session {
    char id[PROTO_UUID_SIZE];
    char *app;
    struct times times[COUNT_OF(families)];
};

struct summary {
    const char *launch_id;
    const cJSON *running;
    struct session sessions[MAX_SESSIONS];
    size_t count;
};

static double figure(const cJSON *report, const char *prefix, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "%s%s", prefix, name);
    double value = json_get_number(report, key, 0);
    return value > 0 && value < 1e15 ? value : 0;
}

static void add_times(struct times *times, const cJSON *report, const char *prefix)
{
    double frames = figure(report, prefix, "samples_amount");
    double max_ms = figure(report, prefix, "max_frame_time");
    times->frames += (uint64_t)frames;
    times->hiccups += (uint64_t)figure(report, prefix, "hiccups_in_thousand_frames");
    times->sum_ms += frames * figure(report, prefix, "mean_frame_time");
    if (max_ms > times->max_ms)
        times->max_ms = max_ms;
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
    for (size_t i = 0; session && i < COUNT_OF(families); i++)
        add_times(&session->times[i], report, families[i].prefix);
    cJSON_Delete(event);
    return true;
}

static void print_session(const struct session *session)
{
    const struct times *all = &session->times[PRESENT];
    double played_s = all->sum_ms / 1000;
    cli_note("%s: %" PRIu64 " frame%s in %.1f s, %.1f fps", session->app, all->frames,
             all->frames == 1 ? "" : "s", played_s,
             played_s > 0 ? (double)all->frames / played_s : 0);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const struct times *times = &session->times[i];
        if (times->frames)
            cli_line(stderr, "  %-5s mean %7.2f ms, worst %7.2f ms, %" PRIu64 " hiccup%s",
                     families[i].label, times->sum_ms / (double)times->frames, times->max_ms,
                     times->hiccups, times->hiccups == 1 ? "" : "s");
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
