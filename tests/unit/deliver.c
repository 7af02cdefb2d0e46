/* deliver.h between a real store and the receiver: batching, timing, holds and closing. */
#include "daemon/deliver/deliver.h"

#include <glob.h>

#include "daemon/deliver/batch_bisect.h"
#include "daemon/deliver/bypass.h"
#include "daemon/store/private.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static struct rig rig;
static struct store *store;
static struct deliver *deliver;

static void begin(void)
{
    rig.receiver = receiver_start();
    stock_capture_log();
    store = stock_open(STORE_OWNER);
    deliver = deliver_open(store);
}

static void end(void)
{
    if (deliver)
        deliver_close(deliver, 0);
    store_close(store);
    rig_stop(&rig);
}

static void close_after(unsigned linger_ms)
{
    deliver_close(deliver, linger_ms);
    deliver = NULL;
}

static void configure(const char *settings)
{
    rig_configure(&rig, settings);
    struct buffer errors = {0};
    struct config *config = config_load(NULL, &errors);
    ck_assert_msg(config, "%s", buffer_text(&errors));
    deliver_configure(deliver, config);
    config_free(config);
}

static void stock(const char *app, unsigned first, unsigned count)
{
    stock_add(store, (struct store_player){getuid(), app}, STORE_OUTBOX, first, count, 300);
}

static int64_t stored(const char *state)
{
    return stock_count(store, getuid(), state);
}

static const char *waiting(void)
{
    return stock_waiting(store, (struct store_route){0});
}

static const char *status(void)
{
    cJSON *json = deliver_status(deliver);
    const char *text = test_keep(json_print(json));
    cJSON_Delete(json);
    return text;
}

START_TEST(a_backlog_goes_out_in_order_in_full_batches)
{
    begin();
    stock("game", 1, 3000);
    configure("");
    json_t *events = receiver_wait(rig.receiver, NULL, 3000);
    for (size_t i = 0; i < 3000; i++)
        ck_assert_str_eq(get_text(json_array_get(events, i), "messageId"),
                         test_printf("stock-%zu", i + 1));
    WAIT_UNTIL(stored("delivered") == 3000);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 3);
    WAIT_UNTIL(strstr(status(), "\"state\":\"ok\",\"last_delivery_unix_ms\":"));
    end();
}
END_TEST

static const char *sent_at_of(size_t request, size_t events)
{
    const char *text = get_text(receiver_request(rig.receiver, request), "body");
    json_t *body = test_keep(json_loads(text, 0, NULL));
    ck_assert_str_eq(get_text(body, "writeKey"), RIG_WRITE_KEY);
    const char *sent_at = get_text(body, "sentAt");
    ck_assert_uint_eq(count_occurrences(text, sent_at), 1 + events);
    return sent_at;
}

START_TEST(a_retry_has_its_own_sent_at_and_after_a_time_out_half_the_events)
{
    begin();
    stock("game", 1, 4);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 408, .times = 1});
    configure("");
    ck_assert_str_lt(sent_at_of(0, 4), sent_at_of(1, 2));
    WAIT_UNTIL(stored("delivered") == 4);
    end();
}
END_TEST

START_TEST(events_wait_for_the_flush_unless_one_is_urgent_or_the_daemon_lingers)
{
    begin();
    stock("game", 1, 1);
    configure("[segment]\nflush_interval = 1h");
    WAIT_UNTIL(stored("delivered") == 1);
    stock("game", 2, 1);
    deliver_notify(deliver, "game", false);
    usleep(100000);
    ck_assert_str_eq(waiting(), "2");

    stock("game", 3, 1);
    deliver_notify(deliver, "game", true);
    WAIT_UNTIL(stored("delivered") == 3);
    stock("game", 4, 1);
    close_after(10 * PATIENCE_S * 1000);
    ck_assert_int_eq(stored("delivered"), 4);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 3);
    end();
}
END_TEST

START_TEST(retry_after_outranks_urgency_and_lingering)
{
    begin();
    stock("game", 1, 1);
    receiver_set_fault(rig.receiver,
                       (struct receiver_fault){429, .header = "Retry-After: 1999", .times = 1});
    configure("");
    WAIT_UNTIL(strstr(status(), "\"state\":\"retrying\""));
    const char *label = "\"retry_in_s\":";
    long left_s = strtol(strstr(status(), label) + strlen(label), NULL, 10);
    ck_assert(left_s > 1500 && left_s <= 2000);
    deliver_notify(deliver, "game", true);
    close_after(10 * PATIENCE_S * 1000);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 1);
    ck_assert_str_eq(waiting(), "1");
    end();
}
END_TEST

START_TEST(lingering_ends_although_the_endpoint_hangs)
{
    begin();
    stock("game", 1, 1);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.hang = true});
    configure("");
    receiver_request(rig.receiver, 0);
    close_after(50);
    ck_assert_str_eq(stock_log(), "");
    ck_assert_str_eq(waiting(), "1");
    end();
}
END_TEST

START_TEST(a_hold_abandons_the_request_and_outlasts_a_reload)
{
    const char *settings = _i ? "[app:held]\ngzip = true" : "";
    begin();
    stock("held", 1, 2);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.hang = true, .times = 1});
    configure(settings);
    receiver_request(rig.receiver, 0);
    deliver_hold(deliver, "held");
    deliver_hold(deliver, "held");
    stock("other", 3, 1);
    deliver_notify(deliver, "other", false);
    WAIT_UNTIL(stored("delivered"));

    deliver_release(deliver, "held");
    stock("other", 4, 1);
    configure(settings);
    WAIT_UNTIL(stored("delivered") >= 2);
    ck_assert_str_eq(waiting(), "1-2");
    deliver_release(deliver, "held");
    WAIT_UNTIL(stored("delivered") == 4);
    ck_assert_str_eq(stock_log(), "");
    end();
}
END_TEST

START_TEST(only_a_game_that_sends_differently_has_its_own_destination)
{
    begin();
    stock("alike", 1, 1);
    stock("nowhere", 2, 1);
    stock("unasked", 3, 1);
    configure("[app:alike]\ninterval = 5s\n[app:nowhere]\nendpoint =\n"
              "[app:unasked]\nrequire_consent = true");
    assert_lacks(status(), "alike");
    assert_contains(status(), "{\"app\":\"nowhere\",\"endpoint\":\"\",\"require_consent\":false,"
                              "\"state\":\"none\"}");
    deliver_notify(deliver, "nowhere", true);
    close_after(PATIENCE_S * 1000);
    ck_assert_str_eq(waiting(), "2-3");
    end();
}
END_TEST

START_TEST(poison_that_comes_last_waits_until_a_later_event_is_accepted)
{
    begin();
    stock("game", 1, 9);
    receiver_set_fault(rig.receiver, (struct receiver_fault){422, .poison = "stock-9"});
    configure("");
    WAIT_UNTIL(strstr(status(), "\"state\":\"fault\""));
    ck_assert_str_eq(waiting(), "9");
    stock("game", 10, 1);
    deliver_notify(deliver, "game", false);
    WAIT_UNTIL(stored("rejected") == 1);
    ck_assert_int_eq(stored("delivered"), 9);
    assert_contains(status(), "\"state\":\"ok\"");
    end();
}
END_TEST

START_TEST(a_limit_on_size_below_segments_costs_no_event)
{
    begin();
    stock("game", 1, 40);
    /* Only a batch of several has one event's end before another's start. */
    receiver_set_fault(rig.receiver, (struct receiver_fault){413, .poison = "},{\"type\""});
    configure("");
    WAIT_UNTIL(stored("delivered") == 40);
    ck_assert_str_eq(stock_log(), "");
    end();
}
END_TEST

/* -1 while one of them is not asleep. */
static long switches_of_sending_threads(void)
{
    long total = 0;
    glob_t tasks;
    ck_assert_int_eq(glob("/proc/self/task/*/status", 0, NULL, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc && total >= 0; i++) {
        const char *text = test_read_file(tasks.gl_pathv[i]), *label = "\nvoluntary_ctxt_switches:";
        const char *line = strstr(text, label);
        if (line && strstr(text, "Name:\tsender\n"))
            total = strstr(text, "State:\tS") ? total + strtol(line + strlen(label), NULL, 10) : -1;
    }
    globfree(&tasks);
    return total;
}

START_TEST(with_nothing_to_send_nothing_wakes)
{
    begin();
    stock("game", 1, 1);
    configure("");
    WAIT_UNTIL(strstr(status(), "last_delivery_unix_ms"));
    WAIT_UNTIL(switches_of_sending_threads() > 0);
    usleep(100000);
    long before = switches_of_sending_threads();
    usleep(1200000);
    ck_assert_int_eq(switches_of_sending_threads(), before);
    end();
}
END_TEST

static const struct receiver_fault says_no = {200, .body = "{\"ok\": false}"};

START_TEST(an_event_that_always_gets_ok_false_holds_up_no_other)
{
    struct receiver_fault fault = says_no;
    fault.poison = "\"stock-2\"";
    begin();
    stock("game", 1, 3);
    receiver_set_fault(rig.receiver, fault);
    configure("");
    for (unsigned next = 4; next < 3 + BATCH_BISECT_ROUNDS_IF_UNSURE; next++) {
        WAIT_UNTIL(!strcmp(waiting(), "2") && strstr(status(), "\"state\":\"retrying\""));
        stock("game", next, 1);
        deliver_notify(deliver, "game", true);
    }
    WAIT_UNTIL(stored("rejected") == 1);
    ck_assert_int_eq(stored("delivered"), 1 + BATCH_BISECT_ROUNDS_IF_UNSURE);
    end();
}
END_TEST

START_TEST(ok_false_honours_retry_after)
{
    struct receiver_fault fault = says_no;
    fault.header = "Retry-After: 1999";
    begin();
    stock("game", 1, 4);
    receiver_set_fault(rig.receiver, fault);
    configure("");
    WAIT_UNTIL(strstr(status(), "\"state\":\"retrying\""));
    close_after(10 * PATIENCE_S * 1000);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 1);
    end();
}
END_TEST

START_TEST(poison_that_comes_first_holds_up_none_that_were_passed_over_with_it)
{
    begin();
    stock("game", 1, 2);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 400});
    configure("");
    receiver_request(rig.receiver, 3);
    receiver_set_fault(rig.receiver, (struct receiver_fault){400, .poison = "\"stock-1\""});
    WAIT_UNTIL(stored("delivered") == 1);
    end();
}
END_TEST

START_TEST(a_delivery_that_the_store_cannot_mark_is_not_repeated)
{
    begin();
    stock("game", 1, 3);
    stock_limit_files(32 * KIB);
    configure("");
    WAIT_UNTIL(strstr(status(), "the store cannot be read or written"));
    stock_limit_files(STOCK_NO_LIMIT);
    WAIT_UNTIL(stored("delivered") == 3 && strstr(status(), "\"state\":\"ok\""));
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 1);
    end();
}
END_TEST

START_TEST(a_damaged_event_holds_up_no_other)
{
    begin();
    stock("game", 1, 3);
    db_script(store_begin(store, STORE_WRITES), "UPDATE records SET body = x'00' WHERE id = 2");
    ck_assert_int_eq(store_end(store, NULL), 0);
    configure("");
    receiver_wait(rig.receiver, NULL, 2);
    WAIT_UNTIL(stored("delivered") == 2);
    assert_contains(stock_log(), "a record fails its checksum");
    end();
}
END_TEST

static const unsigned firewall_statuses[] = {500, 503, 403};

START_TEST(later_events_get_past_one_that_always_gets_a_403_or_5xx)
{
    begin();
    stock("game", 1, 3000);
    receiver_set_fault(rig.receiver,
                       (struct receiver_fault){firewall_statuses[_i], .poison = "\"stock-2\""});
    configure("");
    WAIT_UNTIL(!strcmp(waiting(), "2"));
    stock("other", 3001, 1);
    deliver_notify(deliver, "other", true);
    WAIT_UNTIL(stored("delivered") == 3000);
    assert_contains(status(), "takes some events, but answers others");
    assert_lacks(status(), "write");

    receiver_heal(rig.receiver);
    WAIT_UNTIL(stored("delivered") == 3001 && strstr(status(), "\"state\":\"ok\""));
    end();
}
END_TEST

START_TEST(a_long_run_of_forbidden_events_holds_up_no_other_and_none_is_set_aside)
{
    begin();
    stock("game", 1, 5);
    stock("disliked", 6, 40);
    stock("game", 46, 5);
    receiver_set_fault(rig.receiver, (struct receiver_fault){502, .poison = "disliked"});
    configure("");
    for (unsigned next = 51; next < 60; next++) {
        stock("game", next, 1);
        deliver_notify(deliver, "game", true);
        WAIT_UNTIL(!strstr(waiting(), test_printf("%u", next)));
    }
    WAIT_UNTIL(!strcmp(waiting(), "6-45"));
    ck_assert_int_eq(stored("rejected"), 0);
    end();
}
END_TEST

START_TEST(an_outage_is_met_with_back_off_and_sets_nothing_aside)
{
    begin();
    stock("game", 1, 100);
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 503});
    configure("");
    /* Each of the first requests waits at least a second, whatever new events come. */
    uint64_t start_ns = monotonic_ns();
    unsigned next = 101;
    WAIT_UNTIL((stock("game", next++, 1), deliver_notify(deliver, "game", true), usleep(100000),
                receiver_request_count(rig.receiver) >= 4));
    ck_assert_uint_le(receiver_request_count(rig.receiver),
                      2 + (monotonic_ns() - start_ns) / NS_PER_S);
    assert_contains(status(), "unavailable");
    receiver_heal(rig.receiver);
    WAIT_UNTIL(stored("delivered") == next - 1);
    end();
}
END_TEST

/* An overloaded endpoint looks the same: it takes one small request in a few. */
START_TEST(an_endpoint_that_fails_most_requests_is_not_flooded)
{
    begin();
    for (unsigned first = 1; first < 500; first += 5) {
        stock("game", first, 1);
        stock("disliked", first + 1, 4);
    }
    receiver_set_fault(rig.receiver, (struct receiver_fault){503, .poison = "disliked"});
    uint64_t start_ns = monotonic_ns();
    configure("");
    WAIT_UNTIL(receiver_request_count(rig.receiver) >= 2);
    stock("game", 501, 1);
    deliver_notify(deliver, "game", true);
    WAIT_UNTIL(receiver_request_count(rig.receiver) >= BYPASS_UNPACED_FAILURES);
    usleep(1000000);
    /* Two failures before the bypass begins. Each accepted request had at least one event. */
    size_t requests = receiver_request_count(rig.receiver);
    size_t accepted = json_array_size(receiver_events(rig.receiver, NULL));
    ck_assert_uint_le(requests, 2 + BYPASS_UNPACED_FAILURES + accepted +
                                    2 * (1 + (monotonic_ns() - start_ns) / NS_PER_S));
    receiver_heal(rig.receiver);
    WAIT_UNTIL(stored("delivered") == 501);
    end();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_backlog_goes_out_in_order_in_full_batches);
    tcase_add_test(quick, a_retry_has_its_own_sent_at_and_after_a_time_out_half_the_events);
    tcase_add_test(quick, events_wait_for_the_flush_unless_one_is_urgent_or_the_daemon_lingers);
    tcase_add_test(quick, retry_after_outranks_urgency_and_lingering);
    tcase_add_test(quick, lingering_ends_although_the_endpoint_hangs);
    tcase_add_loop_test(quick, a_hold_abandons_the_request_and_outlasts_a_reload, 0, 2);
    tcase_add_test(quick, only_a_game_that_sends_differently_has_its_own_destination);
    tcase_add_test(quick, poison_that_comes_last_waits_until_a_later_event_is_accepted);
    tcase_add_test(quick, a_limit_on_size_below_segments_costs_no_event);
    tcase_add_test(quick, with_nothing_to_send_nothing_wakes);
    tcase_add_test(quick, an_event_that_always_gets_ok_false_holds_up_no_other);
    tcase_add_test(quick, ok_false_honours_retry_after);
    tcase_add_test(quick, poison_that_comes_first_holds_up_none_that_were_passed_over_with_it);
    tcase_add_test(quick, a_delivery_that_the_store_cannot_mark_is_not_repeated);
    tcase_add_test(quick, a_damaged_event_holds_up_no_other);
    tcase_add_loop_test(quick, later_events_get_past_one_that_always_gets_a_403_or_5xx, 0, 1);
    tcase_add_loop_test(soak, later_events_get_past_one_that_always_gets_a_403_or_5xx, 1, 3);
    tcase_add_test(quick, a_long_run_of_forbidden_events_holds_up_no_other_and_none_is_set_aside);
    tcase_add_test(quick, an_outage_is_met_with_back_off_and_sets_nothing_aside);
    tcase_add_test(quick, an_endpoint_that_fails_most_requests_is_not_flooded);
}
