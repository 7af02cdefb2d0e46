/* What the layer costs vkcube, beside two overlays that are told to draw nothing. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/support/rig.h"
#include "tests/support/sample.h"
#include "tests/support/screen.h"
#include "tests/support/table.h"

#define BUDGET_S 35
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
    struct sample figures[FIGURES]; /* for all but BARE, the difference from it */
} contenders[] = {
    {.name = "bare", .manifest = "/", .settings = {"HICCUP=0", "MANGOHUD=0"}},
    {.name = "hiccup",
     .manifest = BUILD_DIR "/share/vulkan",
     .settings = {"HICCUP=1", "MANGOHUD=0"}},
    {.name = "MangoHud",
     .manifest = "/usr/share/vulkan/implicit_layer.d/MangoHud.json",
     .settings = {"MANGOHUD=1", "MANGOHUD_CONFIG=no_display"}},
    {.name = "Mesa's overlay",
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
static void measure(void)
{
    struct run few[COUNT_OF(contenders)], many[COUNT_OF(contenders)];
    race(few, SHORT_FRAMES);
    race(many, LONG_FRAMES);
    const double frames = LONG_FRAMES - SHORT_FRAMES;
    double values[COUNT_OF(contenders)][FIGURES];
    for (size_t i = 0; i < COUNT_OF(contenders); i++) {
        values[i][FPS] = frames / (many[i].wall_s - few[i].wall_s);
        values[i][CPU_US] = (many[i].cpu_s - few[i].cpu_s) * 1e6 / frames;
        values[i][MEMORY_MIB] = many[i].peak_mib;
        for (int figure = 0; figure < FIGURES && contenders[i].present; figure++)
            sample_add(&contenders[i].figures[figure],
                       values[i][figure] - (i == BARE ? 0 : values[BARE][figure]));
    }
}

static void print_row(const char *measure, int figure, int decimals)
{
    struct sample *ours = &contenders[HICCUP_LAYER].figures[figure];
    struct sample *bare = &contenders[BARE].figures[figure];
    struct table_row row = {.measure = measure, .ours = sample_text(ours, decimals), .met = true};
    for (size_t i = HICCUP_LAYER + 1; i < COUNT_OF(contenders); i++) {
        struct contender *peer = &contenders[i];
        if (!peer->present) {
            row.beside = table_beside(row.beside, peer->name, "skipped: not installed");
            continue;
        }
        row.beside =
            table_beside(row.beside, peer->name, sample_text(&peer->figures[figure], decimals));
        row.target = "less than the peers";
        row.met &= sample_median(ours) < sample_median(&peer->figures[figure]);
    }
    if (figure == FPS) {
        double percent = 100 * sample_median(ours) / sample_median(bare);
        row.target = test_printf("%.1f%%, against -2%%", percent);
        row.met = percent >= -2;
    }
    row.beside = table_beside(row.beside, "vkcube alone has", sample_text(bare, decimals));
    table_print(row);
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

    uint64_t end_ns = monotonic_ns() + BUDGET_S * NS_PER_S;
    do
        measure();
    while (monotonic_ns() < end_ns);
    /* A frame in which the contender waited for its turn was spent stopped, and is invalid. */
    json_t *end = rig_event(&rig, "session_end", 1);
    if (get_int(end, "gpu_samples_amount") + get_int(end, "frames_invalid") != LONG_FRAMES - 1)
        test_fail("the layer did not time every frame");
    table_section("What the layer adds to vkcube");
    print_row("Frames a second", FPS, 0);
    print_row("CPU for a frame, us", CPU_US, 0);
    print_row("Peak memory, MiB", MEMORY_MIB, 1);
    rig_stop(&rig);
    return EXIT_SUCCESS;
}
