/* A stall in a busy game: four threads, fibers that move between them, and real GPU passes. */
#define HICCUP_PROFILE
#include <hiccup_profile_vulkan.h>
#include <pthread.h>
#include <ucontext.h>

#include "tests/support/headless.h"
#include "tests/support/trace_file.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_create_fiber(flags) NULL
#define __tsan_get_current_fiber() NULL
#define __tsan_switch_to_fiber(fiber, flags) (void)(fiber)
#endif

#define WORKERS 3
#define FIBERS 6
#define ENTITIES 800
#define JOB_STEPS 200
#define FRAMES 7
#define STALLED_FRAME 5
#define STALL_NS MS(100)

struct fiber {
    ucontext_t context, *home;
    void *sanitizer, *home_sanitizer;
    char name[24];
    char stack[256 * KIB];
};

static struct game {
    struct fiber fibers[FIBERS];
    pthread_barrier_t barrier;
    _Atomic unsigned workers_started;
    unsigned frame;
    uint64_t frame_begin_ns;
    struct headless gpu;
    hiccup_vk_pool *pool;
    hiccup_profile_gpu graphics;
} game;

static void spin(uint64_t ns)
{
    for (uint64_t end_ns = monotonic_ns() + ns; monotonic_ns() < end_ns;)
        continue;
}

static void yield(struct fiber *fiber)
{
    HICCUP_PROFILE_FIBER_LEAVE();
    __tsan_switch_to_fiber(fiber->home_sanitizer, 0);
    swapcontext(&fiber->context, fiber->home);
    HICCUP_PROFILE_FIBER_ENTER(fiber->name);
}

static void resume(struct fiber *fiber)
{
    ucontext_t home;
    getcontext(&home);
    home.uc_stack = (stack_t){0};
    fiber->home = &home;
    fiber->home_sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(fiber->sanitizer, 0);
    swapcontext(&home, &fiber->context);
    fiber->home = NULL;
}

static void take_steps(void)
{
    for (int i = 0; i < JOB_STEPS / 2; i++) {
        HICCUP_PROFILE_SCOPE("step");
        spin(2000);
    }
}

/* Each job yields half-way, and another worker finishes it. */
static void run_jobs(int index)
{
    struct fiber *fiber = &game.fibers[index];
    HICCUP_PROFILE_FIBER_ENTER(fiber->name);
    for (;;) {
        {
            char name[48];
            snprintf(name, sizeof name, "job %d of frame %u", index, game.frame);
            HICCUP_PROFILE_SCOPE_DYNAMIC(name);
            take_steps();
            yield(fiber);
            HICCUP_PROFILE_TAG("resumed", "yes");
            take_steps();
        }
        yield(fiber);
    }
}

static void *work(void *unused)
{
    unsigned index = game.workers_started++;
    char name[24];
    snprintf(name, sizeof name, "worker %u", index);
    HICCUP_PROFILE_THREAD(name);
    for (unsigned half = 0; half < 2 * FRAMES; half++) {
        pthread_barrier_wait(&game.barrier);
        {
            HICCUP_PROFILE_SCOPE("schedule");
            for (unsigned i = (index + half) % WORKERS; i < FIBERS; i += WORKERS)
                resume(&game.fibers[i]);
        }
        pthread_barrier_wait(&game.barrier);
    }
    return unused;
}

static void start_fiber(int index)
{
    struct fiber *fiber = &game.fibers[index];
    snprintf(fiber->name, sizeof fiber->name, "pool %d", index);
    fiber->sanitizer = __tsan_create_fiber(0);
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof fiber->stack};
    makecontext(&fiber->context, (void (*)(void))run_jobs, 1, index);
}

static void render(void)
{
    HICCUP_PROFILE_FUNCTION();
    hiccup_vk_next_frame(game.pool, game.frame);
    VkCommandBuffer cmd = headless_commands(&game.gpu, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    hiccup_vk_reset(game.pool, 0, cmd);
    {
        HICCUP_PROFILE_GPU_ZONE(&game.graphics, cmd, "shadows");
    }
    {
        HICCUP_PROFILE_GPU_ZONE(&game.graphics, cmd, "lighting");
    }
    hiccup_vk_resolve(game.pool, 0, cmd);
    headless_run(&game.gpu, cmd);
    hiccup_vk_read(game.pool);
    HICCUP_PROFILE_GPU_COLLECT(&game.graphics);
}

/* On a crowded machine it grows, so as to outweigh all else in its frame. */
static void load_mesh(void)
{
    HICCUP_PROFILE_FUNCTION();
    HICCUP_PROFILE_TAG("asset", "harbour.mesh");
    HICCUP_PROFILE_MESSAGE_COLOR("cache miss", 0xff8000);
    usleep((useconds_t)(max_u64(STALL_NS, 2 * (monotonic_ns() - game.frame_begin_ns)) / 1000));
}

static void update(void)
{
    HICCUP_PROFILE_FUNCTION();
    for (int i = 0; i < ENTITIES; i++) {
        HICCUP_PROFILE_SCOPE("entity");
        HICCUP_PROFILE_ALLOC(&game, KIB);
        spin(1000);
    }
    for (int i = 0; i < 4; i++) {
        HICCUP_PROFILE_SCOPE("wait for jobs");
        pthread_barrier_wait(&game.barrier);
    }
    HICCUP_PROFILE_SCOPE("streaming");
    if (game.frame == STALLED_FRAME)
        load_mesh();
}

/* Only the stalled frame counts as long, whatever else the machine is doing. */
static void play_frame(void)
{
    game.frame++;
    game.frame_begin_ns = monotonic_ns();
    render();
    update();
    HICCUP_PROFILE_PLOT("memory", game.frame * MIB);
    HICCUP_PROFILE_FRAME(NULL);
    usleep(500);
    uint64_t ns = monotonic_ns() - game.frame_begin_ns;
    ns = game.frame == STALLED_FRAME ? ns : min_u64(ns, MS(40));
    hiccup_frame_submit(ns, ns);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
}

static void play(void)
{
    hiccup_vk_desc desc = {.get_instance_proc_addr = vkGetInstanceProcAddr,
                           .instance = game.gpu.instance,
                           .physical_device = game.gpu.physical_device,
                           .device = game.gpu.device};
    ck_assert_int_eq(hiccup_vk_create(&desc, sizeof desc, &game.pool), 0);
    HICCUP_PROFILE_THREAD("main");
    HICCUP_PROFILE_PLOT_CONFIG("memory", HICCUP_PLOT_BYTES);
    HICCUP_PROFILE_GPU_CONTEXT(&game.graphics, game.pool, 0, "graphics");
    hiccup_init("busy", "1.0");

    pthread_t workers[WORKERS];
    pthread_barrier_init(&game.barrier, NULL, WORKERS + 1);
    for (int i = 0; i < FIBERS; i++)
        start_fiber(i);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    while (game.frame < FRAMES)
        play_frame();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    hiccup_end_window();
    hiccup_vk_destroy(game.pool);
    hiccup_shutdown();
}

static size_t count_within(const json_t *trace, const char *name, const json_t *outer)
{
    json_t *events = trace_events(trace, "X", name), *event;
    size_t i, count = 0;
    json_array_foreach (events, i, event)
        count += trace_within(event, outer);
    return count;
}

static void check_cpu(const json_t *trace, const json_t *frame)
{
    json_t *stall = trace_slice(trace, "load_mesh");
    ck_assert_str_eq(trace_path(trace, stall), "main > update > streaming > load_mesh");
    ck_assert_str_eq(get_text(get_member(stall, "args"), "asset"), "harbour.mesh");
    ck_assert(trace_within(stall, frame));
    ck_assert_uint_eq(count_within(trace, "entity", frame) + count_within(trace, "step", frame),
                      2000);

    json_t *job = trace_slice(trace, "job 4 of frame 5");
    ck_assert_str_eq(trace_path(trace, job), "fiber: pool 4 > job 4 of frame 5");
    ck_assert_str_eq(get_text(get_member(job, "args"), "resumed"), "yes");
    json_t *visits = trace_events(trace, "X", "pool 4"), *visit;
    const char *paths = "";
    size_t i;
    json_array_foreach (visits, i, visit)
        if (trace_within(visit, frame))
            paths = test_printf("%s%s\n", paths, trace_path(trace, visit));
    assert_contains(paths, " > schedule > pool 4\n");
    ck_assert_msg(strncmp(paths, strchr(paths, '\n') + 1, strlen("worker 0")) != 0, "%s", paths);

    json_t *message = json_array_get(trace_events(trace, "i", "cache miss"), 0);
    ck_assert_str_eq(trace_path(trace, message),
                     "main > update > streaming > load_mesh > cache miss");
    ck_assert_str_eq(get_text(get_member(message, "args"), "color"), "#ff8000");
    json_t *plots = trace_events(trace, "C", "memory");
    ck_assert_int_eq(
        get_int(get_member(json_array_get(plots, json_array_size(plots) - 1), "args"), "bytes"),
        (STALLED_FRAME + 1) * MIB);
}

static void check_gpu(const json_t *trace, const json_t *frame)
{
    json_t *passes = trace_events(trace, "X", "lighting"), *pass = NULL, *each;
    size_t i;
    json_array_foreach (passes, i, each)
        if (get_int(get_member(each, "args"), "frame") == STALLED_FRAME)
            pass = each;
    ck_assert(json_is_true(get_member(get_member(pass, "args"), "calibrated")));
    ck_assert_str_eq(trace_path(trace, pass), "GPU: graphics > lighting");
    ck_assert(trace_within(pass, frame));
    ck_assert_uint_eq(count_within(trace, "shadows", frame), 1);
}

START_TEST(a_stall_three_zones_deep_is_named_and_traced)
{
    game.gpu = headless_open((struct headless_options){
        .device_extensions = ARGV(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME)});
    struct rig rig = rig_start("interval = 1h\npartial = true");
    play();
    headless_close(&game.gpu);

    json_t *report = rig_event(&rig, "performance_report", 0);
    ck_assert_str_eq(get_text(report, "worst_hiccup_zone"), "load_mesh");
    ck_assert_double_ge(get_float(report, "worst_hiccup_zone_time"), 99.9);
    ck_assert_double_le(get_float(report, "worst_hiccup_zone_time"),
                        get_float(report, "present_max_frame_time"));
    ck_assert_int_eq(get_int(report, "frame_allocations"), FRAMES * ENTITIES);
    ck_assert_ptr_null(json_object_get(report, "hiccup_profile_losses"));
    assert_events_match_schema(receiver_events(rig.receiver, NULL));

    json_t *trace = trace_await(1), *frame = trace_slice(trace, "frame 5 (hiccup)");
    check_cpu(trace, frame);
    check_gpu(trace, frame);
    ck_assert_int_eq(trace_lost(trace, "full_rings") + trace_lost(trace, "unbalanced_zones"), 0);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_stall_three_zones_deep_is_named_and_traced);
}
