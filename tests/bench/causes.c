/* The confusion table: a 144 fps game plants real stalls, and the reports say what they were. */
#include <hiccup.h>
#include <math.h>
#include <time.h>

#include "daemon/probes/causes/cause.h"
#include "tests/support/headless.h"
#include "tests/support/rig.h"
#include "tests/support/stalls.h"
#include "tests/support/table.h"
#include "vulkan_game/particles.comp.h"

#define ROUNDS 30U
#define SHORTEST_MS 80.0
#define LONGEST_MS 500.0
#define FRAME_NS (NS_PER_S / 144)
#define GPU_LAG_FRAMES 2
#define BUFFER_BYTES (4 * MIB)

static struct {
    struct headless vk;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkQueryPool timestamps;
    VkShaderModule shader;
    VkDescriptorSetLayout bindings;
    VkPipelineLayout layout;
    uint64_t frame_ns; /* of the frame under way */
} gpu;

static void open_gpu(void)
{
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    gpu.vk = headless_open((struct headless_options){0});
    VkDevice device = gpu.vk.device;
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = BUFFER_BYTES,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = BUFFER_BYTES};
    VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    VK_OK(vkCreateBuffer(device, &buffer, NULL, &gpu.buffer));
    VK_OK(vkAllocateMemory(device, &memory, NULL, &gpu.memory));
    VK_OK(vkBindBufferMemory(device, gpu.buffer, gpu.memory, 0));
    VK_OK(vkCreateQueryPool(device, &queries, NULL, &gpu.timestamps));

    VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof particles_comp,
                                       .pCode = particles_comp};
    VkDescriptorSetLayoutCreateInfo bindings = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &gpu.bindings,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 8}};
    VK_OK(vkCreateShaderModule(device, &shader, NULL, &gpu.shader));
    VK_OK(vkCreateDescriptorSetLayout(device, &bindings, NULL, &gpu.bindings));
    VK_OK(vkCreatePipelineLayout(device, &layout, NULL, &gpu.layout));
}

static void close_gpu(void)
{
    VkDevice device = gpu.vk.device;
    vkDestroyPipelineLayout(device, gpu.layout, NULL);
    vkDestroyDescriptorSetLayout(device, gpu.bindings, NULL);
    vkDestroyShaderModule(device, gpu.shader, NULL);
    vkDestroyQueryPool(device, gpu.timestamps, NULL);
    vkDestroyBuffer(device, gpu.buffer, NULL);
    vkFreeMemory(device, gpu.memory, NULL);
    headless_close(&gpu.vk);
}

/* The game gives the GPU's timestamps and does not report its wait. lavapipe ticks in ns. */
static void stall_on_gpu(uint64_t ns)
{
    static uint64_t fill_ns = NS_PER_MS;
    for (uint64_t end_ns = monotonic_ns() + ns, start_ns; (start_ns = monotonic_ns()) < end_ns;) {
        uint64_t fills = max_u64((end_ns - start_ns) / fill_ns, 1);
        VkCommandBuffer cmd = headless_commands(&gpu.vk, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        vkCmdResetQueryPool(cmd, gpu.timestamps, 0, 2);
        vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, gpu.timestamps, 0);
        for (uint32_t i = 0; i < fills; i++)
            vkCmdFillBuffer(cmd, gpu.buffer, 0, BUFFER_BYTES, i);
        vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, gpu.timestamps, 1);
        headless_run(&gpu.vk, cmd);
        uint64_t ticks[2];
        VK_OK(vkGetQueryPoolResults(gpu.vk.device, gpu.timestamps, 0, 2, sizeof ticks, ticks,
                                    sizeof *ticks,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
        gpu.frame_ns += ticks[1] - ticks[0];
        fill_ns = 1 + (monotonic_ns() - start_ns) / fills;
        vkFreeCommandBuffers(gpu.vk.device, gpu.vk.command_pool, 1, &cmd);
    }
}

/* Each call is timed and noted, as the layer does it. */
static void stall_compiling(uint64_t ns)
{
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = gpu.shader,
                  .pName = "main"},
        .layout = gpu.layout,
    };
    for (uint64_t end_ns = monotonic_ns() + ns, start_ns; (start_ns = monotonic_ns()) < end_ns;) {
        VkPipeline pipeline;
        VK_OK(vkCreateComputePipelines(gpu.vk.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
        hiccup_note_stall(HICCUP_CAUSE_SHADER, monotonic_ns() - start_ns);
        vkDestroyPipeline(gpu.vk.device, pipeline, NULL);
    }
}

static const struct kind {
    const char *name;
    void (*stall)(uint64_t ns);
    enum proto_cause cause;
} kinds[] = {
    {"A spin", stall_spinning, PROTO_CAUSE_CPU},
    {"Other processes on its core", stall_in_crowd, PROTO_CAUSE_SCHEDULER},
    {"Synced writes", stall_on_disk, PROTO_CAUSE_IO},
    {"A sleep", stall_sleeping, PROTO_CAUSE_BLOCKED},
    {"A held mutex", stall_on_mutex, PROTO_CAUSE_BLOCKED},
    {"A heavy GPU frame", stall_on_gpu, PROTO_CAUSE_GPU},
    {"Pipelines, which the game notes itself", stall_compiling, PROTO_CAUSE_SHADER},
};

/* 1 to 5 ms of work, the stall if any, and a frame limiter. */
static void play_frame(uint64_t *seed, const struct kind *kind, uint64_t stall_ns)
{
    static uint64_t gpu_ns[GPU_LAG_FRAMES + 1];
    uint64_t start_ns = monotonic_ns(), id = hiccup_frame_begin();
    gpu.frame_ns = MS(2);
    stall_spinning(MS(1) + test_random_below(seed, MS(4)));
    if (kind)
        kind->stall(stall_ns);
    hiccup_frame_end();
    gpu_ns[id % COUNT_OF(gpu_ns)] = gpu.frame_ns;
    if (id > GPU_LAG_FRAMES)
        hiccup_frame_gpu(id - GPU_LAG_FRAMES, gpu_ns[(id - GPU_LAG_FRAMES) % COUNT_OF(gpu_ns)]);
    uint64_t taken_ns = monotonic_ns() - start_ns;
    if (taken_ns < FRAME_NS)
        stall_sleeping(FRAME_NS - taken_ns);
}

/* Each stall has a window of its own. The lengths are spread evenly on a logarithmic scale. */
static void play(void)
{
    uint64_t seed = 1;
    hiccup_init("stalls", "1");
    for (unsigned round = 0; round < ROUNDS; round++) {
        double stall_ms = SHORTEST_MS * pow(LONGEST_MS / SHORTEST_MS, round / (ROUNDS - 1.0));
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            for (uint64_t calm = 4 + test_random_below(&seed, 16); calm; calm--)
                play_frame(&seed, NULL, 0);
            play_frame(&seed, &kinds[i], MS(stall_ms));
            hiccup_end_window();
        }
    }
    for (int i = 0; i < GPU_LAG_FRAMES; i++)
        play_frame(&seed, NULL, 0);
    hiccup_shutdown();
}

static void print_table(const json_t *reports)
{
    table_section(test_printf("Causes named rightly, of %d planted stalls each", ROUNDS));
    unsigned wrong = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        unsigned right = 0;
        const char *others = "";
        for (size_t round = 0; round < ROUNDS; round++) {
            json_t *report = json_array_get(reports, round * COUNT_OF(kinds) + i);
            const char *said = get_text(get_member(report, "properties"), "worst_hiccup_cause");
            if (!strcmp(said, cause_name(kinds[i].cause))) {
                right++;
                continue;
            }
            wrong += strcmp(said, cause_name(PROTO_CAUSE_UNKNOWN)) != 0;
            if (!strstr(others, said))
                others = test_printf("%s%s`%s`", others, *others ? " or " : ", else ", said);
        }
        table_add(kinds[i].name, test_printf("%u%s", right, others), "90%", right >= 0.9 * ROUNDS);
    }
    double wrong_percent = 100.0 * wrong / (double)json_array_size(reports);
    table_add("Named wrongly, %", table_number(wrong_percent, 1), "2", wrong_percent <= 2);
}

int main(void)
{
    sandbox_enter();
    open_gpu();
    struct rig rig = rig_start("interval = 1h\npartial = true\nsamples = false");
    play();
    print_table(receiver_wait(rig.receiver, "performance_report", ROUNDS * COUNT_OF(kinds)));
    rig_stop(&rig);
    close_gpu();
    return 0;
}
