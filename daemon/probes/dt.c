/*
 * Passes requests of `hiccup dt` to the game's differential timer, and its results back.
 * docs/protocol.md lists them. A run belongs to the connection that started it.
 */
#include <stdlib.h>

#include "daemon/probes/probe.h"
#include "proto/dt.h"

struct dt_probe {
    const struct probe_host *host;
    struct proto_dt *memory;
    const void *tool; /* the connection that started the run, or NULL */
    uint64_t request;
    struct proto_dt_status status; /* the last consistent copy that belongs to `request` */
};

static void *start(struct probe_host *host, void *memory)
{
    struct dt_probe *probe = xcalloc(1, sizeof *probe);
    probe->host = host;
    probe->memory = memory;
    /* Clear any request left by a daemon that died during a run. The game may not have noticed. */
    proto_publish(&probe->memory->request[0], 0);
    return probe;
}

static void withdraw(struct dt_probe *probe)
{
    /* Clear only our own request: the memory outlives a session, and the next may be using it. */
    if (probe->tool && proto_peek(&probe->memory->request[0]) == probe->request)
        proto_publish(&probe->memory->request[0], 0);
    probe->tool = NULL;
}

static void stop(void *state)
{
    withdraw(state);
    free(state);
}

static void tool_left(void *state, const void *tool)
{
    struct dt_probe *probe = state;
    if (probe->tool == tool)
        withdraw(probe);
}

static int refuse(cJSON *reply, int error, const char *sentence)
{
    json_add_text(reply, "error", sentence);
    return -error;
}

static bool read_setting(const cJSON *request, const char *key, uint32_t min, uint32_t max,
                         uint32_t *out)
{
    *out = PROTO_DT_UNSET;
    if (!json_get(request, key))
        return true;
    double value = json_get_number(request, key, -1);
    if (!(value >= min && value <= max))
        return false;
    *out = (uint32_t)value;
    return *out == value;
}

static int start_run(struct dt_probe *probe, const void *tool, const cJSON *request, cJSON *reply)
{
    if (probe->tool)
        return refuse(reply, EBUSY, "another 'hiccup dt' is measuring the game");
    struct proto_dt_settings settings = {.in_fps = json_get_bool(request, "fps")};
    if (!read_setting(request, "samples", 1, PROTO_DT_MAX_SAMPLES, &settings.samples) ||
        !read_setting(request, "warmup", 0, PROTO_DT_MAX_WARMUP, &settings.warmup) ||
        !read_setting(request, "rounds", 1, PROTO_DT_MAX_ROUNDS, &settings.rounds))
        return refuse(reply, EINVAL, "samples, warmup or rounds is no whole number in its range");
    probe->tool = tool;
    /* Ids come from the clock, so that they stay unique across restarts of the daemon. */
    probe->request = max_u64(monotonic_ns(), probe->request + 1);
    probe->status = (struct proto_dt_status){0};
    proto_record_write(probe->memory->request, probe->request, &settings, sizeof settings);
    return 0;
}

static void add_row(cJSON *results, struct proto_dt_row row, bool baseline)
{
    row.name[sizeof row.name - 1] = '\0';
    cJSON *result = json_add(results, NULL, cJSON_CreateObject());
    json_add_text(result, "name", row.name);
    json_add_float(result, "median_ms", row.median_ms);
    json_add_float(result, "mean_ms", row.mean_ms);
    json_add_float(result, "worst_ms", row.worst_ms);
    json_add_float(result, "std_dev_ms", row.std_dev_ms);
    if (!baseline)
        json_add_float(result, "saving_ms", row.saving_ms);
    if (row.has_interval) {
        json_add_float(result, "saving_low_ms", row.saving_low_ms);
        json_add_float(result, "saving_high_ms", row.saving_high_ms);
        json_add_bool(result, "significant", row.significant);
    }
}

static void add_table(const struct dt_probe *probe, cJSON *reply, const char *key)
{
    char *copy = xprintf("%.*s", (int)PROTO_DT_TABLE_SIZE - 1, probe->memory->table);
    json_add_text(reply, key, copy);
    free(copy);
}

static void add_report(const struct dt_probe *probe, cJSON *reply)
{
    const struct proto_dt_status *status = &probe->status;
    cJSON *report = cJSON_CreateObject();
    json_add_text(report, "app", probe->host->app);
    json_add_count(report, "samples", status->settings.samples);
    json_add_count(report, "warmup", status->settings.warmup);
    json_add_count(report, "rounds", status->settings.rounds);
    if (status->vsync_hz)
        json_add_count(report, "vsync_hz", status->vsync_hz);
    cJSON *results = json_add(report, "results", cJSON_CreateArray());
    for (size_t i = 0; i < min_u64(status->row_count, PROTO_DT_MAX_ROWS); i++)
        add_row(results, probe->memory->rows[i], i == 0);
    /* Sent as a string: if the tool parsed and printed it again, 15.0 would become 15. */
    char *text = json_print(report);
    json_add_text(reply, "report", text);
    free(text);
    cJSON_Delete(report);
    add_table(probe, reply, "table");
}

static int poll_run(struct dt_probe *probe, const void *tool, cJSON *reply)
{
    if (probe->tool != tool)
        return refuse(reply, ESRCH, "this connection has started no run");
    struct proto_dt_status status;
    if (proto_record_read(probe->memory->status, &status, sizeof status) &&
        status.request == probe->request)
        probe->status = status;
    json_add_count(reply, "frames_done", probe->status.frames_done);
    json_add_count(reply, "frames_total", probe->status.frames_total);
    if (probe->status.state <= PROTO_DT_RUNNING)
        return 0;

    withdraw(probe);
    switch (probe->status.state) {
    case PROTO_DT_DONE:
        add_report(probe, reply);
        return 0;
    case PROTO_DT_FAILED:
        add_table(probe, reply, "error");
        return -EIO;
    case PROTO_DT_BUSY:
        return refuse(reply, EBUSY, "the game is in a run of its own");
    default:
        return refuse(reply, ECANCELED, "the game cancelled the run");
    }
}

static int answer(void *state, const void *tool, uid_t uid, const cJSON *request, cJSON *reply)
{
    struct dt_probe *probe = state;
    /* Root may see every game, but a run changes what the player sees. */
    if (uid != probe->host->uid)
        return refuse(reply, EPERM, "only the game's own user may measure it");
    uint32_t version = proto_observe(&probe->memory->version);
    if (version > PROTO_DT_VERSION)
        return refuse(reply, EPROTO, "the game's differential timer is newer than this daemon");
    if (!version || !proto_peek(&probe->memory->allowed))
        return refuse(reply, ENOTSUP, "the game does not allow remote runs");

    const char *action = json_get_text(request, "action", "");
    if (!strcmp(action, "check"))
        return 0;
    if (!strcmp(action, "start"))
        return start_run(probe, tool, request, reply);
    if (!strcmp(action, "poll"))
        return poll_run(probe, tool, reply);
    return refuse(reply, EINVAL, "the action is none of check, start and poll");
}

const struct probe probe_dt = {
    .addon = PROTO_ADDON_DT,
    .memory_size = sizeof(struct proto_dt),
    .start = start,
    .stop = stop,
    .command = "dt",
    .answer = answer,
    .tool_left = tool_left,
};
