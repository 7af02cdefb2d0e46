/* How often a planted stall gets the right stack, and what stacks cost the game and the daemon. */
#include <dlfcn.h>
#include <glob.h>
#include <hiccup.h>
#include <poll.h>

#include "common/base/sort.h"
#include "common/base/stack_access.h"
#include "tests/support/stalling_game.h"
#include "tests/support/table.h"

#define FPS 144
#define WARM_UP_S 2
#define MEASURED_S 20
#define PAIRS 60
#define WAKE_PERIOD_MS 28

static const char *const kinds[] = {"spin", "library", "disk", "pieces", "sleep", "lock"};
static const char *const lengths[] = {"52:6", "60:4", "80:4", "120:3", "250:2", "600", "2000"};

static void measure_accuracy(const char *name, const char *option)
{
    const char *argv[3 + COUNT_OF(kinds) * COUNT_OF(lengths)] = {STALLING_GAME, option};
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(lengths); i++)
        argv[2 + i] =
            test_printf("%s:%s", kinds[i % COUNT_OF(kinds)], lengths[i / COUNT_OF(kinds)]);
    struct rig rig = rig_start(STALLING_GAME_SETTINGS);
    stalling_game_install(STALLING_GAME_BUILT);
    process_run_ok(argv);

    json_t *hiccups = stalling_game_hiccups(&rig, 0), *event;
    size_t index, stalls = 0, right = 0, wrong = 0;
    const char *reasons = NULL;
    json_array_foreach (hiccups, index, event) {
        const char *kind = json_string_value(json_object_get(event, "scene"));
        if (!kind || !strcmp(kind, "calm"))
            continue;
        stalls++;
        if (!json_object_get(event, "hiccup_stack"))
            reasons = table_beside(reasons, kind, get_text(event, "hiccup_stack_missing"));
        else if (!*stalling_game_culprit(event, "hiccup_stack"))
            reasons = table_beside(reasons, kind, "too short");
        else if (!strcmp(stalling_game_culprit(event, "hiccup_stack"),
                         test_printf("planted_%s", kind)))
            right++;
        else
            wrong++;
    }
    rig_stop(&rig);
    if (!stalls)
        test_fail("no planted stall was reported %s", name);
    if (chdir(sandbox_path("")) != 0)
        test_fail("cannot leave the game's folder");
    table_add(test_printf("Stalls with the right function, %s", name),
              test_printf("%zu of %zu", right, stalls), "95%", right * 100 >= stalls * 95, reasons);
    table_add(test_printf("Stalls with a wrong function, %s", name), test_printf("%zu", wrong), "0",
              !wrong);
}

static void spin_for(uint64_t ns)
{
    for (uint64_t end_ns = monotonic_ns() + ns; monotonic_ns() < end_ns;)
        continue;
}

/* LLVM's library has over 100 MB. This keeps the thread in it, so that its tables are read. */
static void stall_in_llvm(void *llvm, uint64_t ns)
{
    void *(*create)(void);
    void (*dispose)(void *);
    *(void **)&create = dlsym(llvm, "LLVMContextCreate");
    *(void **)&dispose = dlsym(llvm, "LLVMContextDispose");
    for (uint64_t end_ns = monotonic_ns() + ns; monotonic_ns() < end_ns;)
        dispose(create());
}

static void play_with_large_library(void *path)
{
    void *llvm = dlopen(path, RTLD_NOW);
    hiccup_init("large", "1");
    for (uint64_t frame = 1;; frame++) {
        if (frame % (UINT64_C(5) * FPS) == 0)
            stall_in_llvm(llvm, MS(80));
        hiccup_frame_end();
        usleep((useconds_t)((NS_PER_S / FPS - monotonic_ns() % (NS_PER_S / FPS)) / 1000));
    }
}

static void play_only_hiccups(void *context)
{
    (void)context;
    hiccup_init("slow", "1");
    for (;; hiccup_frame_end())
        spin_for(MS(60));
}

/* As often as the daemon must wake to see a frame that is overdue, with nothing else to do. */
static void only_wake(void *context)
{
    (void)context;
    for (;;)
        poll(NULL, 0, WAKE_PERIOD_MS);
}

struct cost {
    double percent;
    double waking_percent;
    double sampler_percent;
    double own_mib;
};

static struct cost measure_cost(void (*play)(void *context), void *context)
{
    struct rig rig = rig_start("");
    pid_t game = process_fork(play, context), waker = process_fork(only_wake, NULL), sampler;
    WAIT_UNTIL((sampler = sampler_of(rig.daemon)));
    sleep(WARM_UP_S);
    double daemon_s = process_cpu_s(rig.daemon), sampler_s = process_cpu_s(sampler);
    double waker_s = process_cpu_s(waker);
    sleep(MEASURED_S);
    struct cost cost = {
        .waking_percent = 100 * (process_cpu_s(waker) - waker_s) / MEASURED_S,
        .sampler_percent = 100 * (process_cpu_s(sampler) - sampler_s) / MEASURED_S,
        .own_mib =
            (double)(process_status(rig.daemon, "RssAnon") + process_status(sampler, "RssAnon")) /
            KIB,
    };
    cost.percent = cost.sampler_percent + 100 * (process_cpu_s(rig.daemon) - daemon_s) / MEASURED_S;
    kill(game, SIGKILL);
    kill(waker, SIGKILL);
    process_wait(game);
    process_wait(waker);
    rig_stop(&rig);
    return cost;
}

static void measure_costs(void)
{
    glob_t found;
    if (glob("/usr/lib/*/libLLVM*.so*", 0, NULL, &found) == 0) {
        struct cost cost = measure_cost(play_with_large_library, found.gl_pathv[0]);
        const char *parts =
            table_beside(NULL, "the sampler", table_number(cost.sampler_percent, 3));
        table_add("% of a core with the sampler, a 100 MB library", table_number(cost.percent, 3),
                  "0.35", cost.percent <= 0.35,
                  table_beside(parts, "waking alone", table_number(cost.waking_percent, 3)));
        table_add("Anonymous MiB of both", table_number(cost.own_mib, 1), "12", cost.own_mib <= 12);
    } else {
        table_add("With a 100 MB library", "no libLLVM");
    }
    globfree(&found);
    struct cost cost = measure_cost(play_only_hiccups, NULL);
    table_add("% of a core of both, if every frame is a hiccup", table_number(cost.percent, 2),
              .beside = table_beside(NULL, "the sampler", table_number(cost.sampler_percent, 2)));
}

/* Spins for 100 ms, and returns how much of that went to gaps in which it did not run. */
static uint64_t time_lost_in_stall(void)
{
    uint64_t lost_ns = 0;
    for (uint64_t last_ns = monotonic_ns(), end_ns = last_ns + MS(100); last_ns < end_ns;) {
        uint64_t now_ns = monotonic_ns();
        lost_ns += now_ns - last_ns > 1000 ? now_ns - last_ns : 0;
        last_ns = now_ns;
    }
    return lost_ns;
}

static void measure_lengthening(void)
{
    static const char *const apps[] = {"sampled", "unsampled"};
    uint64_t lost_ns[COUNT_OF(apps)][PAIRS];
    struct rig rig = rig_start("[app:unsampled]\nstacks = false");
    for (size_t i = 0; i < COUNT_OF(apps) * PAIRS; i++) {
        hiccup_init(apps[i % COUNT_OF(apps)], "1");
        for (int frame = 0; frame < 12; frame++, usleep(1000000 / FPS))
            hiccup_frame_end();
        hiccup_frame_end();
        lost_ns[i % COUNT_OF(apps)][i / COUNT_OF(apps)] = time_lost_in_stall();
        hiccup_frame_end();
        hiccup_shutdown();
    }
    rig_stop(&rig);
    sort_u64(lost_ns[0], PAIRS);
    sort_u64(lost_ns[1], PAIRS);
    uint64_t sampled_ns = lost_ns[0][PAIRS / 2], unsampled_ns = lost_ns[1][PAIRS / 2];
    double percent = 100 * ((double)sampled_ns - (double)unsampled_ns) / (double)MS(100);
    table_add("% that sampling adds to a hiccup of 100 ms", table_number(percent, 2), "1",
              percent < 1);
}

static void measure_with_perf(void)
{
    measure_accuracy("with perf", "plain");
}

static void measure_with_timer(void)
{
    refuse_perf();
    measure_accuracy("with the timer", "timer");
}

/* The filter that refuses perf cannot be lifted, so that part comes last. */
static const struct {
    const char *name;
    void (*measure)(void);
} parts[] = {
    {"perf", measure_with_perf},
    {"costs", measure_costs},
    {"lengthening", measure_lengthening},
    {"timer", measure_with_timer},
};

/* An argument picks one part. */
int main(int argc, char **argv)
{
    sandbox_enter();
    table_section("Stacks");
    if (!stack_access_has_perf()) {
        table_add("All", "perf is refused");
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (argc < 2 || !strcmp(argv[1], parts[i].name))
            parts[i].measure();
        /* The next part's receiver must not get the events that this one has left unsent. */
        RUN_OK("rm", "-rf", sandbox_path("state"));
    }
    return 0;
}
