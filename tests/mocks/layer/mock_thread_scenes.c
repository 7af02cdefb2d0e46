/* Scenes in which a helper thread presents, as under DXVK, and other threads work beside it. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "tests/mocks/layer/mock_game.h"

#define MIN_STALLS 2
#define DEFAULT_STALLS 5
#define STALL_NS (200 * MS)
#define WORKERS 40

typedef void job(void);

/* A thread that does one job each time that it is asked to. */
struct stage {
    pthread_t thread;
    const char *name;
    uint64_t spin_ns; /* how long it busy-waits before it sleeps */
    sem_t asked;
    sem_t done;
    job *job; /* NULL ends the thread */
};

static struct stage presenter = {.name = "presenter"}, renderer = {.name = "renderer"},
                    compiler = {.name = "compiler"}, workers[WORKERS];
static atomic_bool over;

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static void spin_for(uint64_t ns)
{
    uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        continue;
}

static void await_request(struct stage *stage)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + stage->spin_ns;
    while (clock_ns(CLOCK_MONOTONIC) < end_ns)
        if (sem_trywait(&stage->asked) == 0)
            return;
    sem_wait(&stage->asked);
}

static void *serve(void *context)
{
    struct stage *stage = context;
    prctl(PR_SET_NAME, stage->name ? stage->name : "worker");
    for (await_request(stage); stage->job; await_request(stage)) {
        stage->job();
        sem_post(&stage->done);
    }
    return NULL;
}

static void open_stage(struct stage *stage)
{
    sem_init(&stage->asked, 0, 0);
    sem_init(&stage->done, 0, 0);
    EXPECT(pthread_create(&stage->thread, NULL, serve, stage) == 0);
}

static void ask(struct stage *stage, job *what)
{
    stage->job = what;
    sem_post(&stage->asked);
}

static void run_on(struct stage *stage, job *what)
{
    ask(stage, what);
    sem_wait(&stage->done);
}

static void close_stage(struct stage *stage)
{
    ask(stage, NULL);
    pthread_join(stage->thread, NULL);
}

/* ---- Jobs */

static void nothing(void)
{
}

static void draw(void)
{
    play(1, MS);
}

static void spin(void)
{
    spin_for(STALL_NS);
}

static void sleep_long(void)
{
    usleep(STALL_NS / 1000);
}

static void sleep_briefly(void)
{
    usleep(20 * 1000);
}

static void sleep_for_good(void)
{
    for (;;)
        pause();
}

static void spin_for_good(void)
{
    for (;;)
        spin();
}

static void compile(void)
{
    VK(CreateComputePipelines)(mock.device, VK_NULL_HANDLE, 1, NULL, NULL, NULL);
}

static void compile_until_over(void)
{
    while (!over)
        compile();
}

static void record(void)
{
    VK(BeginCommandBuffer)(mock_work(0), &(VkCommandBufferBeginInfo){0});
}

/* ---- The game */

static job *each_render = nothing;

static void play_frames(int count)
{
    while (count--) {
        for (struct stage *worker = workers; worker < workers + WORKERS; worker++)
            ask(worker, nothing);
        for (struct stage *worker = workers; worker < workers + WORKERS; worker++)
            sem_wait(&worker->done);
        usleep(4000);
        run_on(&renderer, each_render);
        run_on(&presenter, draw);
    }
}

/* It plays for long enough that the daemon has surveyed the threads. */
static void open_game(bool compiles_in_background)
{
    prctl(PR_SET_NAME, "game");
    start(NULL);
    open_stage(&presenter);
    open_stage(&renderer);
    open_stage(&compiler);
    for (struct stage *worker = workers; worker < workers + WORKERS; worker++)
        open_stage(worker);
    mock.while_waiting = compiles_in_background ? sleep_briefly : sleep_long;
    if (compiles_in_background)
        ask(&compiler, compile_until_over);
    for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + 1500 * MS;
         clock_ns(CLOCK_MONOTONIC) < end_ns;)
        play_frames(10);
}

/*
 * Stalls $MAX_STALLS times, or until the file "enough" exists. `stage` does the job, or with NULL
 * the main thread.
 */
static void play_stalls(struct stage *stage, job *stall)
{
    const char *limit = getenv("MAX_STALLS");
    long count = limit ? strtol(limit, NULL, 10) : DEFAULT_STALLS;
    for (long i = 0; i < MIN_STALLS || (i < count && access("enough", F_OK) != 0); i++) {
        if (stage)
            run_on(stage, stall);
        else
            stall();
        play_frames(30);
    }
    if (compiler.job == compile_until_over) {
        over = true;
        sem_wait(&compiler.done);
    }
    close_stage(&presenter);
    close_stage(&renderer);
    close_stage(&compiler);
    for (struct stage *worker = workers; worker < workers + WORKERS; worker++)
        close_stage(worker);
}

/* ---- Scenes */

static void game_spins(void)
{
    open_game(true);
    play_stalls(NULL, spin);
}

static void game_sleeps(void)
{
    presenter.spin_ns = 2 * MS;
    open_game(true);
    play_stalls(NULL, sleep_long);
}

static void game_sleeps_under_wined3d(void)
{
    presenter = (struct stage){.name = "wined3d_cs", .spin_ns = 2 * STALL_NS};
    open_game(false);
    play_stalls(NULL, sleep_long);
}

static void renderer_spins(void)
{
    open_game(true);
    play_stalls(&renderer, spin);
}

static void worker_spins(void)
{
    open_game(true);
    play_stalls(&workers[WORKERS - 1], spin);
}

static void presenter_spins(void)
{
    open_game(true);
    play_stalls(&presenter, spin);
}

static void game_compiles(void)
{
    open_game(false);
    play_stalls(NULL, compile);
}

static void renderer_compiles(void)
{
    each_render = record;
    open_game(false);
    play_stalls(&renderer, compile);
}

static void awaited_worker_compiles(void)
{
    open_game(false);
    play_stalls(&compiler, compile);
}

static void game_is_cpu_bound(void)
{
    start(NULL);
    open_stage(&presenter);
    for (int i = 0; i < 50; i++) {
        spin_for(10 * MS);
        run_on(&presenter, draw);
    }
    close_stage(&presenter);
}

static void game_freezes(void)
{
    open_game(false);
    spin_for_good();
}

static void renderer_freezes(void)
{
    open_game(false);
    run_on(&renderer, spin_for_good);
}

static void game_idles_while_compiling(void)
{
    open_game(true);
    sleep_for_good();
}

static void window_is_hidden(void)
{
    plain();
    mock.while_waiting = sleep_for_good;
    VK(AcquireNextImageKHR)(mock.device, window, UINT64_MAX, 0, 0, NULL);
}

static sem_t preempted, resumed;

static void be_preempted(void)
{
    mock.while_recording = NULL;
    sem_post(&preempted);
    sem_wait(&resumed);
}

static void upload(void)
{
    submit(MOCK_COMPUTE, MS);
}

/* A loader loses its core inside the layer, as that makes a timer for its queue. */
static void loader_is_preempted(void)
{
    plain();
    sem_init(&preempted, 0, 0);
    sem_init(&resumed, 0, 0);
    mock.while_recording = be_preempted;
    open_stage(workers);
    ask(workers, upload);
    sem_wait(&preempted);
    play(FRAMES, 3 * MS);
    /* The loader's own check counts the game's command buffers since before these frames. */
    mock.game_buffers_run -= FRAMES;
    sem_post(&resumed);
    sem_wait(&workers->done);
    close_stage(workers);
    play(FRAMES, 3 * MS);
}

static void slow_start(void)
{
    stop_clock();
    start(NULL);
    play(FRAMES, 3 * MS);
    advance_clock(1100 * MS);
    play(FRAMES, 3 * MS);
}

const struct scene thread_scenes[] = {
    SCENE(game_spins),
    SCENE(game_sleeps),
    SCENE(game_sleeps_under_wined3d),
    SCENE(renderer_spins),
    SCENE(worker_spins),
    SCENE(presenter_spins),
    SCENE(game_compiles),
    SCENE(renderer_compiles),
    SCENE(awaited_worker_compiles),
    SCENE(game_is_cpu_bound),
    SCENE(game_freezes),
    SCENE(renderer_freezes),
    SCENE(game_idles_while_compiling),
    SCENE(window_is_hidden),
    SCENE(loader_is_preempted),
    SCENE(slow_start),
    {0},
};
