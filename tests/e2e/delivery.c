/* Real games and the real daemon, against endpoints and networks that fail and then recover. */
#include <hiccup.h>

#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define REPORTS 4
#define EVENTS (REPORTS + 2)
#define FRAMES_PER_REPORT 1500 /* more than a ring holds */
#define INTERVAL "interval = 15s\n"

static json_t *ask(const char *command)
{
    return test_keep(json_loads(rig_ask(command), 0, NULL));
}

/* Returns once all its EVENTS are stored. Only the second report has the scene "second". */
static void play(const char *app)
{
    ck_assert_int_eq(hiccup_init(app, "1.0"), 0);
    for (int report = 0; report < REPORTS; report++) {
        hiccup_set_string("scene", report == 1 ? "second" : "other");
        play_frames(FRAMES_PER_REPORT, MS(10));
    }
    hiccup_shutdown();
    ask("sync");
}

static const json_t *entry_for(const char *app, const char *command, const char *list)
{
    const json_t *entries = get_member(ask(command), list);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!strcmp(get_text(json_array_get(entries, i), "app"), app))
            return json_array_get(entries, i);
    test_fail("%s has nothing on \"%s\"", command, app);
}

static json_int_t stored(const char *app, const char *state)
{
    return get_int(entry_for(app, "summary", "apps"), state);
}

/* Waits for that state, and returns the problem. */
static const char *await_state(const char *app, const char *state)
{
    const json_t *status;
    WAIT_UNTIL(
        !strcmp(get_text(status = entry_for(app, "status", "destinations"), "state"), state));
    ck_assert_str_ne(get_text(status, "advice"), "");
    return get_text(status, "problem");
}

/* The receiver itself fails the test on an event under two ids. */
static void assert_all_delivered(struct receiver *receiver, const char *app)
{
    WAIT_UNTIL(stored(app, "waiting") == 0);
    ck_assert_int_eq(stored(app, "delivered"), EVENTS);
    ck_assert_uint_eq(json_array_size(receiver_events(receiver, NULL)), EVENTS);
    const json_t *event = json_array_get(receiver_events(receiver, "session_end"), 0);
    ck_assert_str_eq(get_text(get_member(get_member(event, "context"), "app"), "name"), app);
    const json_t *end = get_member(event, "properties");
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_reported"), REPORTS * FRAMES_PER_REPORT);
    ck_assert_int_eq(get_int(end, "frames_lost"), 0);
}

static const char *own_endpoint(const char *app, const char *url)
{
    return test_printf("[app:%s]\nendpoint = %s\n", app, url);
}

static void reload(const struct rig *rig, const char *settings)
{
    rig_configure(rig, test_printf(INTERVAL "%s", settings));
    kill(rig->daemon, SIGHUP);
}

struct trouble {
    const char *app;
    struct receiver_fault fault;
    const char *state, *words;
};

#define DOWN "down"

static const struct trouble passing[] = {
    {DOWN, {0}, "retrying", "cannot connect"},
    {"reset", {.reset = true}, "retrying", "broke"},
    {"answer-lost", {.lose_answer = true}, "retrying", "broke"},
    {"not-ok", {200, .body = "{\"ok\": false}"}, "retrying", "says that it failed"},
    {"no-success", {200, .body = "{\"success\": false}"}, "retrying", "says that it failed"},
    {"408", {.status = 408}, "retrying", "too slow"},
    {"410", {.status = 410}, "retrying", "unavailable"},
    {"429", {429, .header = "Retry-After: 1"}, "retrying", "fewer requests"},
    {"460", {.status = 460}, "retrying", "unavailable"},
    {"500", {.status = 500}, "retrying", "unavailable"},
    {"503", {503, .header = "Retry-After: Wed, 21 Oct 2015 07:28:00 GMT"}, "retrying", "503"},
    {"400", {.status = 400}, "fault", "refuses events"},
    {"413", {.status = 413}, "fault", "too large"},
    {"422", {.status = 422}, "fault", "refuses events"},
};

static const struct trouble faults[] = {
    {"302", {302, .header = "Location: /login"}, "fault", "redirects"},
    {"307", {307, .header = "Location: /v2/batch"}, "fault", "redirects"},
    {"401", {.status = 401}, "fault", "write key"},
    {"403", {.status = 403}, "fault", "forbids"},
    {"login page", {200, .body = "<!DOCTYPE html>\n<title>Wi-Fi</title>"}, "fault", "web page"},
    {"404", {.status = 404}, "fault", "path"},
    {"415", {.status = 415}, "fault", "refuses the request"},
};

static const struct trouble timeouts[] = {{"hanging", {.hang = true}, "retrying", "in time"}};

/* A game and an endpoint for each trouble, side by side so that their back-offs overlap. */
static void survive(const struct trouble *troubles, size_t count, bool with_reload)
{
    struct receiver **receivers = test_keep(xcalloc(count, sizeof(struct receiver *)));
    const char *settings = "";
    for (size_t i = 0; i < count; i++) {
        receivers[i] = receiver_start();
        receiver_set_fault(receivers[i], troubles[i].fault);
        if (!strcmp(troubles[i].app, DOWN))
            receiver_down(receivers[i]);
        settings = test_printf("%s%s", settings,
                               own_endpoint(troubles[i].app, receiver_url(receivers[i])));
    }
    struct rig rig = rig_start(test_printf(INTERVAL "%s", settings));
    for (size_t i = 0; i < count; i++)
        play(troubles[i].app);
    play("healthy");
    assert_all_delivered(rig.receiver, "healthy");

    for (size_t i = 0; i < count; i++) {
        const struct trouble *trouble = &troubles[i];
        assert_contains(await_state(trouble->app, trouble->state), trouble->words);
        ck_assert_int_eq(stored(trouble->app, "waiting"), EVENTS);
        receiver_heal(receivers[i]);
        if (!strcmp(trouble->app, DOWN))
            receiver_up(receivers[i]);
    }
    if (with_reload)
        reload(&rig, settings);
    for (size_t i = 0; i < count; i++) {
        assert_all_delivered(receivers[i], troubles[i].app);
        receiver_stop(receivers[i]);
    }
    rig_stop(&rig);
}

START_TEST(passing_troubles_cost_no_event_and_delay_no_other_game)
{
    survive(passing, COUNT_OF(passing), false);
}
END_TEST

START_TEST(configuration_faults_keep_everything_until_a_reload)
{
    survive(faults, COUNT_OF(faults), true);
}
END_TEST

START_TEST(configuration_faults_are_retried_without_a_reload_and_logged_once)
{
    struct rig rig = rig_start(INTERVAL);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 401, .times = 2});
    play("game");
    assert_all_delivered(rig.receiver, "game");
    ck_assert_uint_eq(count_occurrences(rig_log(), "refuses the write key"), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_request_that_hangs_times_out)
{
    survive(timeouts, COUNT_OF(timeouts), false);
}
END_TEST

START_TEST(a_slow_endpoint_gets_each_event_once)
{
    struct rig rig = rig_start(INTERVAL);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.delay_ms = 200});
    play("game");
    assert_all_delivered(rig.receiver, "game");
    size_t sent = 0;
    for (size_t i = 0; i < receiver_request_count(rig.receiver); i++)
        sent += count_occurrences(get_text(receiver_request(rig.receiver, i), "body"), "messageId");
    ck_assert_uint_eq(sent, EVENTS);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_hanging_endpoint_holds_up_neither_another_game_nor_sigterm)
{
    struct receiver *hanging = receiver_start();
    receiver_set_fault(hanging, (struct receiver_fault){.hang = true});
    struct rig rig =
        rig_start(test_printf(INTERVAL "%s", own_endpoint("stuck", receiver_url(hanging))));
    play("stuck");
    receiver_request(hanging, 0);
    play("healthy");
    assert_all_delivered(rig.receiver, "healthy");
    rig_stop_daemon(&rig);
    assert_lacks(rig_log(), "in time");
    ck_assert_uint_eq(receiver_request_count(hanging), 1);

    receiver_heal(hanging);
    rig_start_daemon(&rig);
    assert_all_delivered(hanging, "stuck");
    receiver_stop(hanging);
    rig_stop(&rig);
}
END_TEST

START_TEST(one_poison_event_does_not_hold_up_the_others)
{
    struct rig rig = rig_start(INTERVAL);
    receiver_set_fault(rig.receiver, (struct receiver_fault){400, .poison = "\"second\""});
    play("game");
    WAIT_UNTIL(stored("game", "waiting") == 0);
    ck_assert_int_eq(stored("game", "rejected"), 1);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, NULL)), EVENTS - 1);
    ck_assert_int_eq(get_int(rig_event(&rig, "performance_report", 1), "report_index"), 2);
    assert_contains(rig_log(), "set aside");
    rig_stop(&rig);
}
END_TEST

static void start_daemon_with_dead_dns(struct rig *rig)
{
    unlink("dns-asked");
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    setenv("LD_PRELOAD", BUILD_DIR "/tests/mocks/preload/dead_dns.so", 1);
    rig_start_daemon(rig);
    unsetenv("LD_PRELOAD");
}

START_TEST(a_dead_look_up_costs_no_frame_and_holds_up_nothing)
{
    struct receiver *named = receiver_start();
    struct rig rig = {.receiver = receiver_start()};
    const char *settings = own_endpoint(
        "stuck", test_printf("http://collector.invalid%s", strrchr(receiver_url(named), ':')));
    rig_configure(&rig, test_printf(INTERVAL "%s", settings));
    start_daemon_with_dead_dns(&rig);
    play("stuck");
    WAIT_UNTIL(access("dns-asked", F_OK) == 0);
    play("healthy");
    assert_all_delivered(rig.receiver, "healthy");
    rig_stop_daemon(&rig);

    start_daemon_with_dead_dns(&rig);
    WAIT_UNTIL(access("dns-asked", F_OK) == 0);
    reload(&rig, settings);
    ck_assert_int_eq(stored("stuck", "waiting"), EVENTS);
    test_write_file("dns-works", "");
    assert_all_delivered(named, "stuck");
    receiver_stop(named);
    rig_stop(&rig);
}
END_TEST

START_TEST(an_unknown_certificate_is_refused_until_ca_file_names_it)
{
    struct rig rig = {.receiver = receiver_start_with((struct receiver_options){.tls = true})};
    rig_configure(&rig, INTERVAL);
    rig_start_daemon(&rig);
    play("game");
    assert_contains(await_state("", "fault"), "certificate is not trusted");
    assert_contains(RUN(HICCUP, "status").out, "ca_file");
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);

    reload(&rig, test_printf("[segment]\nca_file = %s", sandbox_path(RECEIVER_CA_FILE)));
    assert_all_delivered(rig.receiver, "game");
    rig_stop(&rig);
}
END_TEST

START_TEST(the_proxy_gzip_and_headers_of_the_config_are_used)
{
    struct receiver *proxy = receiver_start();
    struct rig rig = rig_start(test_printf(
        INTERVAL "[segment]\nproxy = http://127.0.0.1:%ld\ngzip = true\nheader = X-A: b",
        strtol(strrchr(receiver_url(proxy), ':') + 1, NULL, 10)));
    play("game");
    assert_all_delivered(proxy, "game");
    const json_t *request = receiver_request(proxy, 0), *headers = get_member(request, "headers");
    ck_assert_str_eq(get_text(request, "path"), receiver_url(rig.receiver));
    ck_assert_str_eq(get_text(headers, "content-encoding"), "gzip");
    ck_assert_str_eq(get_text(headers, "x-a"), "b");
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);
    receiver_stop(proxy);
    rig_stop(&rig);
}
END_TEST

START_TEST(mending_the_url_and_then_the_key_frees_the_backlog_and_shows_no_secret)
{
    struct receiver *wrong = receiver_start();
    receiver_set_fault(wrong, (struct receiver_fault){404, .body = "no route for hush-key"});
    const char *secrets = "write_key = hush-key\nheader = X-Token: hush-header\n";
    const char *url = test_printf("http://me:hush-password@%s?token=hush-query",
                                  receiver_url(wrong) + strlen("http://"));
    struct rig rig = rig_start(test_printf(INTERVAL "%s%s", own_endpoint("game", url), secrets));
    receiver_set_fault(rig.receiver, (struct receiver_fault){401, .poison = "hush-key"});
    play("game");
    assert_contains(await_state("game", "fault"), "HTTP 404");
    const char *status = RUN(HICCUP, "status").out, *json = RUN(HICCUP, "status", "--json").out;
    assert_contains(status, "HTTP 404");
    assert_contains(json, "HTTP 404");
    assert_lacks(test_printf("%s%s", status, json), "hush");

    reload(&rig, test_printf("[app:game]\n%s", secrets));
    WAIT_UNTIL(strstr(rig_log(), "refuses the write key"));
    reload(&rig, "");
    assert_all_delivered(rig.receiver, "game");
    ck_assert_uint_eq(count_occurrences(rig_log(), "HTTP 404"), 1);
    assert_lacks(rig_log(), "hush");
    assert_lacks(rig_log(), RIG_WRITE_KEY);
    receiver_stop(wrong);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, passing_troubles_cost_no_event_and_delay_no_other_game);
    tcase_add_test(quick, configuration_faults_keep_everything_until_a_reload);
    tcase_add_test(quick, a_slow_endpoint_gets_each_event_once);
    tcase_add_test(quick, a_hanging_endpoint_holds_up_neither_another_game_nor_sigterm);
    tcase_add_test(quick, one_poison_event_does_not_hold_up_the_others);
    tcase_add_test(quick, a_dead_look_up_costs_no_frame_and_holds_up_nothing);
    tcase_add_test(quick, an_unknown_certificate_is_refused_until_ca_file_names_it);
    tcase_add_test(quick, the_proxy_gzip_and_headers_of_the_config_are_used);
    tcase_add_test(quick, mending_the_url_and_then_the_key_frees_the_backlog_and_shows_no_secret);
    tcase_add_test(soak, configuration_faults_are_retried_without_a_reload_and_logged_once);
    tcase_add_test(soak, a_request_that_hangs_times_out);
}
