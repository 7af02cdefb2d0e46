/* The remote settings file, and when it is fetched. The test supplies the clock. */
#include <glob.h>

#include "common/remote/settings.h"
#include "daemon/remote/remote.h"
#include "tests/support/receiver.h"
#include "tests/support/test.h"

static struct remote_limits limits_of(const char *text, const char *version)
{
    struct buffer why = {0};
    struct remote_settings *settings = remote_settings_parse(text, strlen(text), &why);
    ck_assert_msg(settings, "%s", buffer_text(&why));
    return remote_settings_for(test_keep(settings), version);
}

static const char *refusal_of(const char *text, size_t size)
{
    struct buffer why = {0};
    ck_assert_ptr_null(remote_settings_parse(text, size, &why));
    return test_keep(why.data);
}

START_TEST(a_version_overrides_the_top_level_wherever_that_stands)
{
    const char *text = "{\"versions\": {\"1.4\": {\"sample_rate\": 1, \"stacks\": true}},"
                       " \"sample_rate\": 0.1, \"stacks\": false, \"interval\": 60}";
    struct remote_limits listed = limits_of(text, "1.4"), other = limits_of(text, "1.4.1");
    ck_assert(listed.enabled && listed.stacks && listed.sample_rate == 1);
    ck_assert(other.enabled && !other.stacks && other.sample_rate == 0.1);
    ck_assert_uint_eq(listed.interval_ns, 60 * NS_PER_S);
    ck_assert_uint_eq(other.interval_ns, 60 * NS_PER_S);
}
END_TEST

START_TEST(values_can_be_written_as_in_the_config)
{
    struct remote_limits limits =
        limits_of("\xef\xbb\xbf{\"sample_rate\": \"25%\", \"interval\": \"1min 30s\"}\r\n", "");
    ck_assert_double_eq(limits.sample_rate, 0.25);
    ck_assert_uint_eq(limits.interval_ns, 90 * NS_PER_S);
}
END_TEST

static const char *const bad_files[][2] = {
    {"", "not a JSON object; {} is"},
    {"{\r\n  \"stacks\": false,\r\n}\r\n", "near line 3,"},
    {"{\n  // for the beta\n  \"stacks\": false\n}", "near line 2,"},
    {"{\"sample_rate\": NaN}", "near line 1, column 17"},
    {"{}\n\n```", "near line 3, column 1"},
    {"[]", "not a JSON object"},
    {"{\"sample_rate\": 0.1", "not a JSON object"},
    {"{} {}", "not a JSON object"},
    {"{\"stacks\\u0000x\": false}", "not a JSON object"},
    {"{\"versions\": {\"\xff\": {}}}", "not a JSON object in UTF-8"},
    {"{\"error\": \"not found\"}", "\"error\" cannot be set"},
    {"{\"sample_rate\": 0, \"endpoint\": \"http://x\"}", "\"endpoint\" cannot be set"},
    {"{\"require_consent\": false}", "\"require_consent\" cannot be set"},
    {"{\"max_events_per_day\": 0}", "\"max_events_per_day\" cannot be set"},
    {"{\"sample_rate\": 10}", "\"sample_rate\" must be from 0 to 1"},
    {"{\"sample_rate\": -0.1}", "\"sample_rate\" must be from 0 to 1"},
    {"{\"sample_rate\": 1e999}", "\"sample_rate\" must be a share"},
    {"{\"sample_rate\": \"nan\"}", "\"sample_rate\" must be a share"},
    {"{\"interval\": 0}", "\"interval\" must be from 100ms to 1h"},
    {"{\"interval\": [60]}", "\"interval\" must be a time"},
    {"{\"enabled\": null}", "\"enabled\" must be true or false"},
    {"{\"stacks\": true, \"stacks\": false}", "\"stacks\" is given twice"},
    {"{\"versions\": {}, \"versions\": {}}", "\"versions\" is given twice"},
    {"{\"versions\": {\"1\": {}, \"1\": {}}}", "\"1\" is given twice"},
    {"{\"versions\": [{}]}", "versions must be an object"},
    {"{\"versions\": {\"1\": 0.5}}", "must be an object (in version \"1\")"},
    {"{\"versions\": {\"1\": {\"versions\": {}}}}", "\"versions\" cannot be set"},
};

START_TEST(one_fault_refuses_the_file_and_is_named)
{
    for (size_t i = 0; i < COUNT_OF(bad_files); i++)
        assert_contains(refusal_of(bad_files[i][0], strlen(bad_files[i][0])), bad_files[i][1]);
}
END_TEST

static const char *with_versions(unsigned count, int name_bytes)
{
    struct buffer text = {0};
    for (unsigned i = 0; i < count; i++)
        buffer_printf(&text, "%s\"%0*u\": {}", i ? "," : "", name_bytes, i);
    return test_printf("{\"versions\": {%s}}", (char *)test_keep(text.data));
}

START_TEST(each_limit_is_allowed_and_one_more_is_refused)
{
    const char *const pairs[][3] = {
        {test_printf("{}%*s", 32 * KIB - 2, ""), test_printf("{}%*s", 32 * KIB - 1, ""), "32 KiB"},
        {with_versions(256, 3), with_versions(257, 3), "at most 256"},
        {with_versions(1, 127), with_versions(1, 128), "at most 127 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        limits_of(pairs[i][0], "");
        assert_contains(refusal_of(pairs[i][1], strlen(pairs[i][1])), pairs[i][2]);
    }
}
END_TEST

/* ---- Fetching ---- */

static const struct store_player chess = {1000, "chess"};
static struct receiver *host;
static struct config *config;
static struct remote remote;
static uv_loop_t loop;

static struct config *parse_config(const char *text, struct buffer *errors)
{
    FILE *file = fmemopen((void *)text, strlen(text), "r");
    struct config *parsed = config_parse(file, "test.conf", errors);
    fclose(file);
    return parsed;
}

static void ignore_change(void *context)
{
    (void)context;
}

static void open_remote(const char *more)
{
    if (!host)
        host = receiver_start();
    config = parse_config(test_printf("[segment]\nendpoint = http://127.0.0.1:1\n"
                                      "settings_url = %s\n%s",
                                      receiver_url(host), more),
                          &(struct buffer){0});
    uv_loop_init(&loop);
    remote = (struct remote){.loop = &loop, .state_dir = ".", .changed = ignore_change};
    remote_open(&remote, config);
}

static void close_remote(void)
{
    remote_close(&remote);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    config_free(config);
}

static void serve(unsigned status, const char *body)
{
    receiver_set_fault(host, (struct receiver_fault){.status = status, .body = body});
}

/* Returns whether that made a request. */
static bool refresh(bool game_starts, uint64_t now_ns)
{
    size_t before = receiver_request_count(host);
    remote_refresh(&remote, &chess, game_starts, now_ns);
    uv_run(&loop, UV_RUN_DEFAULT);
    return receiver_request_count(host) > before;
}

START_TEST(the_file_is_fetched_at_each_start_and_then_hourly_even_if_it_fails)
{
    open_remote("");
    serve(_i ? 503 : 200, "{}");
    uint64_t start_ns = monotonic_ns();
    ck_assert(refresh(true, start_ns));
    ck_assert(!refresh(false, start_ns + 3600 * NS_PER_S - 1));
    ck_assert(refresh(false, start_ns + 3600 * NS_PER_S));
    ck_assert(!refresh(false, start_ns + 7200 * NS_PER_S - 1));
    ck_assert(refresh(true, start_ns + 7200 * NS_PER_S - 1));
    close_remote();
    receiver_stop(host);
}
END_TEST

START_TEST(a_restart_keeps_the_file_and_the_rest_of_its_hour)
{
    open_remote("");
    serve(200, "{\"sample_rate\": 0.25}");
    ck_assert(refresh(true, monotonic_ns()));
    close_remote();

    open_remote("");
    ck_assert_double_eq(remote_config_for(&remote, "chess", "1").segment.sample_rate, 0.25);
    ck_assert(!refresh(false, monotonic_ns() + 3000 * NS_PER_S));
    ck_assert(refresh(false, monotonic_ns() + 3600 * NS_PER_S));
    close_remote();
    receiver_stop(host);
}
END_TEST

START_TEST(a_kept_file_that_is_damaged_or_from_another_url_does_not_apply)
{
    open_remote("");
    serve(200, "{\"enabled\": false}");
    ck_assert(refresh(true, monotonic_ns()));
    close_remote();
    open_remote(test_printf("[app:golf]\nsettings_url = %s?golf", receiver_url(host)));
    ck_assert(!remote_config_for(&remote, "chess", "1").enabled);
    ck_assert(remote_config_for(&remote, "golf", "1").enabled);
    close_remote();

    glob_t kept;
    ck_assert_int_eq(glob("settings-*", 0, NULL, &kept), 0);
    ck_assert_uint_eq(kept.gl_pathc, 1);
    test_write_file(kept.gl_pathv[0], "{\"enabled\": fal");
    globfree(&kept);
    open_remote("");
    ck_assert(remote_config_for(&remote, "chess", "1").enabled);
    ck_assert(refresh(false, monotonic_ns()));
    close_remote();
    receiver_stop(host);
}
END_TEST

START_TEST(the_file_cannot_have_more_sent_than_the_config_allows)
{
    open_remote("sample_rate = 0.5\n[report]\ninterval = 60s\nstacks = false\n"
                "[app:golf]\nenabled = false");
    serve(200, "{\"enabled\": true, \"sample_rate\": 1, \"interval\": 1, \"stacks\": true}");
    ck_assert(refresh(true, monotonic_ns()));
    struct app_config app = remote_config_for(&remote, "chess", "1");
    ck_assert(app.enabled && !app.report.stacks && app.segment.sample_rate == 0.5);
    ck_assert_uint_eq(app.report.interval_ns, 60 * NS_PER_S);
    ck_assert(!remote_config_for(&remote, "golf", "1").enabled);
    close_remote();
    receiver_stop(host);
}
END_TEST

START_TEST(a_game_that_cannot_send_fetches_nothing)
{
    open_remote(_i ? "[app:chess]\nenabled = false" : "[app:chess]\nendpoint =");
    ck_assert(!refresh(true, monotonic_ns()));
    close_remote();
    receiver_stop(host);
}
END_TEST

START_TEST(plain_http_is_accepted_only_for_loopback)
{
    static const struct {
        const char *url;
        bool accepted;
    } cases[] = {
        {"https://example.com/s.json", true},
        {"http://127.0.0.1:8480/s", true},
        {"HTTP://localhost/s", true},
        {"http://[::1]/s", true},
        {"http://example.com/s", false},
        {"http://127.0.0.1.example.com/s", false},
        {"http://127.0.0.1@example.com/s", false},
        {"file:///etc/passwd", false},
        {"localhost/s", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer errors = {0};
        struct config *parsed =
            parse_config(test_printf("[segment]\nsettings_url = %s", cases[i].url), &errors);
        ck_assert_msg(!!parsed == cases[i].accepted, "%s", cases[i].url);
        if (!parsed)
            assert_contains(errors.data, "https://, or with http:// for a loopback address");
        config_free(parsed);
        buffer_free(&errors);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_version_overrides_the_top_level_wherever_that_stands);
    tcase_add_test(quick, values_can_be_written_as_in_the_config);
    tcase_add_test(quick, one_fault_refuses_the_file_and_is_named);
    tcase_add_test(quick, each_limit_is_allowed_and_one_more_is_refused);
    tcase_add_loop_test(quick, the_file_is_fetched_at_each_start_and_then_hourly_even_if_it_fails,
                        0, 2);
    tcase_add_test(quick, a_restart_keeps_the_file_and_the_rest_of_its_hour);
    tcase_add_test(quick, a_kept_file_that_is_damaged_or_from_another_url_does_not_apply);
    tcase_add_test(quick, the_file_cannot_have_more_sent_than_the_config_allows);
    tcase_add_loop_test(quick, a_game_that_cannot_send_fetches_nothing, 0, 2);
    tcase_add_test(quick, plain_http_is_accepted_only_for_loopback);
}
