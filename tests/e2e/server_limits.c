/*
 * What a public write key can cost. The server runs under a cap on memory, and most tests end by
 * proving that another game's events still flow.
 */
#include <poll.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/base/compress.h"
#include "common/compare/side.h"
#include "tests/support/server_events.h"

/*
 * The threads' stacks take 8 MiB of it each, though they touch little. On ClickHouse there are two
 * more threads, and the rows that wait for an insert.
 */
#define MEMORY_CAP ((rlim_t)(server_shards() ? 200 : 160) * MIB)

static const char *other_key;

static struct server start(const char *limits)
{
    struct server server = server_start("game", test_printf("[limits]\n%s", limits));
    other_key = server_add_key("write", "other");
    if (!SANITIZED)
        ck_assert_int_eq(
            prlimit(server.pid, RLIMIT_DATA, &(struct rlimit){MEMORY_CAP, MEMORY_CAP}, NULL), 0);
    return server;
}

static void assert_other_game_flows(const struct server *server)
{
    static int64_t sent;
    const char *event = event_text(test_printf("%jd", (intmax_t)sent++), NULL);
    ck_assert_int_eq(server_post(server, other_key, event).status, 200);
    ck_assert_int_eq(server_figure(server, "other", "frames"), sent * 900);
}

static void finish(struct server *server)
{
    assert_other_game_flows(server);
    server_stop(server);
}

static const char *repeated(const char *text, size_t count)
{
    struct buffer all = {0};
    while (count--)
        buffer_add_text(&all, text);
    return test_keep(all.data);
}

static bool send_text(int fd, const char *text)
{
    return send(fd, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

static int connect_and_send(const struct server *server, const char *text)
{
    int fd = server_connect(server);
    send_text(fd, text);
    return fd;
}

static const char *post_head(const char *key, const char *header)
{
    return test_printf(
        "POST /v1/batch HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", key,
        header);
}

/* "" if the server has closed the connection without an answer. */
static const char *read_status_line(int fd)
{
    char line[16] = "";
    recv(fd, line, strlen("HTTP/1.1 200"), MSG_WAITALL);
    return test_printf("%s", line);
}

static bool has_ended(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

/* The request is valid but for the header's size. */
static const char *status_with_header_of(const struct server *server, size_t bytes)
{
    const char *body = "{\"batch\":[]}";
    const char *headers =
        test_printf("Content-Length: %zu\r\nX: %s", strlen(body), repeated("x", bytes));
    return read_status_line(
        connect_and_send(server, test_printf("%s%s", post_head(server->write_key, headers), body)));
}

START_TEST(an_oversized_request_is_refused_without_being_read)
{
    struct server server = start("");
    int fd = connect_and_send(&server, post_head(server.write_key, "Content-Length: 999999999999"));
    ck_assert_str_eq(read_status_line(fd), "HTTP/1.1 413");
    ck_assert_str_eq(status_with_header_of(&server, 2000), "HTTP/1.1 200");
    ck_assert_str_ne(status_with_header_of(&server, 20000), "HTTP/1.1 200");

    const char *chunk = test_printf("10000\r\n%s\r\n", repeated(" ", 0x10000));
    const char *chunked = post_head(server.write_key, "Transfer-Encoding: chunked");
    fd = connect_and_send(&server, test_printf("%s%s0\r\n\r\n", chunked, repeated(chunk, 8)));
    ck_assert_str_eq(read_status_line(fd), "HTTP/1.1 413");
    fd = connect_and_send(&server, chunked);
    for (int chunks = 0; send_text(fd, chunk); chunks++)
        ck_assert_msg(chunks < 2000, "the server reads an endless body");

    ck_assert_int_eq(
        server_post(&server, server.write_key, test_printf("%s0", repeated("0,", 2499))).status,
        200);
    ck_assert_int_eq(
        server_post(&server, server.write_key, test_printf("%s0", repeated("0,", 2500))).status,
        413);
    finish(&server);
}

START_TEST(a_highly_compressed_body_is_not_unpacked_past_the_limit)
{
    struct server server = start("");
    /* 400 gzip members of a MiB each: more than the cap. */
    struct buffer member = compress_bytes(COMPRESS_GZIP, repeated(" ", MIB), MIB), body = {0};
    for (int i = 0; i < 400; i++)
        buffer_add(&body, member.data, member.size);
    struct server_reply reply =
        SERVER_CALL(&server, .path = "/v1/batch", .key = server.write_key, .body = body.data,
                    .body_size = body.size, .headers = {"Content-Encoding: gzip"});
    ck_assert_int_eq(reply.status, 413);
    assert_contains(reply.body, "unpacks to more");
    buffer_free(&member);
    buffer_free(&body);
    finish(&server);
}

START_TEST(a_deeply_nested_event_is_invalid_and_its_neighbour_is_kept)
{
    struct server server = start("");
    for (size_t depth = 2000; depth <= 200000; depth *= 100) {
        const char *calls = test_printf("%s%s,%s", repeated("[", depth), repeated("]", depth),
                                        event_text("a", NULL));
        assert_contains(server_post(&server, server.write_key, calls).body, "\"invalid\":1");
    }
    ck_assert_int_eq(server_post(&server, server.write_key, repeated("[", 400000)).status, 400);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    finish(&server);
}

START_TEST(a_trickling_request_is_closed_at_its_deadline)
{
    struct server server = start("request_timeout = 1s");
    int silent = connect_and_send(&server, ""), in_head = connect_and_send(&server, "POST /");
    int in_body = connect_and_send(&server, post_head(server.write_key, "Content-Length: 500000"));
    WAIT_UNTIL(!(send_text(in_head, "x") | send_text(in_body, " ")));
    ck_assert_str_eq(read_status_line(silent), "");
    server_stop(&server);
}

START_TEST(slow_connections_give_way_to_new_ones)
{
    struct server server = start("max_connections = 50\nrequest_timeout = 1h");
    int slow[300];
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        slow[i] = connect_and_send(&server, "POST /v1/batch HTTP/1.1\r\n");
    assert_other_game_flows(&server);
    size_t open = 0;
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        open += !has_ended(slow[i]);
    ck_assert_uint_le(open, 50);
    finish(&server);
}

START_TEST(unfinished_bodies_neither_exhaust_memory_nor_lock_their_own_game_out)
{
    struct server server = start("request_timeout = 1h");
    const char *most = test_printf("%s%s", post_head(server.write_key, "Content-Length: 500000"),
                                   repeated(" ", 499999));
    for (int i = 0; i < 400; i++)
        connect_and_send(&server, most);
    assert_other_game_flows(&server);
    const char *large = test_printf("%s%s", repeated(" ", 490000), event_text("a", NULL));
    WAIT_UNTIL(server_post(&server, server.write_key, large).status == 200);
    finish(&server);
}

START_TEST(a_key_cannot_keep_more_than_a_quarter_of_the_connections_waiting)
{
    server_needs_sqlite();
    struct server server = start("max_connections = 8");
    sqlite3 *db;
    sqlite3_open(sandbox_path(SERVER_DATA "/server.db"), &db);
    sqlite3_busy_timeout(db, PATIENCE_S * 1000);
    ck_assert_int_eq(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    int fds[3];
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        const char *body = test_printf("{\"batch\":[%s]}", event_text(test_printf("%zu", i), NULL));
        const char *length = test_printf("Content-Length: %zu", strlen(body));
        fds[i] = connect_and_send(&server,
                                  test_printf("%s%s", post_head(server.write_key, length), body));
    }
    WAIT_UNTIL(has_ended(fds[0]) || has_ended(fds[1]) || has_ended(fds[2]));
    sqlite3_close(db);
    size_t refused = 0;
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        refused += !strcmp(read_status_line(fds[i]), "HTTP/1.1 429");
    ck_assert_uint_eq(refused, 1);
    ck_assert_int_eq(server_event_count(), 2);
    finish(&server);
}

START_TEST(a_flood_gets_429_and_no_verdict_on_its_events)
{
    /* The lowest limits, so that even a loaded machine with a slow disk sends faster. */
    struct server server = start(_i ? "requests_per_second = 1" : "bytes_per_second = 1K");
    int64_t accepted = 0, refused = 0;
    for (int i = 0; refused < 50; i++) {
        ck_assert_int_lt(i, 1000);
        const char *key_in_body = test_printf("{\"writeKey\":\"%s\"}", server.write_key);
        struct server_reply reply =
            SERVER_CALL(&server, .path = "/v1/track", .key = i % 2 ? server.write_key : NULL,
                        .body = event_text(test_printf("%d", i), key_in_body));
        if (reply.status == 200) {
            accepted++;
            continue;
        }
        ck_assert_int_eq(reply.status, 429);
        assert_contains(reply.headers, "Retry-After:");
        refused++;
    }
    ck_assert_int_eq(server_event_count(), accepted);
    assert_other_game_flows(&server);
    WAIT_UNTIL(server_post(&server, server.write_key, "").status == 200);
    server_stop(&server);
}

/* The events that take the most memory for their size: tiny ones, with many keys. */
START_TEST(other_games_flow_during_a_flood_of_the_costliest_batches)
{
    struct server server = start("");
    struct buffer keys = {0}, calls = {0};
    for (int i = 0; i < 128; i++)
        buffer_printf(&keys, ",\"%c%c\":0", 'a' + i / 26, 'a' + i % 26);
    for (int i = 0; calls.size < 490000; i++)
        buffer_printf(&calls,
                      "%s{\"event\":\"hang\",\"messageId\":\"%d\",\"properties\":{\"session_id\":"
                      "\"s\",\"source\":\"client\"%s}}",
                      i ? "," : "{\"batch\":[", i, keys.data);
    buffer_add_text(&calls, "]}");
    const char *request = test_printf(
        "%s%s", post_head(server.write_key, test_printf("Content-Length: %zu", calls.size)),
        calls.data);
    int flood[60];
    for (size_t i = 0; i < COUNT_OF(flood); i++) {
        flood[i] = connect_and_send(&server, request);
        if (i % 20 == 10)
            assert_other_game_flows(&server);
    }
    for (size_t i = 0; i < COUNT_OF(flood); i++)
        assert_contains("HTTP/1.1 200, HTTP/1.1 408, HTTP/1.1 429",
                        test_printf("%-12s", read_status_line(flood[i])));
    buffer_free(&keys);
    buffer_free(&calls);
    finish(&server);
}

START_TEST(absurd_values_leave_the_figures_as_they_were)
{
    static const char *const forged[] = {
        "\"total_time\":1e300",
        "\"present_samples_amount\":9007199254740993",
        "\"present_hiccups_excess_time\":-1e9",
        "\"present_hiccups_time\":3e6,\"present_hiccups_excess_time\":3e6,\"total_time\":3000",
        "\"present_hiccups_in_thousand_frames\":200000,\"present_samples_amount\":200000",
        "\"present_frame_time_histogram\":\"5:0:690aZ\"",
        "\"sample_rate\":1e-12",
        "\"frame_parts\":\"[{\\\"key\\\":\\\"scene\\\",\\\"value\\\":\\\"a\\\",\\\"total_time\\\":"
        "7000}]\"",
    };
    struct server server = start("");
    server_post(&server, server.write_key, event_text("real", NULL));
    struct server_call overview = {.path = "/api/v1/apps/game/overview", .key = server.read_key};
    const char *before = server_call(&server, overview).body;
    assert_contains(before, "\"frames\":900");
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        server_post(
            &server, server.write_key,
            event_text(test_printf("%zu", i), test_printf("{\"properties\":{%s}}", forged[i])));
    ck_assert_str_eq(server_call(&server, overview).body, before);
    finish(&server);
}

/* Each has 64 addresses of its own, and loses less time than the one before. */
START_TEST(stacks_past_the_limit_on_addresses_stay_unexplained)
{
    enum {
        STACKS = 2000,
        FRAMES = 64,
        KEPT = (100000 + FRAMES - 1) / FRAMES
    };
    struct server server = start("");
    json_t *events = json_array();
    for (unsigned i = STACKS; i-- > 0;) {
        struct buffer stack = {0};
        for (unsigned k = 0; k < FRAMES; k++)
            buffer_printf(&stack, "%s0:%x+0", k ? " " : "", k);
        json_array_append_new(
            events,
            json_pack("{ss,ss,s{ss,ss,si,si,si,si,ss,ss}}", "event", "hiccup", "messageId",
                      test_printf("%u", i), "properties", "session_id", "s", "source", "client",
                      "hiccup_count", 1, "hiccup_total_time", 3000, "hiccup_max_time", 3000,
                      "hiccup_lost_time", STACKS - i, "hiccup_modules",
                      test_printf("game:elf:%08x:game", i), "hiccup_stack", stack.data));
        buffer_free(&stack);
    }
    server_send(&server, events);
    json_t *answer = server_get(&server, "/api/v1/apps/game/stutters?limit=2");
    const json_t *list = get_member(answer, "stutters");
    ck_assert_int_eq(get_int(answer, "total"), KEPT + 1);
    ck_assert_str_eq(get_text(json_array_get(list, 0), "kind"), "unexplained");
    ck_assert_int_eq(get_int(json_array_get(list, 0), "count"), STACKS - KEPT);
    assert_float(json_array_get(list, 1), "lost_ms", STACKS);
    json_decref(answer);
    json_decref(events);
    finish(&server);
}

/* Each event has a scene, a version, a device and a GPU of its own. */
static void send_distinct_names(unsigned count)
{
    struct server server = start("bytes_per_second = 1G");
    for (unsigned next = 0; next < count;) {
        struct buffer body = {0};
        for (unsigned end = next + 1000; next < end; next++)
            buffer_printf(&body,
                          "%s{\"event\":\"cut_report\",\"messageId\":\"%u\",\"context\":{\"app\":{"
                          "\"version\":\"%u\"},"
                          "\"gpu\":{\"name\":\"%u\"},\"device\":{\"model\":\"%u\"}},\"properties\":"
                          "{\"session_id\":\"%u\","
                          "\"source\":\"client\",\"scene\":\"%u\",\"total_time\":1.0,\"present_"
                          "samples_amount\":1}}",
                          body.size ? "," : "{\"batch\":[", next, next, next, next, next % 1000,
                          next);
        buffer_add_text(&body, "]}");
        ck_assert_int_eq(
            SERVER_CALL(&server, .path = "/v1/batch", .key = server.write_key, .body = body.data)
                .status,
            200);
        buffer_free(&body);
        if (next % 100000 == 1000)
            assert_other_game_flows(&server);
    }
    ck_assert_int_eq(server_figure(&server, "game", "frames"), count);
    static const char *const routes[] = {
        "filters",  "stutters",   "breakdown?by=scene,device", "compare?a=0&b=1&by=scene",
        "sessions", "sessions/0",
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        json_decref(server_get(&server, test_printf("/api/v1/apps/game/%s", routes[i])));
    finish(&server);
}

START_TEST(thousands_of_distinct_names_leave_every_screen_within_the_cap)
{
    send_distinct_names(3000);
}

START_TEST(so_do_a_million)
{
    send_distinct_names(1000000);
}

/* Its histogram spans as many slots as an event may, and its hiccup is a stutter of its own. */
static void add_costly_events(struct buffer *body, unsigned version, unsigned session,
                              unsigned scene)
{
    struct buffer histogram = {0};
    histogram_encode((uint64_t[]){1, 290 * NS_PER_S}, 2, &histogram);
    const char *const events[][2] = {
        {"cut_report", test_printf("\"total_time\":300.0,\"present_samples_amount\":2,"
                                   "\"present_frame_time_histogram\":\"%s\"",
                                   histogram.data)},
        {"hiccup",
         test_printf("\"hiccup_count\":1,\"hiccup_total_time\":80.0,\"hiccup_max_time\":80.0,"
                     "\"hiccup_lost_time\":30.0,\"hiccup_zone\":\"%u %u\"",
                     session, scene)},
    };
    for (size_t i = 0; i < COUNT_OF(events); i++)
        buffer_printf(body,
                      "%s{\"event\":\"%s\",\"messageId\":\"%zu %u %u %u\",\"context\":{\"app\":{"
                      "\"version\":\"%u\"}},\"properties\":{\"session_id\":\"%u-%04x\",\"source\":"
                      "\"client\",\"scene\":\"%u\",%s}}",
                      body->size ? "," : "{\"batch\":[", events[i][0], i, version, session, scene,
                      version, version, session, scene, events[i][1]);
    buffer_free(&histogram);
}

/* A comparison has the most cells with just too few sessions to be pooled. */
START_TEST(the_costliest_comparison_takes_bounded_memory)
{
    struct server server = server_start("game", "[limits]\nbytes_per_second = 1G");
    for (unsigned i = 0; i < 2 * MAX_SINGLE_SESSIONS; i++) {
        struct buffer body = {0};
        for (unsigned scene = 0; scene < MAX_GROUPS + 2; scene++)
            add_costly_events(&body, i % 2, i / 2, scene);
        buffer_add_text(&body, "]}");
        assert_contains(
            SERVER_CALL(&server, .path = "/v1/batch", .key = server.write_key, .body = body.data)
                .body,
            "\"invalid\":0");
        buffer_free(&body);
    }
    rlim_t cap = MEMORY_CAP + (rlim_t)200 * MIB;
    if (!SANITIZED)
        ck_assert_int_eq(prlimit(server.pid, RLIMIT_DATA, &(struct rlimit){cap, cap}, NULL), 0);
    json_decref(server_get(&server, "/api/v1/apps/game/compare?a=0&b=1"));
    struct server_reply reply = SERVER_CALL(&server, .key = server.read_key,
                                            .path = "/api/v1/apps/game/compare?a=0&b=1&by=scene");
    ck_assert_int_eq(reply.status, 400);
    assert_contains(reply.body, "vary too widely");
    server_stop(&server);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, an_oversized_request_is_refused_without_being_read);
    tcase_add_test(quick, a_highly_compressed_body_is_not_unpacked_past_the_limit);
    tcase_add_test(quick, a_deeply_nested_event_is_invalid_and_its_neighbour_is_kept);
    tcase_add_test(quick, a_trickling_request_is_closed_at_its_deadline);
    tcase_add_test(quick, slow_connections_give_way_to_new_ones);
    tcase_add_test(quick, unfinished_bodies_neither_exhaust_memory_nor_lock_their_own_game_out);
    tcase_add_test(quick, a_key_cannot_keep_more_than_a_quarter_of_the_connections_waiting);
    tcase_add_loop_test(quick, a_flood_gets_429_and_no_verdict_on_its_events, 0, 2);
    tcase_add_test(quick, other_games_flow_during_a_flood_of_the_costliest_batches);
    tcase_add_test(quick, absurd_values_leave_the_figures_as_they_were);
    tcase_add_test(quick, stacks_past_the_limit_on_addresses_stay_unexplained);
    tcase_add_test(quick, thousands_of_distinct_names_leave_every_screen_within_the_cap);
    tcase_add_test(soak, the_costliest_comparison_takes_bounded_memory);
    tcase_add_test(soak, so_do_a_million);
}
