/* Settings from `settings_url`, from the file's host through the daemon to the events. */
#include <hiccup.h>

#include "daemon/store/policy.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static struct rig rig;
static struct receiver *host;

static void serve(const char *body)
{
    receiver_set_fault(host, (struct receiver_fault){.status = 200, .body = body});
}

static const char *config_with(const char *segment_settings)
{
    return test_printf("interval = 1s\n[segment]\nsettings_url = %s?token=secret\n%s",
                       receiver_url(host), segment_settings);
}

static void start(const char *segment_settings, const char *file)
{
    host = receiver_start();
    serve(file);
    rig = rig_start(config_with(segment_settings));
}

static void stop(void)
{
    hiccup_shutdown();
    rig_stop(&rig);
    receiver_stop(host);
}

/* As a player who is in every sample of these tests. */
static void launch(const char *version)
{
    ck_assert_int_eq(hiccup_init("chess", version), 0);
    unsigned number = 0;
    while (!policy_in_sample(test_printf("player-%u", number), 0.1))
        number++;
    hiccup_set_anonymous_id(test_printf("player-%u", number));
}

static bool status_has(const char *text)
{
    return strstr(RUN_OK(HICCUP, "status"), text);
}

static void play_as_bystander(void *context)
{
    (void)context;
    hiccup_init("bystander", "1");
    play_frames(1, MS(10));
}

/* Another game's start fetches the file, as the next hour would. */
static void fetch_again(void)
{
    ck_assert_int_eq(process_wait(process_fork(play_as_bystander, NULL)), 0);
}

static json_t *events_of_chess(const char *name)
{
    json_t *all = receiver_events(rig.receiver, name), *own = parse_output("[]");
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *event = json_array_get(all, i);
        if (!strcmp(get_text(get_member(get_member(event, "context"), "app"), "name"), "chess"))
            json_array_append(own, get_member(event, "properties"));
    }
    return own;
}

static json_t *end_session(void)
{
    size_t before = json_array_size(events_of_chess("session_end"));
    hiccup_shutdown();
    WAIT_UNTIL(json_array_size(events_of_chess("session_end")) > before);
    return json_array_get(events_of_chess("session_end"), before);
}

START_TEST(a_first_session_has_its_versions_settings_from_its_first_event)
{
    start("header = X-Secret: yes",
          "{\"sample_rate\": 0.1, \"interval\": \"2s\", \"stacks\": false,"
          " \"versions\": {\"1.4\": {\"sample_rate\": 0.5}}}");
    launch("1.4");
    hiccup_frame_submit(MS(10), MS(10));
    assert_float(rig_event(&rig, "session_start", 0), "sample_rate", 0.5);
    hiccup_frame_submit(MS(100), MS(100));
    play_frames(220, MS(10));
    json_t *report = rig_event(&rig, "performance_report", 0);
    assert_float(report, "sample_rate", 0.5);
    ck_assert_int_eq(get_int(report, "samples_amount"), 191);
    ck_assert_str_eq(get_text(rig_event(&rig, "hiccup", 0), "hiccup_stack_missing"), "off");

    const char *status = RUN_OK(HICCUP, "status");
    assert_contains(status, "enabled, sample_rate 0.5, interval 2 s, stacks off; "
                            "set remotely: sample_rate, interval, stacks\n");
    assert_contains(status, test_printf("Settings  %s?***; last good file: 2", receiver_url(host)));

    ck_assert_uint_eq(receiver_request_count(host), 1);
    json_t *request = receiver_request(host, 0), *headers = get_member(request, "headers");
    ck_assert_str_eq(get_text(request, "method"), "GET");
    const char *name;
    json_t *value;
    json_object_foreach (headers, name, value)
        assert_contains("host accept user-agent", name);
    stop();
}
END_TEST

START_TEST(the_account_stays_exact_while_the_settings_change_under_a_session)
{
    static const char *const steps[][2] = {
        {"{\"sample_rate\": 0.5, \"interval\": 3}", "enabled, sample_rate 0.5, interval 3 s"},
        {"{\"enabled\": false}", "chess is turned off by the file at its settings_url"},
        {"{\"sample_rate\": 0.25}", "enabled, sample_rate 0.25, interval 1 s"},
    };
    start("", "{}");
    launch("1");
    play_frames(250, MS(10));
    WAIT_UNTIL(status_has("last good file: 2"));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        serve(steps[i][0]);
        fetch_again();
        WAIT_UNTIL(status_has(steps[i][1]));
        play_frames(300, MS(10));
    }
    json_t *end = end_session(), *reports = events_of_chess("performance_report");

    static const struct {
        json_int_t frames;
        double sample_rate;
    } expected[] = {{100, 1}, {100, 1}, {300, 0.5}, {100, 0.25}, {100, 0.25}, {100, 0.25}};
    ck_assert_uint_eq(json_array_size(reports), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        ck_assert_int_eq(get_int(json_array_get(reports, i), "samples_amount"), expected[i].frames);
        assert_float(json_array_get(reports, i), "sample_rate", expected[i].sample_rate);
    }
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_total"), 1150);
    ck_assert_int_eq(get_int(end, "frames_reported"), 800);
    ck_assert_int_eq(get_int(end, "frames_discarded"), 300);
    stop();
}
END_TEST

START_TEST(a_game_that_is_turned_off_sends_nothing_and_can_be_turned_on_again)
{
    start("", "{\"enabled\": false}");
    launch("1");
    hiccup_frame_submit(MS(10), MS(10));
    WAIT_UNTIL(status_has("set remotely: enabled"));
    play_frames(250, MS(10));
    hiccup_shutdown();
    WAIT_UNTIL(status_has("Games     none"));

    serve("{}");
    launch("2");
    hiccup_frame_submit(MS(10), MS(10));
    rig_event(&rig, "session_start", 0);
    ck_assert_uint_eq(count_occurrences(RUN_OK(HICCUP, "events"), "chess"), 1);
    stop();
}
END_TEST

#define NO_ANSWER 0

/* A fetch would begin before the flush returns. */
static void assert_requests_after_a_launch(int answer, size_t count)
{
    launch("1");
    if (answer != NO_ANSWER)
        hiccup_set_consent(answer);
    play_frames(1, MS(10));
    if (count)
        receiver_request(host, count - 1);
    hiccup_shutdown();
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    ck_assert_uint_eq(receiver_request_count(host), count);
}

START_TEST(nothing_is_fetched_without_the_consent_that_sending_needs)
{
    start("require_consent = true", "{}");
    assert_requests_after_a_launch(NO_ANSWER, 0);
    assert_requests_after_a_launch(HICCUP_CONSENT_GRANTED, 1);
    assert_requests_after_a_launch(NO_ANSWER, 2);
    assert_requests_after_a_launch(HICCUP_CONSENT_DENIED, 2);
    rig_stop_daemon(&rig);
    rig_configure(&rig, config_with(""));
    rig_start_daemon(&rig);
    assert_requests_after_a_launch(NO_ANSWER, 2);

    launch("1");
    play_frames(1, MS(10));
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    receiver_request(host, 2);
    stop();
}
END_TEST

START_TEST(nothing_is_fetched_at_a_sample_rate_that_no_file_could_raise)
{
    start(_i ? "" : "sample_rate = 0", "{}");
    launch("1");
    hiccup_set_sample_rate(_i ? 0 : 1);
    hiccup_frame_submit(MS(10), MS(10));
    /* With no flush, `session_start` would wait for a fetch. */
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "events"), "session_start"));
    ck_assert_uint_eq(receiver_request_count(host), 0);
    stop();
}
END_TEST

START_TEST(a_discarded_window_does_not_end_the_wait_for_the_file)
{
    host = receiver_start();
    receiver_set_fault(host, (struct receiver_fault){.hang = true});
    rig = rig_start(config_with("[report]\ncut_reports = false"));
    launch("1");
    for (int i = 0; i < 40; i++) {
        hiccup_frame_submit(MS(10), MS(10));
        if (i == 0)
            hiccup_end_window();
    }
    WAIT_UNTIL(status_has("40 frames"));

    /* The host never answers, so a reload stands in for the file. */
    rig_configure(&rig, config_with("sample_rate = 0.5"));
    kill(rig.daemon, SIGHUP);
    WAIT_UNTIL(status_has("sample_rate 0.5"));
    play_frames(1, MS(10));
    assert_float(rig_event(&rig, "session_start", 0), "sample_rate", 0.5);
    stop();
}
END_TEST

START_TEST(a_denial_cancels_the_fetch_under_way)
{
    start("", "");
    receiver_set_fault(host, (struct receiver_fault){.hang = true});
    launch("1");
    play_frames(1, MS(10));
    receiver_request(host, 0);
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    play_frames(1, MS(10));
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    receiver_request(host, 1);
    assert_lacks(rig_log(), "settings from");
    stop();
}
END_TEST

static void play_and_expect_rate(double sample_rate)
{
    launch("1");
    play_frames(1, MS(10));
    assert_float(end_session(), "sample_rate", sample_rate);
}

START_TEST(a_bad_file_changes_nothing_and_is_logged_once)
{
    const struct {
        struct receiver_fault answer;
        const char *logged;
    } cases[] = {
        {{.status = 404, .body = "{}"}, "the server answered 404"},
        {{.status = 302, .header = "Location: /other"}, "302, and redirects are not followed"},
        {{.status = 200, .body = test_printf("{}%*s", MIB, "")}, "larger than 32 KiB"},
        {{.status = 200, .body = "<html>Log in</html>"}, "not a JSON object"},
        {{.status = 200, .body = "{\"sample_rate\": 1, \"endpoint\": \"\"}"},
         "\"endpoint\" cannot"},
        {{.status = 200, .body = "{\"\\u001b[2J\\nforged\": 1}"}, "forged\" cannot be set"},
    };
    start("[report]\ninterval = 100ms", "{\"sample_rate\": 0.5}");
    fetch_again();
    WAIT_UNTIL(status_has("last good file: 2"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        receiver_set_fault(host, cases[i].answer);
        /* With no flush, `session_start` comes only once the fetch has ended. */
        for (int turn = 0; turn < 2; turn++) {
            size_t starts = json_array_size(receiver_wait(rig.receiver, "session_start", 1));
            launch("1");
            hiccup_frame_submit(MS(10), MS(10));
            hiccup_pause(HICCUP_LOADING);
            assert_float(rig_event(&rig, "session_start", starts), "sample_rate", 0.5);
            hiccup_shutdown();
        }
        ck_assert_uint_eq(receiver_request_count(host), 3 + 2 * i);
        ck_assert_uint_eq(count_occurrences(rig_log(), cases[i].logged), 1);
        ck_assert(status_has(cases[i].logged));
    }
    const char *shown = test_printf("%s%s", rig_log(), RUN_OK(HICCUP, "status"));
    ck_assert(!strchr(shown, '\033') && !strstr(shown, "\nforged") && !strstr(shown, "secret"));

    rig_kill_daemon(&rig);
    receiver_down(host);
    rig_start_daemon(&rig);
    play_and_expect_rate(0.5);
    receiver_up(host);
    stop();
}
END_TEST

START_TEST(a_host_or_a_look_up_that_hangs_holds_up_neither_reports_nor_the_daemons_end)
{
    host = receiver_start();
    receiver_set_fault(host, (struct receiver_fault){.hang = true});
    if (_i) {
        setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
        setenv("LD_PRELOAD", BUILD_DIR "/tests/mocks/preload/dead_dns.so", 1);
    }
    rig = rig_start(config_with(_i ? "settings_url = https://settings.invalid/" : ""));
    unsetenv("LD_PRELOAD");
    launch("1");
    for (int i = 0; i < 120; i++)
        hiccup_frame_submit(MS(10), MS(10));
    rig_event(&rig, "performance_report", 0);
    ck_assert_str_eq(get_text(json_array_get(receiver_events(rig.receiver, NULL), 0), "event"),
                     "session_start");
    WAIT_UNTIL(_i ? access("dns-asked", F_OK) == 0 : receiver_request_count(host) == 1);
    stop();
    assert_lacks(rig_log(), "settings from");
}
END_TEST

START_TEST(a_file_comes_over_https_only_with_a_trusted_certificate)
{
    host = receiver_start_with((struct receiver_options){.tls = true});
    serve("{\"sample_rate\": 0.5}");
    rig = rig_start(config_with(""));
    play_and_expect_rate(1);
    WAIT_UNTIL(strstr(rig_log(), "certificate"));

    rig_configure(&rig, config_with(test_printf("ca_file = %s", sandbox_path(RECEIVER_CA_FILE))));
    kill(rig.daemon, SIGHUP);
    WAIT_UNTIL(strstr(rig_log(), "reloaded the config"));
    fetch_again();
    WAIT_UNTIL(strstr(rig_log(), "the file is good again"));
    play_and_expect_rate(0.5);
    stop();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_first_session_has_its_versions_settings_from_its_first_event);
    tcase_add_test(quick, the_account_stays_exact_while_the_settings_change_under_a_session);
    tcase_add_test(quick, a_game_that_is_turned_off_sends_nothing_and_can_be_turned_on_again);
    tcase_add_test(quick, nothing_is_fetched_without_the_consent_that_sending_needs);
    tcase_add_loop_test(quick, nothing_is_fetched_at_a_sample_rate_that_no_file_could_raise, 0, 2);
    tcase_add_test(quick, a_discarded_window_does_not_end_the_wait_for_the_file);
    tcase_add_test(quick, a_denial_cancels_the_fetch_under_way);
    tcase_add_test(quick, a_bad_file_changes_nothing_and_is_logged_once);
    tcase_add_loop_test(
        quick, a_host_or_a_look_up_that_hangs_holds_up_neither_reports_nor_the_daemons_end, 0, 2);
    tcase_add_test(quick, a_file_comes_over_https_only_with_a_trusted_certificate);
}
