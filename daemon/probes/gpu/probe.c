/*
 * Reports the data of a game's Vulkan timer pool: passes, barriers, GPU memory and the GPU's name.
 *
 * A game's live object gains these members, each only while it is known:
 *
 *     "gpu_passes": [{"name", "mean_time", "max_time", "overdraw"}]
 *         As in a report. It covers the open window, or the previous one until a pass arrives.
 *     "barriers": [{"pass", "resource", "before", "after", "reason", "verdict"}]
 *         The first 256 of one recent frame, in order, while the inspector is on. All are text.
 *         "reason" is "RAW", "WAR", "WAW", "FINAL" or "". "verdict" is "changes_state", or where
 *         the state does not change, "guards_write" or "redundant".
 *     "barriers_left_out": how many more that frame had
 */
#include <stdlib.h>

#include "common/events/fields.h"
#include "daemon/probes/gpu/passes.h"
#include "daemon/probes/probe.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* Sums over the open window. */
struct totals {
    struct gpu_passes passes;
    uint64_t inspected_frames;
    uint64_t barriers;
    uint64_t redundant_barriers;
    uint64_t memory_used_bytes;
    uint64_t memory_budget_bytes;
};

struct gpu {
    const struct proto_gpu *shm;
    uint64_t session;
    struct totals totals;
    cJSON *last_passes; /* of the window before, or NULL */
    cJSON *table;       /* the last consistent copy of the barriers, or NULL */
    uint32_t left_out;
};

/* The game shares the memory before it sets the version, so every hook checks the version. */
static bool readable(const struct gpu *gpu)
{
    return proto_observe(&gpu->shm->version) == PROTO_GPU_VERSION;
}

static void *start(struct probe_host *host, void *memory)
{
    struct gpu *gpu = xcalloc(1, sizeof *gpu);
    gpu->shm = memory;
    gpu->session = proto_gpu_session(host->session_id);
    return gpu;
}

static void stop(void *state)
{
    struct gpu *gpu = state;
    cJSON_Delete(gpu->last_passes);
    cJSON_Delete(gpu->table);
    free(gpu);
}

static void frame_settled(void *state, const struct frame *frame)
{
    struct gpu *gpu = state;
    struct proto_gpu_frame record;
    const proto_u64 *slot = gpu->shm->frames[frame->id % PROTO_RING_FRAMES];
    if (!readable(gpu) || proto_record_read(slot, &record, sizeof record) != frame->id ||
        record.session != gpu->session)
        return;

    struct totals *totals = &gpu->totals;
    struct proto_gpu_pass passes[PROTO_GPU_FRAME_PASSES];
    if (record.pass_count <= PROTO_GPU_FRAME_PASSES &&
        proto_gpu_log_read(gpu->shm, record.first_pass, record.pass_count, passes))
        gpu_passes_add(&totals->passes, passes, record.pass_count);
    if (record.has_barriers && record.redundant_barriers <= record.barriers) {
        totals->inspected_frames++;
        totals->barriers += record.barriers;
        totals->redundant_barriers += record.redundant_barriers;
    }
    totals->memory_used_bytes = record.memory_used_bytes;
    totals->memory_budget_bytes = record.memory_budget_bytes;
}

/* NULL if the open window has no pass. */
static cJSON *passes_json(const struct gpu *gpu)
{
    struct gpu_pass_cost costliest[GPU_PASSES_REPORTED];
    size_t count = gpu_passes_costliest(&gpu->totals.passes, costliest);
    cJSON *passes = count ? cJSON_CreateArray() : NULL;
    for (size_t i = 0; i < count; i++) {
        struct proto_gpu_name name;
        bool named = proto_record_read(gpu->shm->names[costliest[i].name], &name, sizeof name);
        TERMINATE(name.text);
        json_add(passes, NULL, gpu_pass_json(&costliest[i], named ? name.text : "(other)"));
    }
    return passes;
}

static void add_totals(const struct totals *totals, cJSON *properties)
{
    if (totals->inspected_frames) {
        double frames = (double)totals->inspected_frames;
        json_add_float(properties, FIELD(gpu_barriers_per_frame),
                       (double)totals->barriers / frames);
        json_add_float(properties, FIELD(gpu_redundant_barriers_per_frame),
                       (double)totals->redundant_barriers / frames);
    }
    if (totals->memory_budget_bytes) {
        json_add_mib(properties, FIELD(gpu_used_memory), totals->memory_used_bytes);
        json_add_mib(properties, FIELD(gpu_memory_budget), totals->memory_budget_bytes);
    }
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    (void)window;
    struct gpu *gpu = state;
    cJSON_Delete(gpu->last_passes);
    gpu->last_passes = passes_json(gpu);
    if (out && gpu->last_passes)
        json_add(out->detail, FIELD(gpu_passes), cJSON_Duplicate(gpu->last_passes, true));
    if (out)
        add_totals(&gpu->totals, out->properties);
    memset(&gpu->totals, 0, sizeof gpu->totals);
}

static void add_context(void *state, cJSON *context)
{
    const struct gpu *gpu = state;
    struct proto_gpu_device device;
    if (!readable(gpu) || !proto_record_read(gpu->shm->device, &device, sizeof device))
        return;
    TERMINATE(device.name);
    TERMINATE(device.driver);
    cJSON *member = json_child(context, "gpu");
    json_add_text(member, "name", device.name);
    json_add_text(member, "driver", device.driver);
}

static cJSON *barrier_json(struct proto_gpu_barrier *barrier)
{
    TERMINATE(barrier->pass);
    TERMINATE(barrier->resource);
    TERMINATE(barrier->before);
    TERMINATE(barrier->after);
    cJSON *row = cJSON_CreateObject();
    json_add_text(row, "pass", barrier->pass);
    json_add_text(row, "resource", barrier->resource);
    json_add_text(row, "before", barrier->before);
    json_add_text(row, "after", barrier->after);
    json_add_text(row, "reason", proto_gpu_reason_text(barrier->reason));
    json_add_text(row, "verdict",
                  barrier->verdict == PROTO_GPU_REDUNDANT      ? "redundant"
                  : barrier->verdict == PROTO_GPU_GUARDS_WRITE ? "guards_write"
                                                               : "changes_state");
    return row;
}

/* Keeps the previous copy if the game is in the middle of writing the next table. */
static void copy_table(struct gpu *gpu)
{
    struct proto_gpu_table head;
    uint64_t stamp = proto_record_read(gpu->shm->table, &head, sizeof head);
    if (!stamp || head.count > PROTO_GPU_BARRIERS)
        return;
    cJSON *table = head.session == gpu->session ? cJSON_CreateArray() : NULL;
    for (uint32_t i = 0; table && i < head.count; i++) {
        struct proto_gpu_barrier barrier;
        if (proto_record_read(gpu->shm->barriers[i], &barrier, sizeof barrier) != stamp) {
            cJSON_Delete(table);
            return;
        }
        json_add(table, NULL, barrier_json(&barrier));
    }
    cJSON_Delete(gpu->table);
    gpu->table = table;
    gpu->left_out = head.left_out;
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    (void)open;
    struct gpu *gpu = state;
    if (!readable(gpu))
        return;
    cJSON *passes = passes_json(gpu);
    if (passes || gpu->last_passes)
        json_add(game, "gpu_passes", passes ? passes : cJSON_Duplicate(gpu->last_passes, true));
    copy_table(gpu);
    if (gpu->table) {
        json_add(game, "barriers", cJSON_Duplicate(gpu->table, true));
        json_add_count(game, "barriers_left_out", gpu->left_out);
    }
}

const struct probe probe_gpu = {
    .addon = PROTO_ADDON_GPU,
    .memory_size = sizeof(struct proto_gpu),
    .start = start,
    .stop = stop,
    .frame_settled = frame_settled,
    .window_finished = window_finished,
    .add_context = add_context,
    .add_live = add_live,
};
