/*
 * The confusion table: a 144 fps game plants real stalls, and the daemon says what they were. It
 * plays once linked and once under the layer, or as the argument "linked" or "layer" says.
 */
#include <hiccup.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "daemon/probes/causes/cause.h"
#include "tests/support/headless.h"
#include "tests/support/rig.h"
#include "tests/support/screen.h"
#include "tests/support/stalls.h"
#include "tests/support/table.h"
#include "tests/support/vulkan/presenter.h"
#include "vulkan_game/particles.comp.h"

#define ROUNDS 30U
#define SHORTEST_MS 52.0
#define MEDIAN_MS 80.0
#define LONGEST_MS 500.0
#define FRAME_NS (NS_PER_S / 144)
#define GPU_LAG_FRAMES 2
#define BUFFER_BYTES (4 * MIB)
#define WORKERS 16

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

static void open_gpu(struct headless vk)
{
    gpu.vk = vk;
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

static void compile(void)
{
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = gpu.shader,
                  .pName = "main"},
        .layout = gpu.layout,
    };
    VkPipeline pipeline;
    VK_OK(vkCreateComputePipelines(gpu.vk.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyPipeline(gpu.vk.device, pipeline, NULL);
}

/* The linked game notes each call. Under the layer it has no session, and the note does nothing. */
static void stall_compiling(uint64_t ns)
{
    for (uint64_t end_ns = monotonic_ns() + ns, start_ns; (start_ns = monotonic_ns()) < end_ns;) {
        compile();
        hiccup_note_stall(HICCUP_CAUSE_SHADER, monotonic_ns() - start_ns);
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
    {"Pipelines", stall_compiling, PROTO_CAUSE_SHADER},
};

/* 1 to 5 ms of work, and the stall if any. */
static void work(uint64_t *seed, const struct kind *kind, uint64_t stall_ns)
{
    stall_spinning(MS(1) + test_random_below(seed, MS(4)));
    if (kind)
        kind->stall(stall_ns);
}

static void limit_frame_rate(uint64_t start_ns)
{
    uint64_t taken_ns = monotonic_ns() - start_ns;
    if (taken_ns < FRAME_NS)
        stall_sleeping(FRAME_NS - taken_ns);
}

/* Returns the frame's id. */
typedef uint64_t frame_player(uint64_t *seed, const struct kind *kind, uint64_t stall_ns);

static uint64_t play_linked_frame(uint64_t *seed, const struct kind *kind, uint64_t stall_ns)
{
    static uint64_t gpu_ns[GPU_LAG_FRAMES + 1];
    uint64_t start_ns = monotonic_ns(), id = hiccup_frame_begin();
    gpu.frame_ns = MS(2);
    work(seed, kind, stall_ns);
    hiccup_frame_end();
    gpu_ns[id % COUNT_OF(gpu_ns)] = gpu.frame_ns;
    if (id > GPU_LAG_FRAMES)
        hiccup_frame_gpu(id - GPU_LAG_FRAMES, gpu_ns[(id - GPU_LAG_FRAMES) % COUNT_OF(gpu_ns)]);
    limit_frame_rate(start_ns);
    return id;
}

/* Threads that have nothing to do with the stalls. */
static struct {
    pthread_t threads[WORKERS + 1];
    sem_t jobs[WORKERS];
    atomic_bool over;
} bystanders;

static void *do_jobs(void *jobs)
{
    while (sem_wait(jobs) == 0 && !bystanders.over)
        stall_spinning(MS(0.02));
    return NULL;
}

static void *compile_in_background(void *unused)
{
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    while (!bystanders.over)
        compile();
    return unused;
}

static uint64_t play_helped_frame(uint64_t *seed, const struct kind *kind, uint64_t stall_ns)
{
    static uint64_t presents;
    uint64_t start_ns = monotonic_ns();
    for (size_t i = 0; i < WORKERS; i++)
        sem_post(&bystanders.jobs[i]);
    if (kind)
        presenter_wait();
    work(seed, kind, stall_ns);
    presenter_hand_over();
    limit_frame_rate(start_ns);
    return presents++; /* the first present ends no frame */
}

/* ---- The score */

struct score {
    unsigned right[COUNT_OF(kinds)];
    const char *others[COUNT_OF(kinds)];
    unsigned wrong;
};

/* The cause that the live view gives that frame, or "none" if it is not listed as a hiccup. */
static const char *cause_of(const json_t *live, uint64_t frame)
{
    const json_t *hiccups =
        get_member(json_array_get(get_member(live, "games"), 0), "recent_hiccups");
    for (size_t i = 0; i < json_array_size(hiccups); i++)
        if (get_int(json_array_get(hiccups, i), "frame") == (json_int_t)frame)
            return get_text(json_array_get(hiccups, i), "cause");
    return "none";
}

static void score_round(struct score *score, const uint64_t frames[COUNT_OF(kinds)])
{
    json_t *live = json_loads(rig_ask("live"), 0, NULL);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *said = cause_of(live, frames[i]), *others = score->others[i];
        if (!strcmp(said, cause_name(kinds[i].cause))) {
            score->right[i]++;
            continue;
        }
        score->wrong += strcmp(said, cause_name(PROTO_CAUSE_UNKNOWN)) != 0;
        if (!others)
            score->others[i] = test_printf(", else `%s`", said);
        else if (!strstr(others, said))
            score->others[i] = test_printf("%s or `%s`", others, said);
    }
    json_decref(live);
}

static void print_score(const struct score *score, const char *game)
{
    table_section(test_printf("Causes named rightly in %s, of %d stalls each", game, ROUNDS));
    unsigned right = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        right += score->right[i];
        table_add(kinds[i].name,
                  test_printf("%u%s", score->right[i], score->others[i] ? score->others[i] : ""),
                  "90%", score->right[i] >= 0.9 * ROUNDS);
    }
    size_t stalls = ROUNDS * COUNT_OF(kinds);
    double right_percent = 100.0 * right / (double)stalls,
           wrong_percent = 100.0 * score->wrong / (double)stalls;
    table_add("Named rightly, %", table_number(right_percent, 1), "95", right_percent >= 95);
    table_add("Named wrongly, %", table_number(wrong_percent, 1), "2", wrong_percent <= 2);
}

/* Each half of the lengths is spread evenly on a logarithmic scale. */
static double stall_ms_of(unsigned round)
{
    double position = 2.0 * round / (ROUNDS - 1);
    return position < 1 ? SHORTEST_MS * pow(MEDIAN_MS / SHORTEST_MS, position)
                        : MEDIAN_MS * pow(LONGEST_MS / MEDIAN_MS, position - 1);
}

static void play(frame_player *play_frame, const char *game)
{
    uint64_t seed = 1;
    struct score score = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t frames[COUNT_OF(kinds)];
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            for (uint64_t calm = 4 + test_random_below(&seed, 16); calm; calm--)
                play_frame(&seed, NULL, 0);
            frames[i] = play_frame(&seed, &kinds[i], MS(stall_ms_of(round)));
        }
        /* A cause is final once the frame's GPU time is in. */
        for (unsigned i = 0; i < PROTO_GPU_LAG_FRAMES; i++)
            play_frame(&seed, NULL, 0);
        score_round(&score, frames);
    }
    print_score(&score, game);
}

static void play_linked(void)
{
    open_gpu(headless_open((struct headless_options){0}));
    struct rig rig = rig_start("samples = false");
    hiccup_init("stalls", "1");
    play(play_linked_frame, "a linked game");
    hiccup_shutdown();
    rig_stop(&rig);
    close_gpu();
}

static void play_under_layer(void)
{
    screen_open();
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share", 1);
    setenv("HICCUP", "1", 1);
    open_gpu(presenter_open());
    struct rig rig = rig_start("samples = false");
    for (size_t i = 0; i <= WORKERS; i++) {
        sem_t *jobs = i < WORKERS ? &bystanders.jobs[i] : NULL;
        if ((jobs && sem_init(jobs, 0, 0) != 0) ||
            pthread_create(&bystanders.threads[i], NULL, jobs ? do_jobs : compile_in_background,
                           jobs))
            test_fail("cannot start a thread");
    }
    play(play_helped_frame, "a game whose helper thread presents");
    bystanders.over = true;
    for (size_t i = 0; i <= WORKERS; i++) {
        if (i < WORKERS)
            sem_post(&bystanders.jobs[i]);
        pthread_join(bystanders.threads[i], NULL);
    }
    presenter_close();
    rig_stop(&rig);
    close_gpu();
}

int main(int argc, char **argv)
{
    sandbox_enter();
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    if (argc < 2 || !strcmp(argv[1], "linked"))
        play_linked();
    if (argc < 2 || !strcmp(argv[1], "layer"))
        play_under_layer();
    return 0;
}
