/* What the layer costs vkcube, beside two overlays that are told to draw nothing. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/support/rig.h"
#include "tests/support/screen.h"

#define BUDGET_S 40
#define MAX_ROUNDS 64
#define SHORT_FRAMES 20
#define LONG_FRAMES 520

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

struct cost {
    double wall_s;
    double cpu_s;
    double peak_mib;
};

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct cost run_vkcube(const struct contender *contender, int frames)
{
    uint64_t start_ns = monotonic_ns();
    pid_t pid = process_start(ARGV("env", contender->settings[0], contender->settings[1], "vkcube",
                                   "--present_mode", "0", "--c", test_printf("%d", frames)),
                              "vkcube.log", "vkcube.log");
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) != pid || status != 0)
        test_fail("vkcube failed with %s:\n%s", contender->name, test_read_file("vkcube.log"));
    return (struct cost){(double)(monotonic_ns() - start_ns) / 1e9,
                         seconds(usage.ru_utime) + seconds(usage.ru_stime),
                         (double)usage.ru_maxrss / 1024};
}

/* The difference of two runs leaves out starting and stopping. */
static void measure(struct contender *contender, size_t round)
{
    struct cost few = run_vkcube(contender, SHORT_FRAMES),
                many = run_vkcube(contender, LONG_FRAMES);
    const double frames = LONG_FRAMES - SHORT_FRAMES;
    contender->figures[FPS][round] = frames / (many.wall_s - few.wall_s);
    contender->figures[CPU_US][round] = (many.cpu_s - few.cpu_s) * 1e6 / frames;
    contender->figures[MEMORY_MIB][round] = many.peak_mib;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quartile(struct contender *contender, int figure, size_t rounds, size_t which)
{
    double *values = contender->figures[figure];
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
        printf("  %-13s", row->name);
        for (int i = 0; i < FIGURES && row->present; i++)
            printf(" %-26s", test_printf("%.1f (%.1f to %.1f)", quartile(row, i, rounds, 2),
                                         quartile(row, i, rounds, 1), quartile(row, i, rounds, 3)));
        puts(row->present ? "" : " skipped: not installed");
    }
}

static double added(struct contender *contender, int figure, size_t rounds)
{
    return quartile(contender, figure, rounds, 2) - quartile(&contenders[BARE], figure, rounds, 2);
}

static void print_targets(size_t rounds)
{
    struct contender *ours = &contenders[HICCUP_LAYER];
    double percent = 100 * added(ours, FPS, rounds) / quartile(&contenders[BARE], FPS, rounds, 2);
    printf("  target: fps within 2%% of bare: %+.1f%%, %s\n", percent,
           percent >= -2 ? "met" : "MISSED");
    for (struct contender *peer = ours + 1; peer < contenders + COUNT_OF(contenders); peer++) {
        for (int i = CPU_US; i < FIGURES && peer->present; i++)
            printf("  target: less added %s than %s: %+.1f against %+.1f %s, %s\n",
                   i == CPU_US ? "CPU" : "memory", peer->name, added(ours, i, rounds),
                   added(peer, i, rounds), i == CPU_US ? "us" : "MiB",
                   added(ours, i, rounds) < added(peer, i, rounds) ? "met" : "MISSED");
    }
}

int main(void)
{
    sandbox_enter();
    test_needs_program("vkcube");
    test_needs_file(contenders[HICCUP_LAYER].manifest);
    screen_open();
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share:/usr/share", 1);
    struct rig rig = rig_start("");
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        contenders[i].present = access(contenders[i].manifest, F_OK) == 0;
    run_vkcube(&contenders[BARE], SHORT_FRAMES); /* fills the shader cache */

    size_t rounds = 0;
    for (uint64_t end_ns = monotonic_ns() + BUDGET_S * NS_PER_S;
         rounds < MAX_ROUNDS && monotonic_ns() < end_ns; rounds++) {
        for (size_t i = 0; i < COUNT_OF(contenders); i++) {
            struct contender *contender = &contenders[(rounds + i) % COUNT_OF(contenders)];
            if (contender->present)
                measure(contender, rounds);
        }
    }
    if (get_int(rig_event(&rig, "session_end", 1), "gpu_samples_amount") != LONG_FRAMES - 1)
        test_fail("the layer did not time every frame");
    print_table(rounds);
    print_targets(rounds);
    rig_stop(&rig);
    return EXIT_SUCCESS;
}
