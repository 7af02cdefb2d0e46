/* What the layer costs vkcube, beside two overlays that are told to draw nothing. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/support/rig.h"
#include "tests/support/sample.h"
#include "tests/support/screen.h"

#define BUDGET_S 35
#define MAX_ROUNDS 64
#define SHORT_FRAMES 20
#define LONG_FRAMES 820
#define TURN_MS 20

enum {
    BARE,
    HICCUP_LAYER,
};

enum {
    FPS,
    CPU_US,
    MEMORY_MIB,
    FIGURES,
};

static struct contender {
    const char *name;
    const char *manifest;
    const char *settings[2];
    bool present;
    double figures[FIGURES][MAX_ROUNDS];
} contenders[] = {
    {.name = "bare", .manifest = "/", .settings = {"HICCUP=0", "MANGOHUD=0"}},
    {.name = "hiccup",
     .manifest = BUILD_DIR "/share/vulkan",
     .settings = {"HICCUP=1", "MANGOHUD=0"}},
    {.name = "MangoHud",
     .manifest = "/usr/share/vulkan/implicit_layer.d/MangoHud.json",
     .settings = {"MANGOHUD=1", "MANGOHUD_CONFIG=no_display"}},
    {.name = "Mesa overlay",
     .manifest = "/usr/share/vulkan/explicit_layer.d/VkLayer_MESA_overlay.json",
     .settings = {"VK_INSTANCE_LAYERS=VK_LAYER_MESA_overlay",
                  "VK_LAYER_MESA_OVERLAY_CONFIG=no_display=1"}},
};

struct run {
    pid_t pid; /* 0 once it has ended */
    int pid_fd;
    double wall_s;
    double cpu_s;
    double peak_mib;
};

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct run start_stopped(const struct contender *contender, int frames)
{
    pid_t pid = process_start(ARGV("sh", "-c", "kill -STOP $$; exec env \"$@\"", "-",
                                   contender->settings[0], contender->settings[1], "vkcube",
                                   "--present_mode", "0", "--c", test_printf("%d", frames)),
                              "vkcube.log", "vkcube.log");
    waitpid(pid, NULL, WUNTRACED);
    return (struct run){.pid = pid, .pid_fd = (int)syscall(SYS_pidfd_open, pid, 0)};
}

static void take_turn(struct run *run)
{
    uint64_t start_ns = monotonic_ns();
    kill(run->pid, SIGCONT);
    poll(&(struct pollfd){.fd = run->pid_fd, .events = POLLIN}, 1, TURN_MS);
    kill(run->pid, SIGSTOP);
    int status;
    struct rusage usage;
    wait4(run->pid, &status, WUNTRACED, &usage);
    run->wall_s += (double)(monotonic_ns() - start_ns) / 1e9;
    if (WIFSTOPPED(status))
        return;
    if (status != 0)
        test_fail("vkcube failed:\n%s", test_read_file("vkcube.log"));
    close(run->pid_fd);
    run->pid = 0;
    run->cpu_s = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    run->peak_mib = (double)usage.ru_maxrss / 1024;
}

/* A machine's speed drifts by more than the layer costs, so the contenders take short turns. */
static void race(struct run runs[], int frames)
{
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        runs[i] = contenders[i].present ? start_stopped(&contenders[i], frames) : (struct run){0};
    static uint64_t seed;
    for (bool running = true; running;) {
        running = false;
        size_t first = test_random_below(&seed, COUNT_OF(contenders));
        for (size_t i = 0; i < COUNT_OF(contenders); i++) {
            struct run *run = &runs[(first + i) % COUNT_OF(contenders)];
            if (run->pid)
                take_turn(run);
            running |= run->pid != 0;
        }
    }
}

/* The difference of two runs leaves out starting and stopping. */
static void measure(size_t round)
{
    struct run few[COUNT_OF(contenders)], many[COUNT_OF(contenders)];
    race(few, SHORT_FRAMES);
    race(many, LONG_FRAMES);
    const double frames = LONG_FRAMES - SHORT_FRAMES;
    for (size_t i = 0; i < COUNT_OF(contenders); i++) {
        contenders[i].figures[FPS][round] = frames / (many[i].wall_s - few[i].wall_s);
        contenders[i].figures[CPU_US][round] = (many[i].cpu_s - few[i].cpu_s) * 1e6 / frames;
        contenders[i].figures[MEMORY_MIB][round] = many[i].peak_mib;
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of a contender's figure, less another's in the same round unless that is NULL. */
static double quartile(const struct contender *contender, const struct contender *less, int figure,
                       size_t rounds, size_t which)
{
    double values[MAX_ROUNDS];
    for (size_t i = 0; i < rounds; i++)
        values[i] = contender->figures[figure][i] - (less ? less->figures[figure][i] : 0);
    qsort(values, rounds, sizeof *values, ascending);
    size_t quarters = (rounds - 1) * which;
    return (values[quarters / 4] + values[(quarters + 3) / 4]) / 2;
}

static void print_table(size_t rounds)
{
    printf("The layer on vkcube: median (first to third quartile) of %zu interleaved rounds\n"
           "  %-13s %-26s %-26s %s\n",
           rounds, "", "fps", "CPU per frame, us", "peak memory, MiB");
    for (struct contender *row = contenders; row < contenders + COUNT_OF(contenders); row++) {
        const struct contender *less = row == contenders ? NULL : &contenders[BARE];
        printf("  %-13s", row->name);
        for (int i = 0; i < FIGURES && row->present; i++)
            printf(" %-26s",
                   test_printf(less ? "%+.1f (%+.1f to %+.1f)" : "%.1f (%.1f to %.1f)",
                               quartile(row, less, i, rounds, 2), quartile(row, less, i, rounds, 1),
                               quartile(row, less, i, rounds, 3)));
        puts(row->present ? "" : " skipped: not installed");
    }
}

static double added(struct contender *contender, int figure, size_t rounds)
{
    return quartile(contender, &contenders[BARE], figure, rounds, 2);
}

static void print_targets(size_t rounds)
{
    struct contender *ours = &contenders[HICCUP_LAYER];
    double percent =
        100 * added(ours, FPS, rounds) / quartile(&contenders[BARE], NULL, FPS, rounds, 2);
    printf("  target: fps within 2%% of bare: %+.1f%%, %s\n", percent, verdict(percent >= -2));
    for (struct contender *peer = ours + 1; peer < contenders + COUNT_OF(contenders); peer++) {
        for (int i = CPU_US; i < FIGURES && peer->present; i++)
            printf("  target: less added %s than %s: %+.1f against %+.1f %s, %s\n",
                   i == CPU_US ? "CPU" : "memory", peer->name, added(ours, i, rounds),
                   added(peer, i, rounds), i == CPU_US ? "us" : "MiB",
                   verdict(added(ours, i, rounds) < added(peer, i, rounds)));
    }
}

int main(void)
{
    sandbox_enter();
    test_needs_program("vkcube");
    test_needs_file(contenders[HICCUP_LAYER].manifest);
    screen_open();
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share:/usr/share", 1);
    struct rig rig = rig_start("interval = 1h");
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        contenders[i].present = access(contenders[i].manifest, F_OK) == 0;
    RUN_OK("vkcube", "--c", "5"); /* fills the shader cache */

    size_t rounds = 0;
    uint64_t end_ns = monotonic_ns() + BUDGET_S * NS_PER_S;
    do
        measure(rounds);
    while (++rounds < MAX_ROUNDS && monotonic_ns() < end_ns);
    if (get_int(rig_event(&rig, "session_end", 1), "gpu_samples_amount") != LONG_FRAMES - 1)
        test_fail("the layer did not time every frame");
    print_table(rounds);
    print_targets(rounds);
    rig_stop(&rig);
    return EXIT_SUCCESS;
}
