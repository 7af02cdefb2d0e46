/*
 * The daemon beside Segment's Node SDK, sending the same events to a receiver on loopback. The SDK
 * only sends them; the daemon also reads their frames, computes them and stores them.
 */
#include <hiccup.h>

#include "tests/support/rig.h"
#include "tests/support/sample.h"
#include "tests/support/table.h"

#define SDK_DIR BUILD_DIR "/node-sdk"
#define EVENTS 600
#define ROUNDS 5

/* Prints CPU s for the events, resident KiB after 20 and after all, and anonymous KiB. */
static const char sdk_driver[] =
    "const {Analytics} = require('@segment/analytics-node'), fs = require('fs');"
    "const sdk = new Analytics({writeKey: 'k', host: new URL(process.argv[1]).origin});"
    "const kib = key => parseInt(fs.readFileSync('/proc/self/status', 'utf8').split(key)[1]);"
    "(async () => {"
    "  let count = 0, early, cpu = 0;"
    "  for await (const line of "
    "require('readline').createInterface(fs.createReadStream('events'))) {"
    "    const event = JSON.parse(line), before = process.cpuUsage();"
    "    sdk.track(event);"
    "    if (++count % 20 == 0) await sdk.flush();"
    "    const used = process.cpuUsage(before);"
    "    cpu += used.user + used.system;"
    "    if (count == 20) early = kib('VmRSS:');"
    "  }"
    "  await sdk.closeAndFlush();"
    "  console.log(cpu / 1e6, early, kib('VmRSS:'), kib('RssAnon:'));"
    "})();";

enum {
    EVENT_US,
    EARLY_MIB,
    LATE_MIB,
    ANONYMOUS_MIB,
    FIGURES,
};

static struct sample ours[FIGURES], sdk[FIGURES];

/* In the order and the units that the driver prints. */
static void add_costs(struct sample samples[FIGURES], const double costs[FIGURES])
{
    for (int i = 0; i < FIGURES; i++)
        sample_add(&samples[i], i == EVENT_US ? costs[i] * 1e6 / EVENTS : costs[i] / KIB);
}

/* Windows of 15 s at 60 fps, sent 20 at a time. */
static void run_daemon(void)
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
    add_costs(ours, (double[]){cpu_s + process_cpu_s(rig.daemon), early_kib,
                               (double)process_status(rig.daemon, "VmRSS"),
                               (double)process_status(rig.daemon, "RssAnon")});
    test_write_file("events", RUN_OK(HICCUP, "events", "--json"));
    rig_stop(&rig);
}

static void run_sdk(void)
{
    struct receiver *receiver = receiver_start();
    char *rest = (char *)RUN_OK("node", "-e", sdk_driver, receiver_url(receiver));
    receiver_wait(receiver, NULL, EVENTS);
    receiver_stop(receiver);
    double costs[FIGURES];
    for (int i = 0; i < FIGURES; i++)
        costs[i] = strtod(rest, &rest);
    add_costs(sdk, costs);
}

static void print_row(const char *measure, int figure, int decimals)
{
    struct table_row row = {.measure = measure, .ours = sample_text(&ours[figure], decimals)};
    row.beside = table_beside(NULL, "Segment's Node SDK",
                              sdk[figure].count ? sample_text(&sdk[figure], decimals)
                                                : "skipped: not installed");
    if (sdk[figure].count && (figure == EARLY_MIB || figure == LATE_MIB)) {
        double ratio = sample_median(&sdk[figure]) / sample_median(&ours[figure]);
        row.ours = test_printf("%s, or 1/%.1f", row.ours, ratio);
    }
    table_print(row);
}

int main(void)
{
    sandbox_enter();
    setenv("NODE_PATH", SDK_DIR "/node_modules", 1);
    bool have_sdk = access(SDK_DIR "/node_modules/@segment/analytics-node", F_OK) == 0;
    for (int round = 0; round < ROUNDS; round++) {
        run_daemon();
        if (have_sdk)
            run_sdk();
    }
    table_section(test_printf("The daemon, sending %d reports", EVENTS));
    print_row("CPU for an event, us", EVENT_US, 0);
    print_row("Resident MiB after 20", EARLY_MIB, 1);
    print_row("Resident MiB after all", LATE_MIB, 1);
    print_row("Anonymous MiB after all", ANONYMOUS_MIB, 1);
    return 0;
}
