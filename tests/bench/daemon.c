/* What hiccupd costs beside one game at 144 fps, with the default interval and delivery. */
#include <hiccup.h>
#include <time.h>

#include "tests/support/rig.h"
#include "tests/support/table.h"

#define FPS 144

/* The first report goes out after 25 s, and opens the connection. Then come two whole intervals. */
#define WARM_UP_S 27
#define MEASURED_S 30

static struct setup {
    const char *name;
    const char *settings;
    bool tls;
    bool hud;
    double target_percent;

    struct receiver *receiver;
    const char *socket;
    pid_t daemon, game;
    double cpu_s;
} setups[] = {
    {.name = "causes off", .settings = "causes = false", .target_percent = 0.05},
    {.name = "causes off, HTTPS",
     .settings = "causes = false",
     .tls = true,
     .target_percent = 0.05},
    {.name = "causes off, HUD open",
     .settings = "causes = false",
     .hud = true,
     .target_percent = 0.1},
    {.name = "causes on (the default)", .settings = "", .target_percent = 0.35},
};

/* A stall every five seconds gives the daemon a cause to find. */
static void play(void *context)
{
    const struct setup *setup = context;
    setenv("HICCUP_SOCKET", setup->socket, 1);
    hiccup_init("bench", "1");
    hiccup_set_string(HICCUP_KEY_SCENE, "harbour");
    for (uint64_t frame = 1;; frame++) {
        hiccup_frame_begin();
        hiccup_window_stats hud;
        if (setup->hud)
            hiccup_window(&hud, sizeof hud);
        if (frame % (5 * FPS) == 0)
            usleep(80000);
        hiccup_frame_gpu(hiccup_frame_end(), MS(3) + frame * 7919 % MS(2));
        usleep((useconds_t)((NS_PER_S / FPS - monotonic_ns() % (NS_PER_S / FPS)) / 1000));
    }
}

static void start(struct setup *setup)
{
    const char *name = sandbox_path(test_printf("%td", setup - setups));
    setup->receiver = receiver_start_with((struct receiver_options){.tls = setup->tls});
    setup->socket = test_printf("%s.sock", name);
    /* With the system's certificates too, since holding those is most of what HTTPS costs. */
    if (setup->tls)
        RUN("sh", "-c", "cat " RECEIVER_CA_FILE " /etc/ssl/certs/ca-certificates.crt >trusted.pem");
    const char *config = test_printf("%s.conf", name);
    test_write_file(config,
                    test_printf("[report]\n%s\n[segment]\nendpoint = %s\nwrite_key = k\n%s\n",
                                setup->settings, receiver_url(setup->receiver),
                                setup->tls ? "ca_file = trusted.pem" : ""));
    setup->daemon = process_start(
        ARGV(HICCUPD, "--config", config, "--socket", setup->socket, "--state-dir", name),
        "hiccupd.log", "hiccupd.log");
    WAIT_UNTIL(access(setup->socket, F_OK) == 0);
    setup->game = process_fork(play, setup);
}

int main(void)
{
    sandbox_enter();
    struct setup *end = setups + COUNT_OF(setups);
    for (struct setup *setup = setups; setup < end; setup++)
        start(setup);
    sleep(WARM_UP_S);
    for (struct setup *setup = setups; setup < end; setup++)
        setup->cpu_s = process_cpu_s(setup->daemon);
    sleep(MEASURED_S);

    table_section(test_printf("The daemon, with one game at %d fps", FPS));
    for (struct setup *setup = setups; setup < end; setup++) {
        double percent = 100 * (process_cpu_s(setup->daemon) - setup->cpu_s) / MEASURED_S;
        table_add(test_printf("%% of a core, %s", setup->name), table_number(percent, 3),
                  test_printf("%g", setup->target_percent), percent <= setup->target_percent);
    }
    for (struct setup *setup = setups; setup < end; setup++) {
        double own_mib = (double)process_status(setup->daemon, "RssAnon") / KIB;
        double resident_mib = (double)process_status(setup->daemon, "VmRSS") / KIB;
        if (!setup->hud)
            table_add(test_printf("Anonymous MiB, %s", setup->name),
                      test_printf("%.1f of %.1f resident", own_mib, resident_mib), "4",
                      own_mib <= 4);
    }
    for (struct setup *setup = setups; setup < end; setup++) {
        receiver_wait(setup->receiver, "performance_report", 3);
        kill(setup->game, SIGKILL);
        kill(setup->daemon, SIGTERM);
        process_wait(setup->game);
        process_wait(setup->daemon);
        receiver_stop(setup->receiver);
    }
    return 0;
}
