/* What the tools take to read a big store, against `hiccup events`, and how their memory grows. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "daemon/store/private.h"
#include "tests/support/generated_game.h"
#include "tests/support/process.h"
#include "tests/support/stock.h"
#include "tests/support/table.h"

#define DEFAULT_MIB 90
#define REPORTS_IN_SESSION 80
#define RUNS 3
#define TARGET_TIMES_EVENTS 2
#define TARGET_GROWTH 1.25

/* The generator has four versions, which take turns over this many sessions. */
#define GENERATED_SESSIONS 8

struct filling {
    unsigned interval_s;
    uint64_t wanted_bytes;
    struct store *store;
    uint64_t bytes;
};

/* Stores versions 1.0 and 1.2 as 1.1 and 1.3, so that one comparison reads all of the store. */
static void store_event(void *context, const char *json)
{
    struct filling *filling = context;
    char *text = xstrdup(json), *version = strstr(text, "\"version\":\"1.");
    version[strlen("\"version\":\"1.")] |= 1;
    cJSON *event = json_parse(text, strlen(text));
    const cJSON *app = json_get(json_get(event, "context"), "app");
    struct store_record record = {
        .kind = STORE_EVENT,
        .fate = STORE_HISTORY,
        .player = {getuid(), json_get_text(app, "name", "")},
        .app_version = json_get_text(app, "version", ""),
        .session_id = json_get_text(json_get(event, "properties"), "session_id", ""),
        .name = json_get_text(event, "event", ""),
        .unix_ms = unix_ms(),
        .json = text,
    };
    store_add(filling->store, &record);
    filling->bytes += strlen(text);
    cJSON_Delete(event);
    free(text);
}

static void fill(void *context)
{
    struct filling filling = *(const struct filling *)context;
    filling.store = stock_open(STORE_OWNER);
    store_set_limit(filling.store, 2 * filling.wanted_bytes);
    for (unsigned session = 0; filling.bytes < filling.wanted_bytes; session++) {
        struct generated_game game = {
            .seed = session / GENERATED_SESSIONS,
            .sessions = GENERATED_SESSIONS,
            .reports = REPORTS_IN_SESSION,
            .interval_s = filling.interval_s,
        };
        store_begin(filling.store, STORE_WRITES);
        generated_session(&game, session % GENERATED_SESSIONS, store_event, &filling);
        if (store_end(filling.store, NULL) != 0)
            test_fail("cannot fill the store");
    }
    store_close(filling.store);
}

struct cost {
    double cpu_s;
    double peak_mib;
};

static struct cost measure(const char *arguments)
{
    const char *command = test_printf("exec \"$0\" %s --state-dir " STOCK_DIR, arguments);
    pid_t pid = process_start(ARGV("sh", "-c", command, HICCUP), "/dev/null", "tool.log");
    int status;
    struct rusage used;
    if (wait4(pid, &status, 0, &used) != pid || status != 0)
        test_fail("hiccup %s failed: %s", arguments, test_read_file("tool.log"));
    return (struct cost){
        .cpu_s = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                 (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6,
        .peak_mib = (double)used.ru_maxrss / KIB,
    };
}

/* The first is what the others are measured against. */
static const char *const commands[] = {
    "events", "export", "export --json", "compare 1.1 1.3", "report", "stutters",
};

/* The commands take turns, and each keeps its quickest run. */
static void measure_all(struct filling filling, struct cost *costs)
{
    /* In another process, because a tool's peak memory starts from that of its parent. */
    if (process_wait(process_fork(fill, &filling)) != 0)
        test_fail("cannot fill the store");
    for (int run = 0; run < RUNS; run++) {
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            struct cost cost = measure(commands[i]);
            if (!run || cost.cpu_s < costs[i].cpu_s)
                costs[i] = cost;
        }
    }
    RUN_OK("rm", "-r", STOCK_DIR);
}

static void print_times(const struct cost *costs)
{
    table_add("CPU for `events`, s", table_number(costs[0].cpu_s, 2));
    for (size_t i = 1; i < COUNT_OF(commands); i++) {
        double times = costs[i].cpu_s / costs[0].cpu_s;
        table_add(test_printf("CPU for `%s`, s", commands[i]),
                  test_printf("%.2f, or %.2f times that", costs[i].cpu_s, times),
                  test_printf("%d times", TARGET_TIMES_EVENTS), times <= TARGET_TIMES_EVENTS);
    }
}

int main(void)
{
    const char *wanted = getenv("BENCH_MIB");
    uint64_t mib = wanted ? strtoull(wanted, NULL, 10) : DEFAULT_MIB;
    sandbox_enter();
    struct cost small[COUNT_OF(commands)], large[COUNT_OF(commands)];
    measure_all((struct filling){.interval_s = 15, .wanted_bytes = mib * MIB / 10}, small);
    measure_all((struct filling){.interval_s = 15, .wanted_bytes = mib * MIB}, large);
    table_section(test_printf("The tools, on %ju MiB of events", (uintmax_t)mib));
    print_times(large);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        double growth = large[i].peak_mib / small[i].peak_mib;
        table_add(test_printf("Peak resident MiB of `%s`", commands[i]),
                  test_printf("%.1f, or %.2f times that for a tenth", large[i].peak_mib, growth),
                  test_printf("%g times", TARGET_GROWTH), growth <= TARGET_GROWTH);
    }

    measure_all((struct filling){.interval_s = 1, .wanted_bytes = mib * MIB}, large);
    table_section("The same with windows of 1 s, whose reports are mostly fields");
    print_times(large);
    return 0;
}
