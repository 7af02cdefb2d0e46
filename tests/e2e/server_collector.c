/* What hiccup-server receives: Segment's calls, and imported files. */
#include <hiccup.h>

#include "common/base/compress.h"
#include "server/store/event.h"
#include "tests/support/playtest.h"
#include "tests/support/server_events.h"

#define HOUR_MS INT64_C(3600000)

static const char *invalid_list(const struct server *server)
{
    return SERVER_CALL(server, .path = "/api/v1/apps/game/invalid", .key = server->admin_key).body;
}

START_TEST(a_real_game_arrives_whole_through_the_daemon)
{
    struct server server = server_start("game", NULL);
    struct rig rig = {0};
    test_write_file(sandbox_path("config/hiccup/hiccupd.conf"),
                    test_printf("[report]\ninterval = 1s\n%sgzip = %s\n",
                                server_daemon_config(&server), _i ? "true" : "false"));
    rig_start_daemon(&rig);
    ck_assert_int_eq(hiccup_init("game", "1.0"), 0);
    for (int scene = 0; scene < 5; scene++) {
        hiccup_set_string("scene", scene % 2 ? "town" : "cave \"ä\"");
        hiccup_set_int("id", INT64_MAX);
        play_frames(40, MS(16));
        play_frames(1, MS(200));
    }
    hiccup_shutdown();
    WAIT_UNTIL(server_has_text("session_end"));
    assert_contains(invalid_list(&server), "[]");

    /* Each stored event is the daemon's, byte for byte. ClickHouse has columns instead. */
    int64_t count = 0;
    for (const char *line = RUN_OK(HICCUP, "events", "--json"); *line;
         line += strcspn(line, "\n") + 1, count++) {
        const char *properties = strstr(line, "\"properties\"");
        ck_assert(server_shards() ||
                  server_has_text(test_printf("%.*s", (int)strcspn(properties, "\n"), properties)));
    }
    ck_assert_int_eq(server_event_count(), count);
    ck_assert(server_has_text("frame_parts") && server_has_text("hiccup_lost_time"));
    rig_stop_daemon(&rig);
    server_stop(&server);
}

START_TEST(the_key_comes_as_basic_auth_or_in_the_body)
{
    struct server server = server_start("game", NULL);
    test_write_file("login", test_printf("%s:", server.write_key));
    const char *basic = test_printf("Authorization: Basic %s", RUN_OK("base64", "-w0", "login"));
    const char *in_body = test_printf("{\"writeKey\":\"%s\"}", server.write_key);
    ck_assert_int_eq(
        SERVER_CALL(&server, .path = "/v1/track", .body = event_text("a", NULL), .headers = {basic})
            .status,
        200);
    ck_assert_int_eq(
        SERVER_CALL(&server, .path = "/v1/track", .body = event_text("b", in_body)).status, 200);
    const char *batch = test_printf("{ \"batch\" : [ %s ] ,\n\"writeKey\": \"%s\" }\n",
                                    event_text("c", NULL), server.write_key);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/v1/batch", .body = batch).status, 200);

    ck_assert_int_eq(
        SERVER_CALL(&server, .path = "/v1/track", .body = event_text("d", NULL)).status, 401);
    ck_assert_int_eq(
        SERVER_CALL(&server, .path = "/v1/track", .body = event_text("e", "{\"writeKey\":\"x\"}"))
            .status,
        401);
    ck_assert_int_eq(server_event_count(), 3);
    ck_assert(!server_has_text(server.write_key));
    server_stop(&server);
}

START_TEST(a_message_id_counts_once_for_each_game_even_after_its_event_has_expired)
{
    struct server server = server_start("game", NULL);
    const char *event = event_text("same", NULL);
    ck_assert_int_eq(
        server_post(&server, server.write_key, test_printf("%s,%s", event, event)).status, 200);
    ck_assert_int_eq(server_post(&server, server_add_key("write", "other"), event).status, 200);
    ck_assert_int_eq(server_event_count(), 2);

    server_kill(&server);
    server_sql_number("UPDATE events SET received_ms = received_ms - 31 * 86400000");
    server_restart(&server);
    WAIT_UNTIL(server_event_count() == 0);
    ck_assert_int_eq(server_post(&server, server.write_key, event).status, 200);
    ck_assert_int_eq(server_event_count(), 0);
    server_stop(&server);
}

START_TEST(a_wrong_clock_is_corrected_from_sent_at)
{
    static const struct {
        int64_t made_ms, sent_ms, stored_ms; /* from now */
    } cases[] = {
        {-HOUR_MS, 0, -HOUR_MS},
        {-9000 * HOUR_MS, -8999 * HOUR_MS, -HOUR_MS},
        {100 * HOUR_MS, 102 * HOUR_MS, -2 * HOUR_MS},
        /* The clock was set after the event was made. */
        {500 * HOUR_MS, 0, 0},
        {-20 * 365 * MS_PER_DAY, 0, 0},
    };
    struct server server = server_start("game", NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t before_ms = unix_ms();
        const char *event =
            event_text(test_printf("%zu", i),
                       test_printf("{\"timestamp\":\"%s\"}", time_text(cases[i].made_ms)));
        const char *body =
            test_printf("{\"batch\":[%s],\"sentAt\":\"%s\"}", event, time_text(cases[i].sent_ms));
        SERVER_CALL(&server, .path = "/v1/batch", .key = server.write_key, .body = body);
        int64_t stored_ms = server_sql_number("SELECT time_ms FROM events ORDER BY id DESC");
        int64_t slack_ms = unix_ms() - before_ms;
        ck_assert_int_le(llabs(stored_ms - before_ms - cases[i].stored_ms), slack_ms);
        char text[TIMESTAMP_SIZE];
        timestamp_format(stored_ms, text);
        ck_assert(server_has_text(text));
    }
    server_stop(&server);
}

START_TEST(other_events_are_ignored_and_invalid_ones_counted_without_failing_the_batch)
{
    struct server server = server_start("game", NULL);
    const char *calls = test_printf(
        "{\"type\":\"identify\",\"userId\":\"u\"},{\"event\":\"purchase\",\"properties\":{}},"
        "{\"event\":\"session_start\",\"properties\":{\"session_id\":\"the studio's own\"}},"
        "7,{\"broken\":tru},%s,%s,%s",
        event_text("a", "{\"properties\":{\"total_time\":-1}}"),
        event_text("b", test_printf("{\"padding\":\"%033000d\"}", 0)), event_text("good", NULL));
    struct server_reply reply = server_post(&server, server.write_key, calls);
    ck_assert_int_eq(reply.status, 200);
    ck_assert_str_eq(reply.body, "{\"success\":true,\"invalid\":4,\"ignored\":3}");
    ck_assert_int_eq(server_event_count(), 1);

    const char *list = invalid_list(&server);
    assert_contains(list, "{\"reason\":\"it is not a valid JSON object\",\"count\":2,");
    assert_contains(list, "total_time is not a number from 0 to 7200");
    assert_contains(list, "larger than 32 KiB");
    server_stop(&server);
}

START_TEST(no_address_or_location_is_stored_or_logged)
{
    struct server server = server_start("game", NULL);
    const char *event = event_text(
        "a",
        "{\"ip\":\"192.0.2.7\",\"context\":{\"ip\":\"192.0.2.7\",\"location\":{\"city\":\"Ulm\"},"
        "\"device\":{\"model\":\"Jupiter\",\"id\":\"192.0.2.7\"}}}");
    SERVER_CALL(&server, .path = "/v1/track", .key = server.write_key, .body = event,
                .headers = {"X-Forwarded-For: 192.0.2.7"});
    server_stop(&server);
    ck_assert(server_has_text("Jupiter"));
    ck_assert_int_eq(RUN("grep", "-rqE", "192.0.2.7|127.0.0.1|Ulm", SERVER_DATA).status, 1);
    assert_lacks(server_log(), "192.0.2.7");
}

START_TEST(a_body_that_is_not_a_batch_gets_a_verdict_with_its_cause)
{
    static const char *const bodies[] = {
        "", "[]", "{}", "{\"batch\":{}}", "{\"batch\":[", "{\"batch\":[]}x", "{\"batch\":[{},]}"};
    struct server server = server_start("game", NULL);
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct server_reply reply =
            SERVER_CALL(&server, .path = "/v1/batch", .key = server.write_key, .body = bodies[i]);
        ck_assert_int_eq(reply.status, 400);
        assert_contains(reply.body, "a list called batch");
    }
    const char *event = event_text("a", NULL);
    struct buffer zipped = compress_bytes(COMPRESS_GZIP, event, strlen(event));
    struct server_call call = {.path = "/v1/track",
                               .key = server.write_key,
                               .body = zipped.data,
                               .body_size = zipped.size - 1,
                               .headers = {"Content-Encoding: gzip"}};
    ck_assert_int_eq(server_call(&server, call).status, 400);
    call.body_size++;
    ck_assert_int_eq(server_call(&server, call).status, 200);
    call.headers[0] = "Content-Encoding: br";
    ck_assert_int_eq(server_call(&server, call).status, 415);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/v1/batch").status, 405);
    ck_assert_int_eq(server_event_count(), 1);
    buffer_free(&zipped);
    server_stop(&server);
}

START_TEST(import_adds_each_event_once_beside_a_running_server)
{
    struct server server = server_start("game", NULL);
    playtest_write("a", (struct playtest){.version = "1",
                                          .sessions = 30,
                                          .reports = 9,
                                          .hiccups = 1,
                                          .crashes = 2,
                                          .scattered = true});
    playtest_write(
        "b",
        (struct playtest){.app = "other", .version = "1", .sessions = 2, .reports = 1, .seed = 1});
    long lines = strtol(RUN_OK("sh", "-c", "cat a b | wc -l"), NULL, 10);
    RUN_OK("gzip", "b");
    assert_contains(RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "a", "b.gz"),
                    test_printf("%ld events added, 0 already there", lines));
    assert_contains(RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "b.gz", "a"),
                    test_printf("0 events added, %ld already there", lines));
    ck_assert_int_eq(server_event_count(), lines);
    assert_contains(SERVER_CALL(&server, .path = "/api/v1/apps", .key = server.admin_key).body,
                    "other");
    server_stop(&server);
}

START_TEST(import_names_each_bad_line_and_keeps_the_rest)
{
    const char *named = "{\"context\":{\"app\":{\"name\":\"game\"}}}";
    test_write_file("a", test_printf("\xef\xbb\xbf%s\r\n\nnonsense\n%s\n%040000d\n%s",
                                     event_text("a", named), event_text("b", NULL), 0,
                                     event_text("c", named)));
    playtest_write("cut", (struct playtest){.version = "1", .sessions = 1, .reports = 1});
    RUN_OK("sh", "-c", "gzip cut && truncate -s 30 cut.gz");
    struct outcome outcome =
        RUN(HICCUP_SERVER, "import", "--data", SERVER_DATA, "missing", "cut.gz", "a");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "cannot read missing: No such file");
    assert_contains(outcome.err, "cut.gz: unexpected end of file");
    assert_contains(outcome.err, "a:3: it is not valid JSON");
    assert_contains(outcome.err, "a:4: context.app.name names no game");
    assert_contains(outcome.err, "a:5: it is larger than 32 KiB");
    ck_assert_int_eq(server_event_count(), 2);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_real_game_arrives_whole_through_the_daemon, 0, 2);
    tcase_add_test(quick, the_key_comes_as_basic_auth_or_in_the_body);
    tcase_add_test(quick, a_message_id_counts_once_for_each_game_even_after_its_event_has_expired);
    tcase_add_test(quick, a_wrong_clock_is_corrected_from_sent_at);
    tcase_add_test(quick,
                   other_events_are_ignored_and_invalid_ones_counted_without_failing_the_batch);
    tcase_add_test(quick, no_address_or_location_is_stored_or_logged);
    tcase_add_test(quick, a_body_that_is_not_a_batch_gets_a_verdict_with_its_cause);
    tcase_add_test(quick, import_adds_each_event_once_beside_a_running_server);
    tcase_add_test(quick, import_names_each_bad_line_and_keeps_the_rest);
}
