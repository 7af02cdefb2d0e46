/* For a game that also links the client: pauses its reports in a run, and serves `hiccup dt`. */
#include <stdio.h>

#include "client/dt/dt.h"
#include "proto/private.h"

/* Its address is NULL in a game without the client. */
#pragma weak hiccup_private_v1

static struct {
    bool allowed;
    const proto_u32 *current_serial;
    uint32_t serial; /* of the session that `memory` was shared with */
    struct proto_dt *memory;
    struct proto_dt_status status;
    uint64_t status_writes;
} remote;

void dt_session_pause(bool paused)
{
    if (&hiccup_private_v1)
        (paused ? hiccup_private_v1.pause : hiccup_private_v1.resume)(PROTO_PAUSE_DT);
}

/* Returns NULL once the session has ended, and in a forked child, which lacks the mapping. */
static struct proto_dt *shared_memory(void)
{
    bool current = remote.serial && proto_observe(remote.current_serial) == remote.serial;
    return current ? remote.memory : NULL;
}

/* A game that never opts in shares nothing. */
static void share_with_new_session(void)
{
    if (!remote.allowed || !remote.current_serial)
        return;
    uint32_t serial = proto_observe(remote.current_serial);
    if (serial == remote.serial)
        return;
    remote.serial = serial;
    remote.memory = hiccup_private_v1.share(PROTO_ADDON_DT, sizeof *remote.memory);
    if (remote.memory) {
        proto_publish(&remote.memory->allowed, 1);
        proto_publish(&remote.memory->version, PROTO_DT_VERSION);
    }
}

void dt_remote_allow(bool allowed)
{
    remote.allowed = allowed;
    if (allowed && &hiccup_private_v1)
        remote.current_serial = hiccup_private_v1.session_serial();
    share_with_new_session();
    struct proto_dt *memory = shared_memory();
    if (memory)
        proto_publish(&memory->allowed, allowed);
}

static void override(uint32_t *setting, uint32_t value, uint32_t min, uint32_t max)
{
    if (value >= min && value <= max)
        *setting = value;
}

bool dt_remote_take(struct proto_dt_settings *settings)
{
    share_with_new_session();
    struct proto_dt *memory = shared_memory();
    if (!memory || !remote.allowed)
        return false;
    struct proto_dt_settings asked;
    uint64_t request = proto_record_read(memory->request, &asked, sizeof asked);
    if (!request || request == remote.status.request)
        return false;
    remote.status = (struct proto_dt_status){.request = request};
    override(&settings->samples, asked.samples, 1, PROTO_DT_MAX_SAMPLES);
    override(&settings->warmup, asked.warmup, 0, PROTO_DT_MAX_WARMUP);
    override(&settings->rounds, asked.rounds, 1, PROTO_DT_MAX_ROUNDS);
    override(&settings->in_fps, asked.in_fps, 0, 1);
    return true;
}

bool dt_remote_wanted(void)
{
    struct proto_dt *memory = shared_memory();
    return memory && remote.allowed && proto_peek(&memory->request[0]) == remote.status.request &&
           hiccup_private_v1.connected();
}

void dt_remote_set_state(enum proto_dt_state state)
{
    struct proto_dt *memory = shared_memory();
    remote.status.state = state;
    if (memory)
        proto_record_write(memory->status, ++remote.status_writes, &remote.status,
                           sizeof remote.status);
}

void dt_remote_progress(const struct dt_run *run)
{
    remote.status.settings = run->settings;
    remote.status.frames_done = run->frames_done;
    remote.status.frames_total = dt_run_frames_total(run);
    dt_remote_set_state(PROTO_DT_RUNNING);
}

static void share_result(struct proto_dt_row *row, const hiccup_dt_result_double *result)
{
    *row = (struct proto_dt_row){
        .median_ms = result->median,
        .mean_ms = result->mean,
        .worst_ms = result->worst,
        .std_dev_ms = result->std_dev,
        .saving_ms = result->saving,
        .saving_low_ms = result->saving_low,
        .saving_high_ms = result->saving_high,
        .has_interval = result->has_interval,
        .significant = result->significant,
    };
    snprintf(row->name, sizeof row->name, "%s", result->name);
}

void dt_remote_finish(const struct dt_report *report, const char *text)
{
    struct proto_dt *memory = shared_memory();
    if (!memory)
        return;
    snprintf(memory->table, sizeof memory->table, "%s", text);
    if (report) {
        for (size_t i = 0; i < report->count; i++)
            share_result(&memory->rows[i], &report->results[i]);
        remote.status.row_count = (uint32_t)report->count;
        remote.status.vsync_hz = report->vsync_hz;
    }
    dt_remote_set_state(report ? PROTO_DT_DONE : PROTO_DT_FAILED);
}
