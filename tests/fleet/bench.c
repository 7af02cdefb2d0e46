/*
 * `hiccup compare --clickhouse` over so many millions of reports, on two shards. A pool of sessions
 * goes through the report code and `hiccup export`, which gives the bytes of a report. The servers
 * then copy it under new ids: only the columns that a comparison reads, as it opens no others.
 */
#include <sys/resource.h>

#include "tests/fleet/checks.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"

#define POOL_SESSIONS 100
#define POOL_REPORTS 20000
#define COPIES_PER_INSERT 50

#define COPIED                                                                              \
    "event, timestamp, context_app_name, context_app_version, context_gpu_name, "           \
    "context_device_model, system_cpu_model, source, scene, end_reason, total_time, "       \
    "hiccups_threshold, present_samples_amount, present_hiccups_in_thousand_frames, "       \
    "present_hiccups_excess_time, present_frame_time_histogram, "                           \
    "present_frame_time_histogram_buckets, present_frame_time_histogram_counts, "           \
    "hiccups_cause_cpu, hiccups_cause_scheduler, hiccups_cause_io, hiccups_cause_blocked, " \
    "hiccups_cause_gpu, hiccups_cause_shader, hiccups_cause_unknown, "                      \
    "samples_amount, mean_frame_time, hiccups_in_thousand_frames, gpu_samples_amount, "     \
    "gpu_mean_frame_time, gpu_hiccups_in_thousand_frames, present_mean_frame_time, "        \
    "cpu_time_source, frames_total, frame_parts"

static struct server shards[SHARDS];

struct cost {
    double wall_s;
    double servers_s;
    double tool_s;
};

static struct cost cost_since(struct cost start)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    double tool_s = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                    (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    return (struct cost){
        (double)monotonic_ns() / 1e9 - start.wall_s,
        process_cpu_s(shards[0].pid) + process_cpu_s(shards[1].pid) - start.servers_s,
        tool_s - start.tool_s,
    };
}

static void print_cost(const char *label, struct cost start)
{
    struct cost cost = cost_since(start);
    printf("%-44s %7.1f %12.1f %9.1f\n", label, cost.wall_s, cost.servers_s, cost.tool_s);
    fflush(stdout);
}

static double make_pool(void)
{
    for (unsigned version = 1; version <= 2; version++)
        playtest_store("pool", (struct playtest){
                                   .version = test_printf("%u", version),
                                   .sessions = POOL_SESSIONS / 2,
                                   .reports = POOL_REPORTS / POOL_SESSIONS,
                                   .frames = 900,
                                   .hiccups = version,
                                   .crashes = version,
                                   .gpus = 10,
                                   .scattered = true,
                               });
    struct cost start = cost_since((struct cost){0});
    export_store(&shards[0], "pool");
    print_cost(test_printf("export of %d reports", POOL_REPORTS), start);

    double bytes = 0;
    for (int i = 0; i < SHARDS; i++) {
        sql(&shards[i], "OPTIMIZE TABLE hiccup.events_shard FINAL");
        bytes += strtod(sql(&shards[i], "SELECT sum(bytes_on_disk) FROM system.parts WHERE active"),
                        NULL);
        sql(&shards[i], "CREATE TABLE hiccup.pool ENGINE = Memory AS SELECT id, session_id, " COPIED
                        " FROM hiccup.events_shard");
        sql(&shards[i], "TRUNCATE TABLE hiccup.events_shard");
        /* So that the servers' CPU time is the comparison's alone. */
        sql(&shards[i], "SYSTEM STOP MERGES");
    }
    return bytes / POOL_REPORTS;
}

static void add_copies(unsigned first)
{
    for (int i = 0; i < SHARDS; i++)
        sql(&shards[i],
            test_printf("INSERT INTO hiccup.events_shard (id, session_id, " COPIED ") SELECT "
                        "UUIDNumToString(sipHash128(id || toString(Copy + %u))), "
                        "UUIDNumToString(sipHash128(session_id || toString(Copy + %u))), " COPIED
                        " FROM hiccup.pool ARRAY JOIN range(%d) AS Copy",
                        first, first, COPIES_PER_INSERT));
}

static void compare(unsigned copies, const char *by)
{
    log_in_as("hiccup_reader");
    struct cost start = cost_since((struct cost){0});
    json_t *json = parse_output(RUN_OK(HICCUP, "compare", "1", "2", "--json", "--clickhouse",
                                       shards[0].url, by ? "--by" : NULL, by));
    print_cost(test_printf("compare over %u reports%s%s", copies * POOL_REPORTS, by ? ", by " : "",
                           by ? by : ""),
               start);
    json_int_t windows = (json_int_t)copies * (POOL_REPORTS + POOL_SESSIONS) / 2;
    if (get_int(get_member(json, "b"), "frames") != windows * 902 ||
        strcmp(get_text(json, "verdict"), "regression") != 0)
        test_fail("a wrong answer: %s", json_dumps(json, 0));
}

int main(int argc, char **argv)
{
    sandbox_enter();
    shards_start(shards);
    printf("ClickHouse %-33s %7s %12s %9s\n", sql(&shards[0], "SELECT version()"), "wall, s",
           "servers' CPU", "tool's");
    double bytes = make_pool();
    unsigned copies = 0;
    for (int i = 1; i < argc; i++) {
        for (; copies * POOL_REPORTS < strtoul(argv[i], NULL, 10) * 1000000;
             copies += COPIES_PER_INSERT)
            add_copies(copies);
        compare(copies, NULL);
        compare(copies, "gpu");
    }
    printf("A report without samples takes %.0f bytes on disk, and %zu as JSON.\n", bytes,
           strlen(RUN_OK(HICCUP, "events", "--json", "--state-dir", "pool")) / POOL_REPORTS);
    shards_stop(shards);
    return EXIT_SUCCESS;
}
