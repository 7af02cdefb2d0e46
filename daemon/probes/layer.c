/* What the Vulkan layer adds to a session: the GPU, the swapchain, pipelines and threads. */
#include <stdlib.h>

#include "daemon/probes/handoff.h"
#include "daemon/probes/overdue.h"

struct layer_probe {
    struct probe_host *host;
    const struct proto_layer *shm;
    struct handoff handoff;
    struct proto_layer_frame last; /* a width of 0 before the first */
    uint64_t window_pipelines;
    uint64_t window_pipeline_ns;
};

/* The names of VkPresentModeKHR, without Vulkan's headers. */
static const char *present_mode_name(uint32_t mode)
{
    static const struct {
        uint32_t mode;
        const char *name;
    } modes[] = {
        {0, "immediate"},
        {1, "mailbox"},
        {2, "fifo"},
        {3, "fifo_relaxed"},
        {1000111000, "shared_demand_refresh"},
        {1000111001, "shared_continuous_refresh"},
        {1000361000, "fifo_latest_ready"},
        {PROTO_LAYER_PRESENT_OPENGL, "opengl"},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (modes[i].mode == mode)
            return modes[i].name;
    return "other";
}

/* Checked each time: the daemon may get the memory before the layer has filled it in. */
static bool is_readable(const struct layer_probe *probe)
{
    return proto_observe(&probe->shm->version) == PROTO_LAYER_VERSION;
}

static void *start(struct probe_host *host, void *memory)
{
    if (host->source != PROTO_SOURCE_LAYER)
        return NULL;
    struct layer_probe *probe = xcalloc(1, sizeof *probe);
    probe->host = host;
    probe->shm = memory;
    handoff_init(&probe->handoff, host, memory);
    host->handoff = &probe->handoff;
    return probe;
}

static void stop(void *state)
{
    struct layer_probe *probe = state;
    probe->host->handoff = NULL;
    handoff_free(&probe->handoff);
    free(probe);
}

static void before_read(void *state, uint64_t now_ns)
{
    struct layer_probe *probe = state;
    if (!is_readable(probe))
        return;
    /* The layer of 0.1.0 gives its launch's id only here. */
    if (!*probe->host->launch_id)
        memcpy(probe->host->launch_id, probe->shm->launch_id, PROTO_UUID_SIZE - 1);
    handoff_update(&probe->handoff, now_ns);
}

static void frame_overdue(void *state, const struct overdue_sample *sample)
{
    struct layer_probe *probe = state;
    handoff_add_stall(&probe->handoff, sample->weight_ns);
}

static void frame_settled(void *state, const struct frame *frame)
{
    struct layer_probe *probe = state;
    const proto_u64 *record = probe->shm->frames[frame->id % PROTO_LAYER_FRAMES];
    struct proto_layer_frame details;
    if (!is_readable(probe) || proto_record_read(record, &details, sizeof details) != frame->id)
        return;
    probe->last = details;
    probe->window_pipelines += details.pipelines;
    probe->window_pipeline_ns += min_u64(details.pipeline_ns, PROTO_MAX_TIME_NS);
}

static void describe_window(const struct layer_probe *probe, cJSON *properties)
{
    if (!probe->last.width)
        return;
    json_add_count(properties, FIELD(present_width), probe->last.width);
    json_add_count(properties, FIELD(present_height), probe->last.height);
    json_add_text(properties, FIELD(present_mode), present_mode_name(probe->last.present_mode));
    json_add_count(properties, FIELD(gpu_pipelines_created), probe->window_pipelines);
    json_add_ms(properties, FIELD(gpu_pipeline_creation_time), probe->window_pipeline_ns);
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    (void)window;
    struct layer_probe *probe = state;
    if (out)
        describe_window(probe, out->properties);
    probe->window_pipelines = probe->window_pipeline_ns = 0;
}

static void session_ended(void *state, cJSON *properties)
{
    const struct layer_probe *probe = state;
    if (!is_readable(probe))
        return;
    json_add_count(properties, FIELD(session_pipelines_created),
                   proto_peek(&probe->shm->pipelines));
    json_add_ms(properties, FIELD(session_pipeline_creation_time),
                proto_peek(&probe->shm->pipeline_ns));
}

static void add_context(void *state, cJSON *context)
{
    const struct layer_probe *probe = state;
    struct proto_gpu_device gpu;
    if (!is_readable(probe) || !proto_record_read(probe->shm->gpu, &gpu, sizeof gpu))
        return;
    gpu.name[sizeof gpu.name - 1] = gpu.driver[sizeof gpu.driver - 1] = '\0';
    cJSON *object = json_child(context, "gpu");
    json_add_text(object, "name", gpu.name);
    json_add_text(object, "driver", gpu.driver);
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    (void)open;
    describe_window(state, json_child(game, "window"));
}

static void describe_freeze(void *state, struct probe_freeze *freeze)
{
    const struct layer_probe *probe = state;
    freeze->in_vulkan_call = is_readable(probe) && proto_peek(&probe->shm->calls);
    freeze->waits_for_display = is_readable(probe) && proto_peek(&probe->shm->display_calls);
}

const struct probe probe_layer = {
    .addon = PROTO_ADDON_LAYER,
    .memory_size = sizeof(struct proto_layer),
    .start = start,
    .stop = stop,
    .before_read = before_read,
    .frame_overdue = frame_overdue,
    .frame_settled = frame_settled,
    .window_finished = window_finished,
    .session_ended = session_ended,
    .add_context = add_context,
    .add_live = add_live,
    .describe_freeze = describe_freeze,
};
