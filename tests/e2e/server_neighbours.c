/* One game cannot take the disk or the workers from the others on its server. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "server/commands/command.h"
#include "server/symbols/folder.h"
#include "server/symbols/reader.h"
#include "tests/support/server_events.h"
#include "tests/support/stock.h"

static struct server server;

/* Sends batches of about 400 KB until one is refused. */
static struct server_reply send_until_refused(int most_batches)
{
    static unsigned sent;
    for (int batch = 0; batch < most_batches; batch++) {
        struct buffer calls = {0};
        for (int i = 0; i < 400; i++, sent++)
            buffer_printf(&calls, "%s%s", i ? "," : "",
                          event_text(test_printf("%0600u", sent), NULL));
        struct server_reply reply = server_post(&server, server.write_key, calls.data);
        buffer_free(&calls);
        if (reply.status != 200)
            return reply;
    }
    test_fail("the server took every batch");
}

static void assert_only_the_other_game_has_room(struct server_reply refused, const char *why)
{
    ck_assert_int_eq(refused.status, 429);
    assert_contains(refused.body, "no room");
    assert_contains(server_log(), why);
    ck_assert_int_eq(
        server_post(&server, server_add_key("write", "other"), event_text("a", NULL)).status, 200);
    ck_assert_int_eq(server_figure(&server, "other", "frames"), 900);
}

START_TEST(a_game_stops_at_its_size)
{
    server = server_start("game", "[limits]\nmax_app_size = 500k");
    assert_only_the_other_game_has_room(send_until_refused(200), "max_app_size");
    server_stop(&server);
}
END_TEST

START_TEST(retention_makes_room_for_a_game_at_its_size)
{
    server = server_start("game", "[limits]\nmax_app_size = 2M");
    server_needs_sqlite();
    ck_assert_int_eq(send_until_refused(20).status, 429);
    server_sql_number("UPDATE events SET received_ms = 0");
    server_stop(&server);
    server_restart(&server);
    WAIT_UNTIL(server_post(&server, server.write_key, event_text("more", NULL)).status == 200);
    server_stop(&server);
}
END_TEST

START_TEST(by_default_a_game_leaves_some_of_the_disk_to_the_others)
{
    stock_mount_disk("size=128m");
    ck_assert(mkdir("state/data", 0700) == 0 && symlink("state/data", SERVER_DATA) == 0);
    server = server_start("game", NULL);
    server_needs_sqlite();
    assert_only_the_other_game_has_room(send_until_refused(400), "the disk is nearly full");
    server_stop(&server);
}
END_TEST

#define BUILD_ID "0123456789abcdef"

/*
 * A server starts its own program anew to read a debug file. When this test is that program, it
 * stands in for the reader. It refuses an empty file at once, and any other after release_reader().
 */
__attribute__((constructor)) static void act_as_reader(int argc, char **argv)
{
    if (argc < 3 || strcmp(argv[1], READER_COMMAND) != 0)
        return;
    struct stat file;
    while (stat(argv[2], &file) == 0 && file.st_size > 0 && access("released", F_OK) != 0) {
        close(open("reading", O_CREAT | O_CLOEXEC, 0600));
        usleep(10000);
    }
    _exit(ENOEXEC);
}

static void serve(void *unused)
{
    (void)unused;
    struct buffer errors = {0};
    struct settings *settings = settings_load("hiccup-server.conf", &errors);
    settings->data_dir = (char *)sandbox_path(SERVER_DATA);
    settings->listen = (char *)test_printf("127.0.0.1:%u", server.port);
    dup2(open("serve.log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
    _exit(command_serve(settings, &(struct arguments){0}));
}

static void add_stack_and_file(const char *app, const char *contents)
{
    server_post(&server, server_add_key("write", app),
                "{\"event\":\"hiccup\",\"messageId\":\"a\",\"properties\":{\"session_id\":\"s\","
                "\"source\":\"client\",\"hiccup_count\":1,\"hiccup_total_time\":80.0,"
                "\"hiccup_max_time\":80.0,\"hiccup_lost_time\":30.0,\"hiccup_cause\":\"cpu\","
                "\"hiccup_modules\":\"game:elf:" BUILD_ID ":game\",\"hiccup_stack\":\"0:10+1\"}}");
    char *folder = symbols_folder(&(struct settings){.data_dir = SERVER_DATA}, app);
    RUN_OK("mkdir", "-p", folder);
    test_write_file(test_printf("%s/" BUILD_ID, folder), contents);
    free(folder);
}

/* "game" has a debug file whose reader waits for release_reader(), and "other" a quick one. */
static void start_with_slow_reader(const char *config)
{
    server = server_start("game", "");
    server_needs_sqlite();
    add_stack_and_file("game", "slow");
    add_stack_and_file("other", "");
    server_stop(&server);
    test_write_file("hiccup-server.conf", config);
    server.pid = process_fork(serve, NULL);
    WAIT_UNTIL(SERVER_CALL(&server, .path = "/").status == 200);
}

static void release_reader(void)
{
    test_write_file("released", "");
}

/* Returns the connection, without waiting for the answer. */
static int send_request(const char *line, const char *key, const char *body)
{
    int fd = server_connect(&server);
    dprintf(fd,
            "%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n%s",
            line, key, strlen(body), body);
    return fd;
}

static void assert_statuses(const int *connections, size_t count, const char *expected)
{
    for (size_t i = 0; i < count; i++) {
        char status[sizeof "HTTP/1.1 200"] = "";
        recv(connections[i], status, sizeof status - 1, MSG_WAITALL);
        ck_assert_str_eq(status, expected);
        close(connections[i]);
    }
}

START_TEST(a_slow_debug_file_delays_only_its_own_games_screens)
{
    start_with_slow_reader("");
    /* They are more than the server has workers. */
    int waiting[8];
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        waiting[i] = send_request("GET /api/v1/apps/game/stutters", server.admin_key, "");
    WAIT_UNTIL(access("reading", F_OK) == 0);
    json_t *other = test_keep(server_get(&server, "/api/v1/apps/other/stutters"));
    ck_assert_int_eq(get_int(other, "total"), 1);
    release_reader();
    assert_statuses(waiting, COUNT_OF(waiting), "HTTP/1.1 200");
    server_stop(&server);
}
END_TEST

START_TEST(a_slow_debug_file_delays_only_its_own_games_uploads)
{
    start_with_slow_reader("");
    int waiting[4];
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        waiting[i] = send_request("PUT /api/v1/symbols", server_add_key("symbols", "game"), "slow");
    WAIT_UNTIL(access("reading", F_OK) == 0);
    int other = send_request("PUT /api/v1/symbols", server_add_key("symbols", "other"), "");
    assert_statuses(&other, 1, "HTTP/1.1 422");
    release_reader();
    assert_statuses(waiting, COUNT_OF(waiting), "HTTP/1.1 422");
    server_stop(&server);
}
END_TEST

START_TEST(a_slow_debug_file_delays_only_its_own_games_alerts)
{
    /* No game has an alert to post. The socket only keeps others off the webhook's port. */
    int webhook = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    ck_assert(bind(webhook, (struct sockaddr *)&address, size) == 0 &&
              getsockname(webhook, (struct sockaddr *)&address, &size) == 0);
    start_with_slow_reader(test_printf("[server]\npublic_url = http://127.0.0.1\n[alerts]\n"
                                       "interval = 50ms\nwebhook = http://127.0.0.1:%u/",
                                       ntohs(address.sin_port)));
    WAIT_UNTIL(access("reading", F_OK) == 0);
    for (int i = 0; i < 3; i++) {
        double before_s = server_last_check_s(&server, "other");
        WAIT_UNTIL(server_last_check_s(&server, "other") > before_s);
    }
    ck_assert(server_last_check_s(&server, "game") == 0);
    release_reader();
    WAIT_UNTIL(server_last_check_s(&server, "game") > 0);
    server_stop(&server);
    close(webhook);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_game_stops_at_its_size);
    tcase_add_test(quick, retention_makes_room_for_a_game_at_its_size);
    tcase_add_test(soak, by_default_a_game_leaves_some_of_the_disk_to_the_others);
    tcase_add_test(quick, a_slow_debug_file_delays_only_its_own_games_screens);
    tcase_add_test(quick, a_slow_debug_file_delays_only_its_own_games_uploads);
    tcase_add_test(quick, a_slow_debug_file_delays_only_its_own_games_alerts);
}
