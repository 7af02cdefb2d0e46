/* Whether one core of daemon keeps up with many fast games, and how its cost grows with them. */
#include <hiccup.h>
#include <math.h>
#include <sched.h>

#include "tests/support/rig.h"
#include "tests/support/table.h"

#define MAX_GAMES 256
#define SECONDS 6
#define LARGEST_WINDOW_FRAMES 262144U

struct pace {
    unsigned first_fps; /* for two seconds */
    unsigned fps;
};

/* Frames come in bursts every 10 ms: a machine cannot wake 256 games a thousand times a second. */
static void play(void *context)
{
    const struct pace *pace = context;
    hiccup_init("bench", "1");
    uint64_t start_ns = monotonic_ns(), played_ns = 0;
    while (played_ns < SECONDS * NS_PER_S) {
        usleep(10000);
        uint64_t frame_ns = NS_PER_S / (played_ns < 2 * NS_PER_S ? pace->first_fps : pace->fps);
        for (uint64_t due_ns = monotonic_ns() - start_ns; played_ns < due_ns; played_ns += frame_ns)
            hiccup_frame_gpu(hiccup_frame_submit(frame_ns / 2 + played_ns % 9973, frame_ns), 1000);
    }
}

/* Returns the daemon's CPU time. */
static double run(const char *name, size_t games, struct pace pace)
{
    RUN_OK("rm", "-rf", "state");
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    struct rig rig = rig_start("interval = 2s\n[segment]\nflush_interval = 1s");
    sched_setaffinity(0, sizeof all, &all);

    double cpu_s = -process_cpu_s(rig.daemon);
    pid_t pids[MAX_GAMES];
    for (size_t i = 0; i < games; i++)
        pids[i] = process_fork(play, &pace);
    for (size_t i = 0; i < games; i++)
        process_wait(pids[i]);
    json_int_t frames = 0, lost = 0;
    for (size_t i = 0; i < games; i++) {
        json_t *end = rig_event(&rig, "session_end", i);
        assert_account_balances(end);
        frames += get_int(end, "frames_total");
        lost += get_int(end, "frames_lost");
    }
    cpu_s += process_cpu_s(rig.daemon);
    table_add(name, test_printf("%.1f%%, %lld lost", 100 * cpu_s / SECONDS, lost),
              test_printf("0 of %lld", frames), !lost);
    rig_stop(&rig);
    return cpu_s;
}

/* The daemon's CPU time for one window in which each of that many strings has that many values. */
static double largest_window_cpu_s(unsigned strings, unsigned values)
{
    RUN_OK("rm", "-rf", "state");
    struct rig rig = rig_start("interval = 1h");
    hiccup_init("bench", "1");
    double cpu_s = -process_cpu_s(rig.daemon);
    uint64_t seed = 1;
    for (unsigned i = 0; i < LARGEST_WINDOW_FRAMES; i++) {
        for (unsigned key = 0; i % (LARGEST_WINDOW_FRAMES / values) == 0 && key < strings; key++)
            hiccup_set_string(test_printf("key_%u", key), test_printf("%u", i));
        uint64_t ns = MS(1) + test_random_below(&seed, 10000);
        hiccup_frame_gpu(hiccup_frame_submit(ns, ns), ns);
        if (i % 512 == 0)
            hiccup_flush(PATIENCE_S * 1000);
    }
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);
    cpu_s += process_cpu_s(rig.daemon);
    rig_stop(&rig);
    return cpu_s;
}

int main(void)
{
    sandbox_enter();
    table_section("The daemon on one core: its load, and frames lost");
    run("One game that jumps from 60 to 10,000 fps", 1, (struct pace){60, 10000});
    double few_s = run("25 games at 1,000 fps", 25, (struct pace){1000, 1000});
    run("64 games at 1,000 fps", 64, (struct pace){1000, 1000});
    double many_s = run("256 games at 1,000 fps", MAX_GAMES, (struct pace){1000, 1000});
    double ratio = many_s / few_s * 250 / MAX_GAMES;
    table_add("Ten times the games, in times the CPU", table_number(ratio, 1), "11", ratio <= 11);
    double split_s = fmax(largest_window_cpu_s(64, 2), largest_window_cpu_s(64, 16));
    table_add("The largest window, split by 64 strings, s", table_number(split_s, 2), "1",
              split_s <= 1);
    return 0;
}
