/*
 * The daemon beside Segment's Node SDK, sending the same events to a receiver on loopback. The SDK
 * only sends them; the daemon also reads their frames, computes them and stores them.
 */
#include <hiccup.h>

#include "tests/support/rig.h"
#include "tests/support/sample.h"

#define SDK_DIR BUILD_DIR "/node-sdk"
#define EVENTS 600
#define ROUNDS 5

/* Prints its CPU time for the events in s, and its resident KiB after the first 20 and at the end.
 */
static const char sdk_driver[] =
    "const {Analytics} = require('@segment/analytics-node'), fs = require('fs');"
    "const sdk = new Analytics({writeKey: 'k', host: new URL(process.argv[1]).origin});"
    "const resident = () => process.memoryUsage.rss() / 1024;"
    "(async () => {"
    "  let count = 0, early, cpu = 0;"
    "  for await (const line of "
    "require('readline').createInterface(fs.createReadStream('events'))) {"
    "    const event = JSON.parse(line), before = process.cpuUsage();"
    "    sdk.track(event);"
    "    if (++count % 20 == 0) await sdk.flush();"
    "    const used = process.cpuUsage(before);"
    "    cpu += used.user + used.system;"
    "    if (count == 20) early = resident();"
    "  }"
    "  await sdk.closeAndFlush();"
    "  console.log(cpu / 1e6, early, resident());"
    "})();";

struct costs {
    struct sample event_us, early_mib, late_mib;
};

static void add_costs(struct costs *costs, double cpu_s, double early_kib, double late_kib)
{
    sample_add(&costs->event_us, cpu_s * 1e6 / EVENTS);
    sample_add(&costs->early_mib, early_kib / KIB);
    sample_add(&costs->late_mib, late_kib / KIB);
}

/* Windows of 15 s at 60 fps, sent 20 at a time. */
static void run_daemon(struct costs *costs)
{
    RUN_OK("rm", "-rf", "state");
    struct rig rig = rig_start("session_events = false\ncauses = false");
    double cpu_s = -process_cpu_s(rig.daemon), early_kib = 0;
    uint64_t seed = 1;
    hiccup_init("bench", "1");
    for (size_t event = 1; event <= EVENTS; event++) {
        for (uint64_t played_ns = 0, ns; played_ns < 15 * NS_PER_S; played_ns += ns) {
            ns = MS(15) + test_random_below(&seed, MS(3.3));
            hiccup_frame_gpu(hiccup_frame_submit(ns / 2, ns), ns / 3);
        }
        hiccup_flush(-1);
        if (event % 20 == 0)
            receiver_wait(rig.receiver, NULL, event);
        if (event == 20)
            early_kib = (double)process_status(rig.daemon, "VmRSS");
    }
    hiccup_shutdown();
    add_costs(costs, cpu_s + process_cpu_s(rig.daemon), early_kib,
              (double)process_status(rig.daemon, "VmRSS"));
    test_write_file("events", RUN_OK(HICCUP, "events", "--json"));
    rig_stop(&rig);
}

static void run_sdk(struct costs *costs)
{
    struct receiver *receiver = receiver_start();
    char *rest = (char *)RUN_OK("node", "-e", sdk_driver, receiver_url(receiver));
    receiver_wait(receiver, NULL, EVENTS);
    receiver_stop(receiver);
    double cpu_s = strtod(rest, &rest), early_kib = strtod(rest, &rest);
    add_costs(costs, cpu_s, early_kib, strtod(rest, NULL));
}

static void print_costs(const char *name, struct costs *costs)
{
    printf("  %-20s %-22s %-22s %s\n", name, sample_text(&costs->event_us, 0),
           sample_text(&costs->early_mib, 1), sample_text(&costs->late_mib, 1));
}

int main(void)
{
    sandbox_enter();
    setenv("NODE_PATH", SDK_DIR "/node_modules", 1);
    bool have_sdk = access(SDK_DIR "/node_modules/@segment/analytics-node", F_OK) == 0;
    static struct costs daemon, sdk;
    for (int round = 0; round < ROUNDS; round++) {
        run_daemon(&daemon);
        if (have_sdk)
            run_sdk(&sdk);
    }

    printf("Sending %d reports    CPU an event, us       resident MiB after 20  after all\n",
           EVENTS);
    print_costs("hiccupd", &daemon);
    if (!have_sdk) {
        puts("  Segment's Node SDK is skipped: npm install --prefix build/node-sdk "
             "@segment/analytics-node");
        return 0;
    }
    print_costs("Segment's Node SDK", &sdk);
    double early = sample_median(&sdk.early_mib) / sample_median(&daemon.early_mib);
    double late = sample_median(&sdk.late_mib) / sample_median(&daemon.late_mib);
    printf("  The SDK's memory is %.1f and %.1f times ours; target 6: %s\n", early, late,
           verdict(early >= 6 && late >= 6));
    return 0;
}
