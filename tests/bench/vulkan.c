/* The timer pool on lavapipe: its CPU cost beside the bare Vulkan calls, and what it measures. */
#include <hiccup_vulkan.h>
#include <math.h>

#include "tests/support/headless.h"
#include "tests/support/rig.h"
#include "tests/support/sample.h"
#include "tests/support/table.h"

#define VULKAN_GAME BUILD_DIR "/examples/vulkan_game"
#define MAX_PASSES 64
#define FRAMES 500

static struct headless gpu;
static VkCommandBuffer cmd;
static hiccup_vk_pool *pool;
static char names[MAX_PASSES][16]; /* side by side, as string literals are */

/* What an engine needs for the same times without waiting: queries, and memory to copy them to. */
static struct {
    PFN_vkCmdWriteTimestamp write_timestamp; /* the driver's own, as the pool has it */
    VkQueryPool queries;
    VkBuffer buffer;
    VkDeviceMemory memory;
    const uint64_t *ticks;
    volatile float pass_ms[MAX_PASSES];
} bare;

static void open_bare(void)
{
    bare.write_timestamp =
        (PFN_vkCmdWriteTimestamp)vkGetDeviceProcAddr(gpu.device, "vkCmdWriteTimestamp");
    VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2 * MAX_PASSES};
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = 4 * KIB,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = buffer.size};
    VK_OK(vkCreateQueryPool(gpu.device, &queries, NULL, &bare.queries));
    VK_OK(vkCreateBuffer(gpu.device, &buffer, NULL, &bare.buffer));
    VK_OK(vkAllocateMemory(gpu.device, &memory, NULL, &bare.memory));
    VK_OK(vkBindBufferMemory(gpu.device, bare.buffer, bare.memory, 0));
    VK_OK(vkMapMemory(gpu.device, bare.memory, 0, VK_WHOLE_SIZE, 0, (void **)&bare.ticks));
}

static void order_transfers(VkPipelineStageFlags after, VkPipelineStageFlags before,
                            VkAccessFlags access)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               access};
    vkCmdPipelineBarrier(cmd, after, before, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_bare(uint32_t passes, uint64_t id)
{
    (void)id;
    for (size_t i = 0; i < passes; i++)
        if (bare.ticks[4 * i + 1] && bare.ticks[4 * i + 3])
            bare.pass_ms[i] = (float)(bare.ticks[4 * i + 2] - bare.ticks[4 * i]) * 1e-6F;
    vkCmdResetQueryPool(cmd, bare.queries, 0, 2 * MAX_PASSES);
    for (uint32_t i = 0; i < 2 * passes; i++)
        bare.write_timestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, bare.queries, i);
    order_transfers(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_TRANSFER_WRITE_BIT);
    vkCmdCopyQueryPoolResults(cmd, bare.queries, 0, 2 * passes, bare.buffer, 0, 16,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    order_transfers(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                    VK_ACCESS_HOST_READ_BIT);
}

static void record_with_pool(uint32_t passes, uint64_t id)
{
    hiccup_vk_next_frame(pool, id);
    hiccup_vk_reset(pool, 0, cmd);
    for (uint32_t i = 0; i < passes; i++)
        hiccup_vk_end(pool, cmd, hiccup_vk_begin(pool, 0, cmd, names[i]));
    hiccup_vk_resolve(pool, 0, cmd);
}

/* From resetting the command buffer, which frees its commands, to the last command recorded. */
static uint64_t time_frame(void (*record)(uint32_t passes, uint64_t id), uint32_t passes)
{
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    uint64_t id = hiccup_frame_begin(), start_ns = monotonic_ns();
    VK_OK(vkBeginCommandBuffer(cmd, &begin));
    record(passes, id);
    uint64_t ns = monotonic_ns() - start_ns;
    headless_run(&gpu, cmd);
    hiccup_frame_end();
    return ns;
}

/* The two take turns in runs of 50, so that each mostly frees its own commands. */
static void compare_costs(uint32_t passes)
{
    static struct sample bare_ns, pool_ns;
    bare_ns.count = pool_ns.count = 0;
    /* The first lap of the history has page faults. */
    for (size_t i = 0; i < 150; i++)
        time_frame(record_with_pool, passes);
    for (size_t run = 0; run < FRAMES; run += 50) {
        for (size_t i = run; i < run + 50; i++)
            sample_add(&bare_ns, (double)time_frame(record_bare, passes) / passes);
        for (size_t i = run; i < run + 50; i++)
            sample_add(&pool_ns, (double)time_frame(record_with_pool, passes) / passes);
    }
    const hiccup_vk_frame *last = hiccup_vk_read(pool);
    if (!last || !last->timed || last->pass_count != passes)
        test_fail("the pool measured nothing");
    double ratio = sample_median(&pool_ns) / sample_median(&bare_ns);
    table_add(test_printf("CPU for a pass, %u a frame, ns", passes),
              test_printf("%s, or %.2f times", sample_text(&pool_ns, 0), ratio),
              .beside = table_beside(NULL, "the bare calls", sample_text(&bare_ns, 0)));
}

static void measure_cost(void)
{
    gpu = headless_open((struct headless_options){
        .device_extensions = ARGV(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME)});
    cmd = headless_commands(&gpu, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    headless_run(&gpu, cmd);
    open_bare();
    for (size_t i = 0; i < MAX_PASSES; i++)
        snprintf(names[i], sizeof names[i], "render pass %zu", i);

    hiccup_init("bench", "1");
    hiccup_vk_desc desc = {.get_instance_proc_addr = vkGetInstanceProcAddr,
                           .instance = gpu.instance,
                           .api_version = VK_API_VERSION_1_2,
                           .physical_device = gpu.physical_device,
                           .device = gpu.device};
    if (hiccup_vk_create(&desc, sizeof desc, &pool) != 0)
        test_fail("no pool");
    table_section("The Vulkan timer pool");
    compare_costs(16);
    compare_costs(MAX_PASSES);

    hiccup_vk_destroy(pool);
    hiccup_shutdown();
    vkDestroyQueryPool(gpu.device, bare.queries, NULL);
    vkDestroyBuffer(gpu.device, bare.buffer, NULL);
    vkFreeMemory(gpu.device, bare.memory, NULL);
    headless_close(&gpu);
}

/* Returns the mean time of the example's pass `layers`. */
static double measure_layers(int layers)
{
    const char *out = RUN_OK(VULKAN_GAME, "--frames", "60", "--fps", "0", "--stats", "--layers",
                             test_printf("%d", layers));
    char *row = strstr(out, "\nlayers");
    if (!row)
        test_fail("the example timed no layers: %s", out);
    double mean_ms = strtod(row + strlen("\nlayers"), &row);
    strtod(row, &row);
    double overdraw = strtod(row, NULL);
    table_add(test_printf("Overdraw of the example's %d layers", layers), table_number(overdraw, 3),
              "within 2%", fabs(overdraw / layers - 1) <= 0.02);
    return mean_ms;
}

static void measure_heavy_frame(void)
{
    struct rig rig = rig_start("interval = 1s");
    RUN_OK(VULKAN_GAME, "--frames", "90", "--heavy-every", "30");
    json_t *report = rig_event(&rig, "performance_report", 0);
    json_int_t planted = get_int(report, "samples_amount") / 30;
    json_int_t found = get_int(report, "gpu_hiccups_in_thousand_frames");
    table_add("GPU hiccups found", test_printf("%lld", found),
              test_printf("the %lld planted", planted), planted && found == planted);
    rig_stop(&rig);
}

int main(void)
{
    sandbox_enter();
    measure_cost();
    test_needs_file(VULKAN_GAME);
    double few_ms = measure_layers(4), ratio = measure_layers(16) / few_ms;
    table_add("Time of 16 layers, in times that of 4", table_number(ratio, 2), "at least 2.5",
              ratio >= 2.5);
    measure_heavy_frame();
    return 0;
}
