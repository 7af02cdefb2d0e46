/* The parts of delivery that need no network: batches, the retry table, bisection, trust. */
#include <sys/stat.h>

#include "common/http/proxy.h"
#include "daemon/deliver/batch.h"
#include "daemon/deliver/batch_bisect.h"
#include "daemon/deliver/retry.h"
#include "tests/support/test.h"

START_TEST(a_batch_keeps_its_events_text_and_stamps_each)
{
    static const char event[] = "{\"fps\":60.0,\"n\":9007199254740993}";
    struct batch batch;
    batch_start(&batch, "a\"b", 1500, 2);
    ck_assert(batch_add(&batch, 7, event, strlen(event)));
    ck_assert(batch_add(&batch, 9, event, strlen(event)));
    ck_assert(!batch.full);
    ck_assert(!batch_add(&batch, 10, event, strlen(event)));
    batch_finish(&batch, false);
#define STAMP "\"sentAt\":\"1970-01-01T00:00:01.500Z\""
#define SENT "{\"fps\":60.0,\"n\":9007199254740993," STAMP "}"
    ck_assert_str_eq(batch.body.data,
                     "{\"writeKey\":\"a\\\"b\"," STAMP ",\"batch\":[" SENT "," SENT "]}");
    ck_assert(batch.full && batch.count == 2 && batch.ids[0] == 7 && batch.ids[1] == 9);
    batch_free(&batch);
}
END_TEST

START_TEST(a_batch_fills_up_to_segments_limits_and_no_further)
{
    static const int paddings[] = {1, 150, 151, 1000, 4321, 31990};
    const char *event = test_printf("{\"x\":%0*d}", paddings[_i], 1);
    struct batch batch;
    batch_start(&batch, "", 0, SIZE_MAX);
    while (batch_add(&batch, 1, event, strlen(event)))
        ck_assert_uint_le(batch.count, 2500);
    batch_finish(&batch, false);
    ck_assert_uint_lt(batch.body.size, 475000);
    ck_assert(batch.count == 2500 || batch.body.size + strlen(event) + 150 > 475000);
    assert_lacks(batch.body.data, "writeKey");
    batch_free(&batch);
}
END_TEST

static enum retry_action action_for(long status, const char *body, bool truncated)
{
    struct http_response answer = {
        .status = status, .body = {(char *)body, strlen(body), 0}, .truncated = truncated};
    return retry_classify(&answer, false).action;
}

START_TEST(every_status_has_the_action_of_its_row)
{
    for (long status = 200; status < 600; status++) {
        enum retry_action want = RETRY_SLOWLY;
        if (status < 300)
            want = RETRY_NONE;
        if (status == 408 || status == 410 || status == 429 || status == 460 || status >= 500)
            want = RETRY_SOON;
        if (status == 400 || status == 413 || status == 422)
            want = RETRY_BISECT;
        ck_assert_msg(action_for(status, "", false) == want, "status %ld", status);
    }
    ck_assert_int_eq(action_for(0, "", false), RETRY_SOON);
    ck_assert_int_eq(action_for(999, "", false), RETRY_SOON);
}
END_TEST

START_TEST(a_200_counts_unless_its_body_denies_it)
{
    ck_assert_int_eq(action_for(200, "{\"ok\": false}", false), RETRY_UNSURE);
    ck_assert_int_eq(action_for(202, "{\n\"success\" : false\n}\n", false), RETRY_UNSURE);
    ck_assert_int_eq(action_for(200, "{\"ok\":true,\"debug\":{\"ok\":false}}", false), RETRY_NONE);
    ck_assert_int_eq(action_for(200, "OK", false), RETRY_NONE);
    ck_assert_int_eq(action_for(200, "OK and more", true), RETRY_NONE);
    ck_assert_int_eq(action_for(200, " {\"errors\":[\"", true), RETRY_BISECT);
}
END_TEST

START_TEST(a_web_page_is_no_receipt_unless_the_config_says_so)
{
    static const char *const pages[] = {
        "<html>",
        "\xef\xbb\xbf\r\n<!DOCTYPE HTML PUBLIC>",
        "<!-- portal --><BODY onload=x()>",
        "<?xml version='1.0'?><html xmlns='x'>",
        "<meta http-equiv=refresh content='0;url=/login'>",
    };
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        struct http_response page = {.status = 200,
                                     .body = {(char *)pages[i], strlen(pages[i]), 0}};
        ck_assert_int_eq(action_for(200, pages[i], i % 2), RETRY_SLOWLY);
        ck_assert_int_eq(retry_classify(&page, true).action, RETRY_NONE);
    }
    ck_assert_int_eq(action_for(200, "<result><header>ok</header></result>", false), RETRY_NONE);
    ck_assert_int_eq(action_for(200, "{\"echo\":\"<html>\"}", false), RETRY_NONE);
}
END_TEST

START_TEST(network_errors_pass_but_a_bad_certificate_is_a_fault)
{
    for (int error = 1; error < CURL_LAST; error++) {
        struct retry_verdict verdict =
            retry_classify(&(struct http_response){.error = (CURLcode)error}, false);
        bool fault = error == CURLE_PEER_FAILED_VERIFICATION || error == CURLE_SSL_CACERT_BADFILE ||
                     error == CURLE_UNSUPPORTED_PROTOCOL || error == CURLE_URL_MALFORMAT;
        ck_assert_int_eq(verdict.action, fault ? RETRY_SLOWLY : RETRY_SOON);
        ck_assert(*verdict.problem && *verdict.advice);
    }
    struct http_response tunnel = {.status = 400, .from_proxy = true};
    ck_assert_int_eq(retry_classify(&tunnel, false).action, RETRY_SLOWLY);
    tunnel.status = 502;
    ck_assert_int_eq(retry_classify(&tunnel, false).action, RETRY_SOON);
}
END_TEST

START_TEST(the_delay_doubles_to_its_cap_and_honours_retry_after)
{
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 0, 0, 0), MS(1000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 0, 0, UINT32_MAX), MS(1499));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 3, 0, 0), MS(8000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, UINT32_MAX, 0, UINT32_MAX), MS(299999));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SLOWLY, 0, 0, 0), MS(10000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SLOWLY, 64, 0, UINT32_MAX), MS(899999));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 0, 30, 0), MS(30000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 6, 30, 0), MS(64000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 0, -5000, 0), MS(1000));
    ck_assert_uint_eq(retry_delay_ns(RETRY_SOON, 0, INT64_MAX, 0), MS(3600000));
}
END_TEST

#define EVENTS 300

struct outbox {
    enum {
        WAITING,
        DELIVERED,
        SET_ASIDE
    } state[EVENTS + 1];
    bool poison[EVENTS + 1];
    unsigned more_rounds; /* than one */
    unsigned lulls;       /* single requests that succeed in the outage */
    unsigned failing_percent;
    uint64_t seed;
};

/* Sends until nothing more is due, to an endpoint that refuses its first `outage` requests. */
static unsigned sift(struct outbox *outbox, unsigned outage)
{
    struct batch_bisect bisect = {0};
    for (unsigned requests = 0;; requests++) {
        int64_t ids[EVENTS];
        size_t count = 0, most = bisect.max_events ? bisect.max_events : EVENTS;
        bool is_lull = requests % 20 == 19 && requests / 20 < outbox->lulls;
        bool refused = requests < outage && !is_lull;
        refused |= test_random_below(&outbox->seed, 100) < outbox->failing_percent;
        for (int64_t id = bisect.skipped_id + 1; id <= EVENTS && count < most; id++) {
            if (outbox->state[id] == WAITING) {
                ids[count++] = id;
                refused |= outbox->poison[id];
            }
        }
        if (!count)
            return requests;
        if (!refused)
            batch_bisect_accepted(&bisect, ids[count - 1]);
        else if (batch_bisect_refused(&bisect, ids[count - 1], count, 1 + outbox->more_rounds) !=
                 BATCH_BISECT_REJECTED)
            continue;
        for (size_t i = 0; i < count; i++)
            outbox->state[ids[i]] = refused ? SET_ASIDE : DELIVERED;
    }
}

START_TEST(exactly_the_poison_is_set_aside_even_after_an_outage)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        struct outbox outbox = {0};
        for (uint64_t i = 0; i < round % 8; i++)
            outbox.poison[1 + test_random_below(&seed, round % 3 ? EVENTS - 1 : 10)] = true;
        sift(&outbox, round % 5 ? 0 : (unsigned)test_random_below(&seed, 100));
        for (int id = 1; id <= EVENTS; id++)
            if (outbox.state[id] != (outbox.poison[id] ? SET_ASIDE : DELIVERED))
                test_fail("round %d: event %d is in state %d", (int)round, id, outbox.state[id]);
    }
}
END_TEST

START_TEST(more_rounds_outlast_an_outage_that_comes_back_and_still_find_the_poison)
{
    struct outbox outbox = {
        .poison = {[3] = true, [4] = true, [90] = true}, .more_rounds = 3, .lulls = (unsigned)_i};
    sift(&outbox, 150);
    for (int id = 1; id <= EVENTS; id++)
        ck_assert_int_eq(outbox.state[id], outbox.poison[id] ? SET_ASIDE : DELIVERED);
}
END_TEST

START_TEST(a_server_that_fails_four_requests_in_five_has_no_event_set_aside)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct outbox outbox = {
            .more_rounds = BATCH_BISECT_ROUNDS_IF_UNSURE - 1, .failing_percent = 80, .seed = seed};
        sift(&outbox, 0);
        for (int id = 1; id <= EVENTS; id++)
            if (outbox.state[id] == SET_ASIDE)
                test_fail("seed %d: event %d was set aside", (int)seed, id);
    }
}
END_TEST

START_TEST(nothing_is_set_aside_before_a_later_event_is_accepted)
{
    struct outbox last_is_bad = {.poison[EVENTS] = true}, all_refused = {0};
    ck_assert_uint_lt(sift(&last_is_bad, 0), 40);
    ck_assert_int_eq(last_is_bad.state[EVENTS - 1], DELIVERED);
    ck_assert_int_eq(last_is_bad.state[EVENTS], WAITING);
    sift(&all_refused, UINT32_MAX);
    for (int id = 1; id <= EVENTS; id++)
        ck_assert_int_eq(all_refused.state[id], WAITING);
}
END_TEST

START_TEST(certificates_come_from_the_config_the_environment_or_the_host)
{
    unsetenv("SSL_CERT_FILE");
    mkdir("certs", 0700);
    test_write_file("bundle.pem", "");
    ck_assert_str_eq(trust_find("", "bundle.pem", "certs").file, "bundle.pem");
    test_write_file("certs/0123abcd.0", "");
    ck_assert_str_eq(trust_find("", "bundle.pem", "certs").folder, "certs");
    setenv("SSL_CERT_FILE", "chosen.pem", 1);
    ck_assert_str_eq(trust_find("", "bundle.pem", "certs").file, "chosen.pem");
    ck_assert_str_eq(trust_find("own.pem", "bundle.pem", "certs").file, "own.pem");
    ck_assert_ptr_null(trust_find("own.pem", "bundle.pem", "certs").folder);

    unsetenv("SSL_CERT_FILE");
    test_needs_file("/etc/ssl/certs/ca-certificates.crt");
    ck_assert_str_eq(trust_find("", "absent.pem", "absent").file,
                     "/etc/ssl/certs/ca-certificates.crt");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_batch_keeps_its_events_text_and_stamps_each);
    tcase_add_loop_test(quick, a_batch_fills_up_to_segments_limits_and_no_further, 0, 6);
    tcase_add_test(quick, every_status_has_the_action_of_its_row);
    tcase_add_test(quick, a_200_counts_unless_its_body_denies_it);
    tcase_add_test(quick, a_web_page_is_no_receipt_unless_the_config_says_so);
    tcase_add_test(quick, network_errors_pass_but_a_bad_certificate_is_a_fault);
    tcase_add_test(quick, the_delay_doubles_to_its_cap_and_honours_retry_after);
    tcase_add_test(quick, exactly_the_poison_is_set_aside_even_after_an_outage);
    tcase_add_loop_test(
        quick, more_rounds_outlast_an_outage_that_comes_back_and_still_find_the_poison, 0, 4);
    tcase_add_test(quick, a_server_that_fails_four_requests_in_five_has_no_event_set_aside);
    tcase_add_test(quick, nothing_is_set_aside_before_a_later_event_is_accepted);
    tcase_add_test(quick, certificates_come_from_the_config_the_environment_or_the_host);
}
