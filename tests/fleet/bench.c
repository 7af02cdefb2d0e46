/*
 * hiccup-server on two shards: its screens over so many millions of reports, beside the `compare`
 * of hiccup 0.1.0 over the raw rows, and then how many events it takes in.
 *
 * A pool of sessions goes through `import`. The shards then copy its entries and its raw rows under
 * new ids, and the server makes slices of the copies as it does of any entries.
 */
#include "tests/fleet/bench.h"

#include "common/base/buffer.h"
#include "tests/support/generated_game.h"
#include "tests/support/playtest.h"

#define POOL_SESSIONS 40
#define SESSION_REPORTS 200
#define POOL_REPORTS (POOL_SESSIONS * SESSION_REPORTS)
#define COPIES_PER_INSERT 50
#define ROUNDS 5

/* The columns that 0.1.0 reads. It opens no others, so the copies go without. */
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
    "cpu_time_source, frames_total"

/* What stands in a copy for an id or a hash of the pool. */
#define NEW_ID(column) "UUIDNumToString(sipHash128(" column " || toString(Copy)))"
#define NEW_HASH(column) "1 + bitShiftRight(sipHash64(" column " + Copy), 1)"
#define NEW_MESSAGE_ID NEW_ID("id")
#define NEW_SESSION_ID NEW_ID("session_id")
#define NEW_ANONYMOUS_ID NEW_ID("anonymous_id")
#define NEW_SESSION NEW_HASH("session")
#define NEW_PLAYER NEW_HASH("player")

/* ClickHouse looks for merges at least every 10 s. */
#define SETTLED_AFTER_S 12

/* Copies of the pool, numbered from `first` to before `end`. The shards take turns at them. */
struct copies {
    unsigned first;
    unsigned end;
    unsigned shard;
};

struct cost cost_since(const struct server *server, struct cost start)
{
    const struct db_server *shards = server_shards();
    return (struct cost){
        (double)monotonic_ns() / 1e9 - start.wall_s,
        process_cpu_s(shards[0].pid) + process_cpu_s(shards[1].pid) - start.shards_s,
        process_cpu_s(server->pid) - start.server_s,
    };
}

void print_cost(const char *label, struct cost cost, const char *remark)
{
    printf("%-52s %8.2f %11.2f %8.2f  %s\n", label, cost.wall_s, cost.shards_s, cost.server_s,
           remark);
    fflush(stdout);
}

double sum_of_shards(const char *query)
{
    double sum = 0;
    for (int i = 0; i < SHARDS; i++)
        sum += strtod(sql(&server_shards()[i], query), NULL);
    return sum;
}

static void on_each_shard(const char *statement)
{
    for (int i = 0; i < SHARDS; i++)
        sql(&server_shards()[i], statement);
}

/* The client gives up after a minute, but the server works on. */
void catch_up(const struct server *server, const char *app)
{
    const char *path = test_printf("/api/v1/apps/%s/sessions/none", app);
    long status;
    while ((status = SERVER_CALL(server, .path = path, .key = server->admin_key).status) == 0)
        process_cpu_s(server->pid); /* fails if it has ended */
    if (status != 404)
        test_fail("the server could not catch up: %s", server_log());
}

static void append_line(void *lines, const char *json)
{
    buffer_printf(lines, "%s\n", json);
}

/* Sessions of the two versions that are compared, so that every question reads all of them. */
static void import_pool(void)
{
    struct generated_game game = {
        .sessions = 5 * POOL_SESSIONS / 2, .reports = SESSION_REPORTS, .even_sessions = true};
    struct buffer lines = {0};
    for (unsigned index = game.sessions, kept = 0; kept < POOL_SESSIONS; index--) {
        if (index == 0)
            test_fail("too few sessions have the last two versions");
        size_t start = lines.size;
        generated_session(&game, index - 1, append_line, &lines);
        if (strstr(lines.data + start, "\"1.2\"") || strstr(lines.data + start, "\"1.3\""))
            kept++;
        else
            buffer_truncate(&lines, start);
    }
    test_write_file("pool", lines.data);
    buffer_free(&lines);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "pool");
}

static double bytes_in(const char *table)
{
    return sum_of_shards(test_printf(
        "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = '%s'", table));
}

static double parts_in(const char *table)
{
    return sum_of_shards(
        test_printf("SELECT count() FROM system.parts WHERE active AND table = '%s'", table));
}

static void make_pool(const struct server *server)
{
    import_pool();
    catch_up(server, "game");
    on_each_shard("OPTIMIZE TABLE hiccup.events_shard FINAL");
    on_each_shard("OPTIMIZE TABLE hiccup_server.entries FINAL");
    on_each_shard("CREATE TABLE hiccup.pool ENGINE = Memory AS SELECT id, session_id, " COPIED
                  " FROM hiccup.events WHERE event != 'hiccup'");
    on_each_shard("CREATE TABLE hiccup_server.pool ENGINE = Memory"
                  " AS SELECT * FROM cluster('hiccup', hiccup_server, entries)");
    printf("With its %.2f other events, a report takes %zu bytes as JSON. On disk it takes %.0f in"
           " events, %.0f in entries and %.0f in slices.\n",
           (double)server_event_count() / POOL_REPORTS - 1,
           strlen(test_read_file("pool")) / POOL_REPORTS, bytes_in("events_shard") / POOL_REPORTS,
           bytes_in("entries") / POOL_REPORTS, bytes_in("slices") / POOL_REPORTS);
}

/* The clause that repeats each row for each of the shard's copies. */
static const char *for_each_copy(struct copies copies)
{
    return test_printf(
        " ARRAY JOIN arrayFilter(n -> n %% %d = %u, arrayMap(n -> n + %u, range(%u)))"
        " AS Copy",
        SHARDS, copies.shard, copies.first, copies.end - copies.first);
}

static void add_copies(void *context)
{
    const struct copies *all = context;
    const struct db_server *shard = &server_shards()[all->shard];
    const char *kept =
        sql(shard, "SELECT arrayStringConcat(groupArray(name), ', ') FROM system.columns"
                   " WHERE database = 'hiccup_server' AND table = 'entries'"
                   " AND name NOT IN ('session', 'session_id', 'pool', 'player', 'anonymous_id')");
    for (struct copies some = *all; some.first < all->end; some.first += COPIES_PER_INSERT) {
        some.end = (unsigned)min_u64(some.first + COPIES_PER_INSERT, all->end);
        sql(shard, test_printf("INSERT INTO hiccup.events_shard (id, session_id, " COPIED ")"
                               " SELECT " NEW_MESSAGE_ID ", " NEW_SESSION_ID ", " COPIED
                               " FROM hiccup.pool%s",
                               for_each_copy(some)));
        sql(shard, test_printf("INSERT INTO hiccup_server.entries"
                               " (session, session_id, pool, player, anonymous_id, %s)"
                               " SELECT " NEW_SESSION ", " NEW_SESSION_ID " AS Id,"
                               " reinterpretAsUInt8(unhex(substring(Id, 35))), " NEW_PLAYER
                               ", " NEW_ANONYMOUS_ID ", %s FROM hiccup_server.pool%s",
                               kept, kept, for_each_copy(some)));
    }
}

static void note_copies(struct copies copies)
{
    sql(&server_shards()[copies.shard],
        test_printf("INSERT INTO hiccup_server.commits (app, id, sessions)"
                    " SELECT app, Copy, groupArray(" NEW_SESSION ")"
                    " FROM (SELECT DISTINCT app, session FROM hiccup_server.pool)%s"
                    " GROUP BY app, Copy",
                    for_each_copy(copies)));
}

/* Until ClickHouse has merged all that it wants to, so that its CPU time is the queries' alone. */
static void await_merges(void)
{
    for (int calm_s = 0; calm_s < SETTLED_AFTER_S; sleep(1))
        calm_s = sum_of_shards("SELECT count() FROM system.merges") > 0 ? 0 : calm_s + 1;
}

static void grow(const struct server *server, unsigned first, unsigned end)
{
    struct cost start = cost_since(server, (struct cost){0});
    pid_t copiers[SHARDS];
    for (unsigned i = 0; i < SHARDS; i++)
        copiers[i] = process_fork(add_copies, &(struct copies){first, end, i});
    for (unsigned i = 0; i < SHARDS; i++)
        if (process_wait(copiers[i]) != 0)
            test_fail("a shard could not copy the pool");
    await_merges();
    print_cost("Copying the pool, and merging", cost_since(server, start), "");

    start = cost_since(server, (struct cost){0});
    for (unsigned i = 0; i < SHARDS; i++)
        note_copies((struct copies){first, end, i});
    catch_up(server, "game");
    print_cost(test_printf("Making the slices of %u reports", (end - first) * POOL_REPORTS),
               cost_since(server, start), "");
    await_merges();
}

static int quickest_first(const void *a, const void *b)
{
    const struct cost *x = a, *y = b;
    return (x->wall_s > y->wall_s) - (x->wall_s < y->wall_s);
}

static struct cost median(struct cost costs[ROUNDS])
{
    qsort(costs, ROUNDS, sizeof *costs, quickest_first);
    return costs[ROUNDS / 2];
}

static json_int_t frames_of(const json_t *comparison)
{
    return get_int(get_member(comparison, "a"), "frames") +
           get_int(get_member(comparison, "b"), "frames");
}

static void check_counts(json_t *overview, json_t *comparison, json_t *raw, unsigned copies)
{
    /* 0.1.0 does not know cut reports. */
    static const char sum[] = "SELECT sum(present_samples_amount) FROM hiccup.events_shard";
    json_int_t frames = (json_int_t)sum_of_shards(sum);
    json_int_t uncut =
        (json_int_t)sum_of_shards(test_printf("%s WHERE event != 'cut_report'", sum));
    if (get_int(overview, "sessions") != (json_int_t)copies * POOL_SESSIONS ||
        get_int(overview, "frames") != frames || frames_of(comparison) != frames ||
        frames_of(raw) != uncut)
        test_fail("the server counts %lld frames in %lld sessions, and the raw rows have %lld",
                  get_int(overview, "frames"), get_int(overview, "sessions"), frames);
}

/* The baseline and the screens take turns, because a virtual machine's speed drifts. */
static void time_screens(const struct server *server, const char *old_tool, unsigned copies)
{
    static const char *const routes[] = {"overview", "compare?a=1.2&b=1.3", "stutters",
                                         "breakdown?by=scene,device", "sessions"};
    printf("The raw rows are in %.0f parts, and the slices in %.0f.\n", parts_in("events_shard"),
           parts_in("slices"));
    struct cost baselines[ROUNDS], costs[COUNT_OF(routes)][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        struct cost start = cost_since(server, (struct cost){0});
        json_t *raw = parse_output(RUN_OK(old_tool, "compare", "1.2", "1.3", "--json",
                                          "--clickhouse", server_shards()->url));
        baselines[round] = cost_since(server, start);
        json_t *answers[COUNT_OF(routes)];
        for (size_t i = 0; i < COUNT_OF(routes); i++) {
            start = cost_since(server, (struct cost){0});
            answers[i] =
                test_keep(server_get(server, test_printf("/api/v1/apps/game/%s", routes[i])));
            costs[i][round] = cost_since(server, start);
        }
        check_counts(answers[0], answers[1], raw, copies);
    }

    struct cost baseline = median(baselines);
    print_cost(test_printf("0.1.0's compare over %u reports", copies * POOL_REPORTS), baseline, "");
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        struct cost cost = median(costs[i]);
        print_cost(routes[i], cost,
                   test_printf("%.1f times as fast", baseline.wall_s / cost.wall_s));
    }
}

/* ClickHouse leaves young parts side by side, and merges them only as they grow old. */
static void optimize(void *shard)
{
    sql(shard, "OPTIMIZE TABLE hiccup.events_shard FINAL");
    sql(shard, "OPTIMIZE TABLE hiccup_server.slices FINAL");
}

static void merge_all(void)
{
    pid_t other = process_fork(optimize, &server_shards()[1]);
    optimize(&server_shards()[0]);
    if (process_wait(other) != 0)
        test_fail("a shard could not merge its parts");
    await_merges();
}

/* The copies take gigabytes, which the rest does not need. */
static void empty_the_tables(void)
{
    on_each_shard("TRUNCATE TABLE hiccup.events_shard");
    on_each_shard("TRUNCATE TABLE hiccup_server.entries");
    on_each_shard("TRUNCATE TABLE hiccup_server.slices");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        test_fail("usage: bench HICCUP_0_1_0 [MILLIONS]...");
    sandbox_enter();
    setenv("HICCUP_TEST_STORE", "shards", 1);
    struct server server =
        server_start("game", "[limits]\nmax_connections = 16000\nrequest_timeout = 1h\n"
                             "requests_per_second = 100k\nbytes_per_second = 1G");
    if (argc > 2)
        make_pool(&server);
    printf("ClickHouse %-41s %8s %11s %8s\n", sql(server_shards(), "SELECT version()"), "wall, s",
           "shards' CPU", "server's");
    unsigned copies = 1;
    for (int i = 2; i < argc; i++) {
        unsigned wanted = (unsigned)(strtod(argv[i], NULL) * 1e6 / POOL_REPORTS);
        if (wanted > copies)
            grow(&server, copies, wanted);
        copies = (unsigned)max_u64(copies, wanted);
        time_screens(&server, argv[1], copies);
        merge_all();
        time_screens(&server, argv[1], copies);
    }
    if (argc > 2)
        empty_the_tables();
    bench_ingest(&server);
    server_stop(&server);
    shards_stop(server_shards());
    return EXIT_SUCCESS;
}
