/* What the layer costs vkcube, with and without GPU times, beside overlays that draw nothing. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/support/rig.h"
#include "tests/support/sample.h"
#include "tests/support/screen.h"
#include "tests/support/table.h"

#define BUDGET_S 45
#define SHORT_FRAMES 20
#define LONG_FRAMES 820
#define TURN_MS 20

#define OUR_MANIFESTS BUILD_DIR "/share/vulkan"
#define MESA_MANIFEST "/usr/share/vulkan/explicit_layer.d/VkLayer_MESA_overlay.json"
#define MESA_LAYER "VK_INSTANCE_LAYERS=VK_LAYER_MESA_overlay"
#define MESA_CONFIG "VK_LAYER_MESA_OVERLAY_CONFIG=no_display=1"

enum {
    BARE,
    WITH_GPU_TIMES,
    MESA_WITH_GPU_TIMES,
    WITHOUT_GPU_TIMES,
    MANGOHUD,
    MESA,
};

enum {
    FPS,
    CPU_US,
    SWITCHES,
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
    [BARE] = {.name = "bare", .manifest = "/", .settings = {"HICCUP=0", "MANGOHUD=0"}},
    [WITH_GPU_TIMES] = {.name = "hiccup",
                        .manifest = OUR_MANIFESTS,
                        .settings = {"HICCUP=1", "HICCUP_APP=timed"}},
    [MESA_WITH_GPU_TIMES] = {.name = "Mesa's overlay with `gpu_timing`",
                             .manifest = MESA_MANIFEST,
                             .settings = {MESA_LAYER, MESA_CONFIG ",gpu_timing"}},
    [WITHOUT_GPU_TIMES] = {.name = "hiccup",
                           .manifest = OUR_MANIFESTS,
                           .settings = {"HICCUP=1", "HICCUP_NO_GPU_TIMES=1"}},
    [MANGOHUD] = {.name = "MangoHud",
                  .manifest = "/usr/share/vulkan/implicit_layer.d/MangoHud.json",
                  .settings = {"MANGOHUD=1", "MANGOHUD_CONFIG=no_display"}},
    [MESA] = {.name = "Mesa's overlay",
              .manifest = MESA_MANIFEST,
              .settings = {MESA_LAYER, MESA_CONFIG}},
};

struct run {
    pid_t pid; /* 0 once it has ended */
    int pid_fd;
    double wall_s;
    double cpu_s;
    double switches;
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
    run->switches = (double)usage.ru_nvcsw;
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
        values[i][SWITCHES] = (many[i].switches - few[i].switches) / frames;
        values[i][MEMORY_MIB] = many[i].peak_mib;
        for (int figure = 0; figure < FIGURES && contenders[i].present; figure++)
            sample_add(&contenders[i].figures[figure],
                       values[i][figure] - (i == BARE ? 0 : values[BARE][figure]));
    }
}

/* `who` is our contender, the peer that sets the target, and another peer or BARE for none. */
static void print_row(const char *measure, int figure, int decimals, const int who[3])
{
    struct sample *ours = &contenders[who[0]].figures[figure];
    struct table_row row = {.measure = measure, .ours = sample_text(ours, decimals)};
    for (size_t i = 1; i < 3 && who[i] != BARE; i++) {
        struct contender *peer = &contenders[who[i]];
        row.beside = table_beside(row.beside, peer->name,
                                  peer->present ? sample_text(&peer->figures[figure], decimals)
                                                : "skipped: not installed");
    }
    struct contender *rival = &contenders[who[1]];
    if (rival->present) {
        double excess = sample_median(ours) - sample_median(&rival->figures[figure]);
        row.target = "no worse than the first peer";
        row.met = figure == FPS ? excess >= 0 : excess <= 0;
    }
    struct sample *bare = &contenders[BARE].figures[figure];
    if (figure == FPS)
        row.ours =
            test_printf("%s, or %.1f%%", row.ours, 100 * sample_median(ours) / sample_median(bare));
    row.beside = table_beside(row.beside, "vkcube alone has", sample_text(bare, decimals));
    table_print(row);
}

static void print_section(const char *title, const int who[3])
{
    table_section(title);
    print_row("Frames a second", FPS, 0, who);
    print_row("CPU for a frame, us", CPU_US, 0, who);
    print_row("Voluntary context switches in a frame", SWITCHES, 1, who);
    print_row("Peak memory, MiB", MEMORY_MIB, 1, who);
}

/* A frame in which the contender waited for its turn was spent stopped, and is invalid. */
static void check_gpu_times(const struct rig *rig)
{
    json_t *events = receiver_wait(rig->receiver, "session_end", 4);
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i), *end = get_member(event, "properties");
        const char *app = get_text(get_member(get_member(event, "context"), "app"), "name");
        json_int_t frames = get_int(end, "frames_total"),
                   timed = get_int(end, "gpu_samples_amount");
        if (timed != (strcmp(app, "timed") ? 0 : frames - get_int(end, "frames_invalid")))
            test_fail("%s has GPU times for %lld of %lld frames", app, timed, frames);
    }
}

int main(void)
{
    sandbox_enter();
    test_needs_program("vkcube");
    test_needs_file(OUR_MANIFESTS);
    screen_open();
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share:/usr/share", 1);
    /* Otherwise each wait for a turn is a hiccup, which the daemon examines in the next turn. */
    struct rig rig = rig_start("interval = 1h\nhiccup_floor = 1s");
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        contenders[i].present = access(contenders[i].manifest, F_OK) == 0;
    RUN_OK("vkcube", "--c", "5"); /* fills the shader cache */

    uint64_t end_ns = monotonic_ns() + BUDGET_S * NS_PER_S;
    do
        measure();
    while (monotonic_ns() < end_ns);
    check_gpu_times(&rig);
    print_section("What the layer adds to vkcube", (int[3]){WITH_GPU_TIMES, MESA_WITH_GPU_TIMES});
    print_section("The same with `--no-gpu-times`", (int[3]){WITHOUT_GPU_TIMES, MANGOHUD, MESA});
    rig_stop(&rig);
    return EXIT_SUCCESS;
}
