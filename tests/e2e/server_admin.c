/* Running hiccup-server: keys and their roles, logins, the config, TLS, backups and retention. */
#include <hiccup.h>
#include <sys/stat.h>

#include "tests/support/server_events.h"

#define OVERVIEW "/api/v1/apps/game/overview"
#define STORE(...) RUN(HICCUP_SERVER, "--data", SERVER_DATA, __VA_ARGS__)

START_TEST(each_role_may_do_its_own_part_for_its_own_game_and_no_more)
{
    struct server server = server_start("game", NULL);
    const char *keys[] = {NULL,
                          "hiccup_admin_0",
                          server.write_key,
                          server.symbols_key,
                          server.read_key,
                          server_add_key("read", "other"),
                          server_add_key("read", NULL),
                          server.admin_key};
    /* An upload that gets past its key is refused for its body. */
    static const struct {
        const char *method, *path;
        long statuses[COUNT_OF(keys)];
    } routes[] = {
        {"POST", "/v1/batch", {401, 401, 200, 403, 403, 403, 403, 403}},
        {"PUT", "/api/v1/symbols", {401, 401, 403, 422, 403, 403, 403, 403}},
        {"GET", "/api/v1/apps", {401, 401, 403, 403, 200, 200, 200, 200}},
        {"GET", OVERVIEW, {401, 401, 403, 403, 200, 403, 200, 200}},
        {"GET", "/api/v1/apps/g%61me/overview", {401, 401, 403, 403, 200, 403, 200, 200}},
        {"GET", "/api/v1/apps/other/../game/overview", {404, 404, 404, 404, 404, 404, 404, 404}},
        {"GET", "/api/v1/apps/other%00/overview", {404, 404, 404, 404, 404, 404, 404, 404}},
        {"GET", "/api/v1/apps/game/invalid", {401, 401, 403, 403, 403, 403, 403, 200}},
        {"GET", "/../" SERVER_DATA "/server.db", {404, 404, 404, 404, 404, 404, 404, 404}},
    };
    for (size_t r = 0; r < COUNT_OF(routes); r++) {
        for (size_t k = 0; k < COUNT_OF(keys); k++) {
            long status = SERVER_CALL(&server, .method = routes[r].method, .path = routes[r].path,
                                      .key = keys[k],
                                      .body = *routes[r].method == 'P' ? "{\"batch\":[]}" : NULL)
                              .status;
            ck_assert_msg(status == routes[r].statuses[k], "%s with key %zu gave %ld",
                          routes[r].path, k, status);
        }
    }
    assert_lacks(SERVER_CALL(&server, .path = "/api/v1/apps", .key = server.read_key).body,
                 "other");
    server_stop(&server);
}

START_TEST(a_write_key_cannot_write_another_game)
{
    struct server server = server_start("game", NULL);
    const char *other_key = server_add_key("write", "other");
    const char *event = event_text(
        "a",
        test_printf("{\"writeKey\":\"%s\",\"context\":{\"app\":{\"name\":\"other\"}}}", other_key));
    assert_contains(
        SERVER_CALL(&server, .path = "/v1/track", .key = server.write_key, .body = event).body,
        "\"invalid\":1");
    ck_assert_int_eq(server_event_count(), 0);
    assert_contains(server_log(), "context.app.name is not the key's game");
    server_stop(&server);
}

START_TEST(keys_are_stored_hashed_and_stop_working_when_removed)
{
    struct server server = server_start("game", NULL);
    ck_assert_int_eq(
        RUN("grep", "-rqF", server.admin_key + strlen("hiccup_admin_"), SERVER_DATA).status, 1);
    struct stat status;
    if (!server_shards())
        ck_assert(stat(SERVER_DATA "/server.db", &status) == 0 && !(status.st_mode & 077));

    const char *line = STORE("key", "list", "--json").out;
    assert_contains(line, "\"role\":\"write\",\"app\":\"game\"");
    const char *id = test_printf("%.12s", line + strlen("{\"id\":\""));
    assert_contains(STORE("key", "list").out, test_printf("%s  write", id));
    ck_assert_int_eq(STORE("key", "remove", id).status, 0);
    ck_assert_int_eq(STORE("key", "remove", server.read_key).status, 0);
    assert_contains(STORE("key", "remove", id).err, "no such key");
    ck_assert_int_eq(server_post(&server, server.write_key, "").status, 401);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/api/v1/apps", .key = server.read_key).status,
                     401);
    server_stop(&server);
}

START_TEST(the_login_cookie_stands_for_the_key_on_this_site_alone)
{
    struct server server = server_start("game", "[server]\npublic_url = https://hiccup.example");
    struct server_call login = {.path = "/api/v1/login",
                                .body = test_printf("{\"key\":\"%s\"}", server.write_key)};
    ck_assert_int_eq(server_call(&server, login).status, 403);
    login.body = test_printf("{\"key\":\"%s\"}", server.read_key);
    const char *headers = server_call(&server, login).headers,
               *value = strstr(headers, "Set-Cookie: ");
    assert_contains(headers, "HttpOnly; SameSite=Strict; Secure");
    const char *cookie = test_printf("%.*s", (int)strcspn(value + 4, ";"), value + 4);

    ck_assert_int_eq(SERVER_CALL(&server, .path = "/api/v1/apps", .headers = {cookie}).status, 200);
    assert_contains(SERVER_CALL(&server, .path = "/api/v1/login", .headers = {cookie}).body,
                    "\"logged_in\":true,\"role\":\"read\",\"app\":\"game\"");
    assert_contains(SERVER_CALL(&server, .path = "/api/v1/login").body, "\"logged_in\":false");

    login.headers[0] = "Origin: http://127.0.0.1:1";
    ck_assert_int_eq(server_call(&server, login).status, 403);
    login.headers[0] = "Sec-Fetch-Site: same-site";
    ck_assert_int_eq(server_call(&server, login).status, 403);
    login.headers[0] = test_printf("Origin: %s", server.url);
    ck_assert_int_eq(server_call(&server, login).status, 200);
    assert_contains(SERVER_CALL(&server, .method = "DELETE", .path = "/api/v1/login").headers,
                    "Max-Age=0");
    server_stop(&server);
}

START_TEST(pages_come_with_a_policy_and_are_sent_again_only_if_changed)
{
    struct server server = server_start("game", NULL);
    struct server_reply page = SERVER_CALL(&server, .path = "/?app=game");
    assert_contains(page.headers, "Content-Type: text/html");
    assert_contains(page.headers, "default-src 'none'");
    const char *etag = strstr(page.headers, "ETag: ") + strlen("ETag: ");
    page = SERVER_CALL(
        &server, .path = "/",
        .headers = {test_printf("If-None-Match: %.*s", (int)strcspn(etag, "\r"), etag)});
    ck_assert_int_eq(page.status, 304);
    ck_assert_str_eq(page.body, "");
    server_stop(&server);
}

START_TEST(wrong_usage_names_its_cause_and_makes_nothing)
{
    server_needs_sqlite();
    static const char *const cases[][8] = {
        {"needs --app", "key", "add", "--role", "write"},
        {"takes no --app", "key", "add", "--role", "admin", "--app", "game"},
        {"--role must be", "key", "add", "--role", "root"},
        {"--app needs a value", "key", "add", "--role", "read", "--app", ""},
        {"add, list or remove", "key"},
        {"unknown command 'serv'", "serv"},
        {"needs a file", "import"},
        {"takes no --listen", "key", "list", "--listen", "127.0.0.1:0"},
        {"unknown option '--nonsense'", "--nonsense"},
        {"unknown option '--js'; did you mean --json?", "key", "list", "--js"},
        {"unknown option '--ro'; did you mean --role?", "key", "add", "--ro", "admin"},
        {"unknown option '--ro'; did you mean --role?", "key", "add", "--ro=admin"},
        {"there is no store in", "key", "list"},
        {"there is no store in", "backup", "copy"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *words = cases[i];
        struct outcome outcome = STORE(words[1], words[2], words[3], words[4], words[5], words[6]);
        ck_assert_int_ne(outcome.status, 0);
        assert_contains(outcome.err, words[0]);
    }
    ck_assert_int_ne(access(SERVER_DATA, F_OK), 0);
    assert_contains(STORE("--listen", "8480").err, "it must be HOST:PORT");
}

START_TEST(the_config_has_the_daemons_syntax_and_its_faults_are_named)
{
    test_write_file("a.conf", "[limit]\n[server]\nlisen = x\nmax_connections = 9\ntls_key_file = "
                              "k\n[limits]\nrequest_timeout = soon\n[app:game]\nlisten = x\n");
    const char *errors = RUN(HICCUP_SERVER, "--config", "a.conf", "--check-config").err;
    assert_contains(errors, "a.conf: tls_certificate_file and tls_key_file must be set together");
    assert_contains(errors, "a.conf:1: unknown section [limit]; did you mean [limits]?");
    assert_contains(errors, "a.conf:3: unknown key \"lisen\"; did you mean listen?");
    assert_contains(errors, "a.conf:4: max_connections belongs under [limits]");
    assert_contains(errors, "a.conf:7: request_timeout \"soon\" must be a time");
    assert_contains(errors, "a.conf:9: listen belongs under [server]");

    test_write_file("a.conf",
                    "[server]\ndata = here # a comment\n[limits]\nbytes_per_second = 2 MiB\n");
    const char *settings =
        RUN_OK(HICCUP_SERVER, "--config", sandbox_path("a.conf"), "--check-config");
    assert_contains(settings, test_printf("data = %s\n", sandbox_path("here")));
    assert_contains(settings, "bytes_per_second = 2M\n");
}

START_TEST(the_shipped_config_and_the_docs_list_every_key_with_its_default)
{
    const char *shipped = SOURCE_DIR "/config/hiccup-server.conf", *text = test_read_file(shipped);
    const char *docs = test_read_file(SOURCE_DIR "/docs/server-reference.md");
    char *defaults = (char *)RUN_OK(HICCUP_SERVER, "--config", "/dev/null", "--check-config");
    ck_assert_str_eq(RUN_OK(HICCUP_SERVER, "--config", shipped, "--check-config"), defaults);
    for (char *line; (line = strsep(&defaults, "\n"));) {
        const char *value = strstr(line, "= ");
        if (strchr(line, '='))
            assert_contains(text, test_printf("\n#%s\n", line));
        if (value)
            assert_contains(
                docs, test_printf("| `%.*s` | `%s` |", (int)strcspn(line, " "), line, value + 2));
    }
}

START_TEST(a_daemon_delivers_over_tls)
{
    RUN_OK("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
           "-nodes", "-days", "2", "-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1",
           "-keyout", "key.pem", "-out", "cert.pem");
    test_write_file("swapped.conf",
                    "[server]\ntls_certificate_file = key.pem\ntls_key_file = cert.pem");
    assert_contains(STORE("--config", "swapped.conf", "--listen", "127.0.0.1:0").err,
                    "must be a certificate and its key");

    struct server server =
        server_start("game", "[server]\ntls_certificate_file = cert.pem\ntls_key_file = key.pem");
    assert_contains(server.url, "https://");
    struct rig rig = {0};
    test_write_file(
        sandbox_path("config/hiccup/hiccupd.conf"),
        test_printf("%sca_file = %s\n", server_daemon_config(&server), sandbox_path("cert.pem")));
    rig_start_daemon(&rig);
    hiccup_init("game", "1");
    play_frames(10, MS(16));
    hiccup_shutdown();
    WAIT_UNTIL(server_has_text("session_end"));
    rig_stop_daemon(&rig);

    setenv("HICCUP_TOKEN", server.symbols_key, 1);
    RUN_OK(HICCUP, "symbols", "upload", "--server", server.url, "--ca-file", "cert.pem", HICCUP);
    assert_contains(RUN(HICCUP, "symbols", "upload", "--server", server.url, HICCUP).err,
                    "certificate");
    server_stop(&server);
}

START_TEST(a_backup_made_while_events_arrive_can_be_served)
{
    server_needs_sqlite();
    struct server server = server_start("game", NULL);
    server_upload_symbols(&server, HICCUP);
    server_post(&server, server.write_key, event_text("before", NULL));
    pid_t backup =
        process_start(ARGV(HICCUP_SERVER, "backup", "--data", SERVER_DATA, "copy/"), NULL, NULL);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(
            server_post(&server, server.write_key, event_text(test_printf("%d", i), NULL)).status,
            200);
    ck_assert_int_eq(process_wait(backup), 0);
    ck_assert_str_eq(RUN_OK("find", "copy", "-perm", "/077"), "");
    assert_contains(STORE("backup", "copy").err, "File exists");
    server_kill(&server);

    RUN_OK("diff", "-r", SERVER_DATA "/symbols", "copy/symbols");
    RUN_OK("sh", "-c", "rm -r " SERVER_DATA " && mv copy " SERVER_DATA);
    server_restart(&server);
    ck_assert(server_has_text("\"before\""));
    for (int i = 0; i < 20; i++)
        server_post(&server, server.write_key, event_text(test_printf("%d", i), NULL));
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 21 * 900);
    server_stop(&server);
}

START_TEST(retention_deletes_old_figures_and_refuses_what_it_could_count_twice)
{
    struct server server = server_start("game", "");
    const char *old = event_text(
        "old", test_printf("{\"timestamp\":\"%s\"}", time_text(INT64_C(-20) * 86400000)));
    server_post(
        &server, server.write_key,
        test_printf("%s,%s", old, event_text("new", "{\"properties\":{\"session_id\":\"b\"}}")));
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 1800);
    server_stop(&server);

    test_write_file("hiccup-server.conf", "[retention]\nkeep_figures_days = 10");
    server_restart(&server);
    WAIT_UNTIL(server_figure(&server, "game", "frames") == 900);
    WAIT_UNTIL(server_shards() || server_sql_number("SELECT count(*) FROM message_ids") == 1);
    assert_contains(server_post(&server, server.write_key, old).body, "\"invalid\":1");
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    server_stop(&server);
}

START_TEST(a_store_of_a_later_version_or_another_program_is_left_alone)
{
    server_add_key("admin", NULL);
    server_sql_number(_i ? "PRAGMA user_version = 99" : "PRAGMA application_id = 7");
    RUN_OK("cp", SERVER_DATA "/server.db", "before");
    struct outcome outcome = STORE("--listen", "127.0.0.1:0");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, _i ? "it has format 99" : "it is not a store of hiccup-server");
    RUN_OK("cmp", SERVER_DATA "/server.db", "before");
}

START_TEST(the_unit_is_valid_and_its_exposure_is_2_0_or_better)
{
    test_needs_plain_build();
    test_needs_program("systemd-analyze");
    const char *unit = sandbox_path("gen/systemd/hiccup-server.service");
    RUN_OK("make", "-sC", SOURCE_DIR, test_printf("BUILD=%s", getenv("HOME")),
           "BINDIR=" BUILD_DIR "/bin", unit);
    RUN_OK("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit);
    RUN_OK("systemd-analyze", "security", "--offline=true", "--threshold=20", unit);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, each_role_may_do_its_own_part_for_its_own_game_and_no_more);
    tcase_add_test(quick, a_write_key_cannot_write_another_game);
    tcase_add_test(quick, keys_are_stored_hashed_and_stop_working_when_removed);
    tcase_add_test(quick, the_login_cookie_stands_for_the_key_on_this_site_alone);
    tcase_add_test(quick, pages_come_with_a_policy_and_are_sent_again_only_if_changed);
    tcase_add_test(quick, wrong_usage_names_its_cause_and_makes_nothing);
    tcase_add_test(quick, the_config_has_the_daemons_syntax_and_its_faults_are_named);
    tcase_add_test(quick, the_shipped_config_and_the_docs_list_every_key_with_its_default);
    tcase_add_test(quick, a_daemon_delivers_over_tls);
    tcase_add_test(quick, a_backup_made_while_events_arrive_can_be_served);
    tcase_add_test(quick, retention_deletes_old_figures_and_refuses_what_it_could_count_twice);
    tcase_add_loop_test(quick, a_store_of_a_later_version_or_another_program_is_left_alone, 0, 2);
    tcase_add_test(quick, the_unit_is_valid_and_its_exposure_is_2_0_or_better);
}
