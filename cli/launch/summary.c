#include "cli/launch/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/launch/culprits.h"
#include "cli/query/records.h"
#include "common/events/coverage.h"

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
    struct times times[FAMILIES];
    struct coverage coverage;
};

struct summary {
    const char *launch_id;
    struct session sessions[MAX_SESSIONS];
    size_t count;
    bool has_ended;        /* any session, even one without frames */
    bool linked_has_ended; /* likewise, of a game that links the client */
    struct hiccup_set hiccups;
};

/* fmax turns a missing value, which is NaN, into 0. */
static void add_times(struct times *times, const cJSON *report, enum family family)
{
    double frames = fmax(get_family_amount(report, family, FIELD(samples_amount)), 0);
    times->frames += (uint64_t)frames;
    times->hiccups +=
        (uint64_t)fmax(get_family_amount(report, family, FIELD(hiccups_in_thousand_frames)), 0);
    times->sum_ms += frames * fmax(get_family_amount(report, family, FIELD(mean_frame_time)), 0);
    times->max_ms = fmax(get_family_amount(report, family, FIELD(max_frame_time)), times->max_ms);
}

static struct session *session_of(struct summary *summary, const cJSON *event, const cJSON *report)
{
    const char *id = json_get_text(report, FIELD(session_id), "");
    for (size_t i = 0; i < summary->count; i++)
        if (!strcmp(summary->sessions[i].id, id))
            return &summary->sessions[i];
    if (summary->count == MAX_SESSIONS ||
        !json_has_text(report, FIELD(session_launch_id), summary->launch_id))
        return NULL;
    struct session *session = &summary->sessions[summary->count++];
    snprintf(session->id, sizeof session->id, "%s", id);
    session->app = xstrdup(json_get_text(json_get(json_get(event, "context"), "app"), "name", ""));
    return session;
}

/* A `cut_report`, and `session_end` for the last window, have the keys of a report. */
static bool add_event(void *context, const struct record *record)
{
    struct summary *summary = context;
    cJSON *event = json_parse(record->json, record->size);
    const cJSON *report = json_get(event, "properties");
    bool has_frames = json_get_count(report, FIELD(samples_amount)) ||
                      json_get_count(report, FIELD(frames_total));
    struct session *session = has_frames ? session_of(summary, event, report) : NULL;
    if (session) {
        coverage_add(&session->coverage, report);
        for (enum family family = 0; family < FAMILIES; family++)
            add_times(&session->times[family], report, family);
    }
    bool ours = json_has_text(report, FIELD(session_launch_id), summary->launch_id);
    if (ours && json_has_text(event, "event", EVENT_NAME(EVENT_SESSION_END))) {
        summary->has_ended = true;
        summary->linked_has_ended |=
            json_has_text(report, FIELD(source), source_name(PROTO_SOURCE_CLIENT));
    }
    if (ours && json_has_text(event, "event", EVENT_NAME(EVENT_HICCUP)))
        hiccup_set_add_event(&summary->hiccups, record->json, record->size);
    cJSON_Delete(event);
    return true;
}

static void print_session(const struct session *session)
{
    const struct times *all = &session->times[FAMILY_PRESENT];
    double played_s = all->sum_ms / 1000;
    cli_note("%s: %" PRIu64 " frame%s in %.1f s, %.1f fps", session->app, all->frames,
             PLURAL(all->frames), played_s, played_s > 0 ? (double)all->frames / played_s : 0);
    for (size_t i = 0; i < FAMILIES; i++) {
        enum family family = family_order[i];
        const struct times *times = &session->times[family];
        if (times->frames)
            cli_line(stderr, "  %-5s mean %7.2f ms, worst %7.2f ms, %" PRIu64 " hiccup%s",
                     family == FAMILY_PRESENT ? "frame" : family_labels[family],
                     times->sum_ms / (double)times->frames, times->max_ms, times->hiccups,
                     PLURAL(times->hiccups));
    }
    uint64_t missing = coverage_missing(&session->coverage);
    if (missing)
        cli_line(stderr, "  not covered: %" PRIu64 " frame%s in no stored report", missing,
                 PLURAL(missing));
}

enum summary_result summary_print(const char *launch_id, int64_t since_ms)
{
    struct summary summary = {.launch_id = launch_id};
    records_each(&(struct records_filter){.daemon_only = true, .since_ms = since_ms}, add_event,
                 &summary);
    for (size_t i = 0; i < summary.count; i++) {
        print_session(&summary.sessions[i]);
        free(summary.sessions[i].app);
    }
    summary_print_culprits(&summary.hiccups);
    hiccup_set_free(&summary.hiccups);
    if (summary.count)
        return SUMMARY_PRINTED;
    if (summary.linked_has_ended)
        return SUMMARY_EMPTY_LINKED_SESSION;
    return summary.has_ended ? SUMMARY_EMPTY_SESSION : SUMMARY_NO_SESSION;
}
