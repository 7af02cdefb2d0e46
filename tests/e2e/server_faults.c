/* Every event counts exactly once, whoever sends it and whatever happens to the server. */
#include <fcntl.h>
#include <hiccup.h>
#include <sys/stat.h>

#include "tests/support/playtest.h"
#include "tests/support/server_events.h"
#include "tests/support/stock.h"

#define SDK_DIR SOURCE_DIR "/build/node-sdk/node_modules"
#define PLAYERS 3

START_TEST(segments_node_sdk_delivers)
{
    test_needs_program("node");
    test_needs_file(SDK_DIR "/@segment/analytics-node");
    static const char sender[] =
        "const {Analytics} = require('@segment/analytics-node');"
        "const sdk = new Analytics({host: process.argv[1], writeKey: process.argv[2]});"
        "sdk.on('error', error => { console.error(error); process.exit(1); });"
        "sdk.identify({userId: 'player'});"
        "sdk.track({userId: 'player', event: 'purchase'});"
        "const lines = require('fs').readFileSync('events', 'utf8').trim().split('\\n');"
        "for (const line of [...lines, ...lines]) sdk.track(JSON.parse(line));"
        "sdk.closeAndFlush();";
    playtest_write("events",
                   (struct playtest){.version = "1", .sessions = 10, .reports = 4, .hiccups = 2});
    struct server server = server_start("game", NULL);
    setenv("NODE_PATH", SDK_DIR, 1);
    RUN_OK("node", "-e", sender, server.url, server.write_key);
    ck_assert_int_eq(server_event_count(),
                     (int64_t)count_occurrences(test_read_file("events"), "\n"));
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), 10);
    assert_lacks(server_log(), "invalid");
    server_stop(&server);
}

START_TEST(a_failing_disk_gets_503_and_stores_nothing_until_it_recovers)
{
    struct server server = server_start("game", NULL);
    server_post(&server, server.write_key, event_text("a", NULL));
    server_fail_writes(&server, true);
    ck_assert_int_eq(server_post(&server, server.write_key, event_text("b", NULL)).status, 503);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    assert_contains(server_log(), server_shards() ? "cannot use ClickHouse" : "cannot write");

    server_fail_writes(&server, false);
    ck_assert_int_eq(server_post(&server, server.write_key, event_text("b", NULL)).status, 200);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 1800);
    server_stop(&server);
}

/* Plays until the file "stop" exists, and then writes how many frames it had. */
static void play(void *player)
{
    setenv("HICCUP_SOCKET", sandbox_path(test_printf("%s.sock", (char *)player)), 1);
    hiccup_init("game", "1");
    unsigned frames = 0;
    for (; access("stop", F_OK) != 0; frames += 10) {
        play_frames(9, MS(16));
        play_frames(1, MS(90));
        usleep(30000);
    }
    hiccup_shutdown();
    test_write_file(test_printf("%s.frames", (char *)player), test_printf("%u", frames));
}

struct player {
    const char *name;
    pid_t daemon, game;
};

static struct player start_player(const char *name)
{
    const char *log = test_printf("%s.log", name),
               *socket = sandbox_path(test_printf("%s.sock", name));
    struct player player = {.name = name};
    player.daemon = process_start(ARGV(HICCUPD, "--config", "hiccupd.conf", "--socket", socket,
                                       "--state-dir", sandbox_path(name)),
                                  log, log);
    WAIT_UNTIL(RUN("env", test_printf("HICCUP_SOCKET=%s", socket), HICCUP, "status").status == 0);
    player.game = process_fork(play, (char *)name);
    return player;
}

/* A reload ends the daemons' back-off, so that they are sending when the next kill comes. */
static void hurry(const struct player *players)
{
    for (int i = 0; i < PLAYERS; i++)
        kill(players[i].daemon, SIGHUP);
}

static void fill_disk(const struct server *server, const struct player *players)
{
    size_t failures = count_occurrences(server_log(), "No space left");
    int fd = open("state/filler", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    static const char zeros[64 * KIB];
    while (write(fd, zeros, sizeof zeros) > 0)
        continue;
    close(fd);
    hurry(players);
    WAIT_UNTIL(count_occurrences(server_log(), "No space left") > failures);
    ck_assert_int_gt(server_figure(server, "game", "frames"), 0);
}

static void survive(int kills, int kills_between_full_disks)
{
    if (kills_between_full_disks) {
        stock_mount_disk("size=128m");
        ck_assert(mkdir("state/data", 0700) == 0 && symlink("state/data", SERVER_DATA) == 0);
    }
    struct server server = server_start("game", NULL);
    test_write_file("hiccupd.conf",
                    test_printf("[report]\ninterval = 200ms\n%sflush_interval = 0\n",
                                server_daemon_config(&server)));
    struct player players[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
        players[i] = start_player(test_printf("player%d", i));

    uint64_t seed = 1;
    for (int round = 1; round <= kills; round++) {
        bool full = kills_between_full_disks && round % kills_between_full_disks == 0;
        if (full)
            fill_disk(&server, players);
        hurry(players);
        usleep((useconds_t)test_random_below(&seed, 150000));
        server_kill(&server);
        if (full)
            unlink("state/filler");
        server_restart(&server);
    }
    test_write_file("stop", "");
    int64_t frames = 0, events = 0;
    for (int i = 0; i < PLAYERS; i++) {
        ck_assert_int_eq(process_wait(players[i].game), 0);
        frames += strtol(test_read_file(test_printf("%s.frames", players[i].name)), NULL, 10);
        const char *const *list = ARGV(HICCUP, "events", "--json", "--state-dir", players[i].name);
        WAIT_UNTIL(strstr(process_run_ok(list), "session_end"));
        events += (int64_t)count_occurrences(process_run_ok(list), "\n");
    }
    hurry(players);
    WAIT_UNTIL(server_event_count() >= events);
    for (int i = 0; i < PLAYERS; i++) {
        kill(players[i].daemon, SIGTERM);
        ck_assert_int_eq(process_wait(players[i].daemon), 0);
    }
    ck_assert_int_eq(server_event_count(), events);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), frames);
    ck_assert_int_eq(server_figure(&server, "game", "hiccups"), frames / 10);
    if (!server_shards()) {
        ck_assert_int_eq(
            server_sql_number("SELECT count(DISTINCT json ->> 'messageId') FROM events"), events);
        ck_assert_int_eq(
            server_sql_number("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    }
    server_stop(&server);
}

START_TEST(every_frame_counts_once_across_a_few_kills)
{
    survive(5, 0);
}

START_TEST(every_frame_counts_once_across_200_kills_and_full_disks)
{
    survive(200, 25);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, segments_node_sdk_delivers);
    tcase_add_test(quick, a_failing_disk_gets_503_and_stores_nothing_until_it_recovers);
    tcase_add_test(quick, every_frame_counts_once_across_a_few_kills);
    tcase_add_test(soak, every_frame_counts_once_across_200_kills_and_full_disks);
}
