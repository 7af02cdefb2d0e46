/* A zone of the flight recorder beside Tracy's and LTTng-UST's, each in a process of its own. */
#include "tests/support/process.h"
#include "tests/support/sample.h"
#include "tests/support/table.h"
#include "tests/support/test.h"

#define PROGRAM(back_end) BUILD_DIR "/tests/support/profile/" back_end "/zone_cost"
#define ROUNDS 5
#define MAX_MEMORY_MIB 4

/* LTTng records into memory too. The namespaces keep its daemons apart, and end them with it. */
#define LTTNG_SETUP                                                \
    "mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && " \
    "lttng-sessiond --daemonize --no-kernel --group root && "      \
    "lttng -q create --snapshot zones && "                         \
    "lttng -q enable-event --userspace 'zone:*' && lttng -q start && "

enum {
    HOT,
    PROCESS,
    COLD,
    MARK,
    COLD_MARK,
    MEMORY,
    START,
    THREADS,
    LIBRARY,
    FIGURES,
};

static const struct figure {
    const char *key;
    const char *measure;
    double unit;
    int decimals;
} figures[FIGURES] = {
    [HOT] = {"hot", "A zone on its thread, ns", 1, 0},
    [PROCESS] = {"process", "The same, over all threads", 1, 0},
    [COLD] = {"cold", "The same, cold", 1, 0},
    [MARK] = {"mark", "A frame mark, ns", 1, 0},
    [COLD_MARK] = {"cold_mark", "The same, cold", 1, 0},
    [MEMORY] = {"memory", "Memory for eight threads, MiB", KIB, 1},
    [START] = {"start", "Start-up, ms", 1, 1},
    [THREADS] = {"threads", "Threads", 1, 0},
    [LIBRARY] = {"library", "Libraries, KiB", KIB, 0},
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
    {.name = "Tracy alone", PROGRAM("tracy"), "plain", ""},
    {.name = "Tracy connected", PROGRAM("tracy"), "connected", ""},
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
    const char *line = strstr(test_printf("\n%s", output), test_printf("\n%s ", key));
    if (!line)
        test_fail("no %s in:\n%s", key, output);
    return strtod(line + 1 + strlen(key), NULL);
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

/* Leaves in each sample what the peer adds to the program without zones. */
static void subtract_no_zones(struct peer *peer)
{
    for (size_t figure = 0; figure < FIGURES; figure++) {
        struct sample *sample = &peer->samples[figure];
        for (size_t i = 0; i < sample->count; i++)
            sample->values[i] -= sample_median(&peers[NO_ZONES].samples[figure]);
    }
}

static void set_target(struct table_row *row, size_t figure)
{
    struct sample *ours = &peers[OURS].samples[figure];
    if (figure == MEMORY || figure == THREADS) {
        double limit = figure == MEMORY ? MAX_MEMORY_MIB : 0;
        row->target = table_number(limit, 0);
        row->met = sample_quantile(ours, 1) <= limit;
    }
    for (size_t i = TRACY; figure == HOT && i <= TRACY_CONNECTED; i++) {
        if (peers[i].skipped)
            continue;
        row->target = "no more than Tracy";
        row->met &= sample_median(ours) <= sample_median(&peers[i].samples[HOT]);
    }
}

static void print_row(size_t figure)
{
    int decimals = figures[figure].decimals;
    struct table_row row = {
        .measure = figures[figure].measure,
        .ours = sample_text(&peers[OURS].samples[figure], decimals),
        .met = true,
    };
    set_target(&row, figure);
    for (struct peer *peer = &peers[TRACY]; peer < peers + COUNT_OF(peers); peer++) {
        if (!peer->skipped)
            row.beside =
                table_beside(row.beside, peer->name, sample_text(&peer->samples[figure], decimals));
        else if (figure == HOT)
            row.beside =
                table_beside(row.beside, peer->name, test_printf("skipped: %s", peer->skipped));
    }
    table_print(row);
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

    for (size_t i = OURS; i < COUNT_OF(peers); i++)
        subtract_no_zones(&peers[i]);

    table_section("What profiling adds");
    for (size_t figure = 0; figure < FIGURES; figure++)
        print_row(figure);
    double growth_kib = value_of(run(&peers[OURS], "long").out, "growth");
    table_add("Growth over 100 million zones, KiB", table_number(growth_kib, 0), "0",
              growth_kib <= 0);
    return 0;
}
