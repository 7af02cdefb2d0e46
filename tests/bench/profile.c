/* A zone of the flight recorder beside Tracy's and LTTng-UST's, each in a process of its own. */
#include <math.h>

#include "tests/support/process.h"
#include "tests/support/sample.h"
#include "tests/support/test.h"

#define PROGRAM(back_end) BUILD_DIR "/tests/profile/" back_end "/zone_cost"
#define ROUNDS 5
#define MAX_MEMORY_MIB 4

/* LTTng records into memory too. The namespaces keep its daemons apart, and end them with the run.
 */
#define LTTNG_SETUP                                                \
    "mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && " \
    "lttng-sessiond --daemonize --no-kernel --group root && "      \
    "lttng -q create --snapshot zones && "                         \
    "lttng -q enable-event --userspace 'zone:*' && lttng -q start && "

static const struct figure {
    const char *key;
    const char *heading;
    double unit;
    int decimals;
} figures[] = {
    {"hot", "ns, its thread", 1, 1},      {"process", "ns, all threads", 1, 1},
    {"cold", "ns, cold caches", 1, 0},    {"mark", "ns, a frame mark", 1, 1},
    {"memory", "MiB, 8 threads", KIB, 1}, {"start", "start-up ms", 1, 1},
    {"threads", "threads", 1, 0},         {"library", "library KiB", KIB, 0},
};
enum {
    HOT,
    MEMORY = 4,
    THREADS = 6,
    FIGURES = COUNT_OF(figures)
};

static struct peer {
    const char *name;
    const char *program;
    const char *mode;
    const char *setup;
    const char *skipped;
    struct sample samples[FIGURES];
} peers[] = {
    {.name = "no zones", PROGRAM("off"), "plain", ""},
    {.name = "hiccup", PROGRAM("recorder"), "plain", ""},
    {.name = "Tracy, no viewer", PROGRAM("tracy"), "plain", ""},
    {.name = "Tracy, connected", PROGRAM("tracy"), "connected", ""},
    {.name = "LTTng-UST", PROGRAM("lttng"), "plain", LTTNG_SETUP},
};
enum {
    NO_ZONES,
    OURS,
    TRACY,
    TRACY_CONNECTED
};

/* Peers open sockets, so they run without a network. */
static struct outcome run(const struct peer *peer, const char *mode)
{
    const char *script = test_printf("%s\"$@\"", peer->setup);
    const char *const *argv = ARGV("unshare", "-rnmpf", "--kill-child", "sh", "-c", script, "sh",
                                   PROGRAM("off"), "launch", peer->program, mode);
    return process_run(peer - peers <= OURS ? argv + 3 : argv);
}

static double value_of(const char *output, const char *key)
{
    const char *line = strstr(output, test_printf("%s ", key));
    if (!line)
        test_fail("no %s in:\n%s", key, output);
    return strtod(line + strlen(key), NULL);
}

static void measure(struct peer *peer)
{
    if (!peer->skipped && access(peer->program, X_OK) != 0)
        peer->skipped = "not installed";
    if (peer->skipped)
        return;
    struct outcome outcome = run(peer, peer->mode);
    if (outcome.status && peer - peers <= OURS)
        test_fail("%s ended with %d:\n%s", peer->program, outcome.status, outcome.err);
    if (outcome.status) {
        peer->skipped = test_printf("it ended with %d. %.*s", outcome.status,
                                    (int)strcspn(outcome.err, "\n"), outcome.err);
        return;
    }
    for (size_t i = 0; i < FIGURES; i++)
        sample_add(&peer->samples[i], value_of(outcome.out, figures[i].key) / figures[i].unit);
}

/* That quantile of the rounds, less the median of the program without zones. */
static double added(struct peer *peer, size_t figure, double share)
{
    return sample_quantile(&peer->samples[figure], share) -
           sample_median(&peers[NO_ZONES].samples[figure]);
}

static void print_row(struct peer *peer)
{
    printf("  %-17s", peer->name);
    if (peer->skipped)
        printf(" skipped: %s", peer->skipped);
    for (size_t i = 0; i < FIGURES && !peer->skipped; i++) {
        int decimals = figures[i].decimals;
        if (i < THREADS)
            printf(" %-20s", test_printf("%.*f (%.*f-%.*f)", decimals, added(peer, i, 0.5),
                                         decimals, added(peer, i, 0), decimals, added(peer, i, 1)));
        else
            printf(" %-8.0f", added(peer, i, 0.5));
    }
    putchar('\n');
}

static void print_target(const char *target, double value, double limit)
{
    printf("  %-46s %7.1f <= %-6.1f %s\n", target, value, limit, verdict(value <= limit));
}

int main(void)
{
    sandbox_enter();
    /* Sampling the system is no part of a zone's cost, and a virtual CPU may fail the check. */
    setenv("TRACY_NO_SYS_TRACE", "1", 1);
    setenv("TRACY_NO_INVARIANT_CHECK", "1", 1);
    unsetenv("HICCUP_DISABLE");
    unsetenv("DO_NOT_TRACK");
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT_OF(peers); i++)
            measure(&peers[i]);

    printf("What a zone adds: median (range) of %d runs\n  %-17s", ROUNDS, "");
    for (size_t i = 0; i < FIGURES; i++)
        printf(" %-*s", i < THREADS ? 20 : 8, figures[i].heading);
    putchar('\n');
    for (size_t i = OURS; i < COUNT_OF(peers); i++)
        print_row(&peers[i]);

    struct peer *ours = &peers[OURS];
    for (size_t i = TRACY; i <= TRACY_CONNECTED; i++)
        if (!peers[i].skipped)
            print_target(test_printf("ns on its thread, against %s", peers[i].name),
                         added(ours, HOT, 0.5), added(&peers[i], HOT, 0.5));
    print_target("threads", added(ours, THREADS, 1), 0);
    print_target("MiB for eight threads", added(ours, MEMORY, 1), MAX_MEMORY_MIB);
    print_target("KiB of growth over 100 million zones", value_of(run(ours, "long").out, "growth"),
                 0);
    return 0;
}
