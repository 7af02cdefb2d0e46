/* Single POSTs to the receiver. */
#include <pthread.h>

#include "daemon/deliver/batch.h"
#include "daemon/deliver/retry.h"
#include "tests/support/rig.h"

static struct segment_config settings_for(const struct receiver *receiver)
{
    return (struct segment_config){.endpoint = (char *)receiver_url(receiver),
                                   .write_key = "se:cret",
                                   .ca_file = "",
                                   .proxy = ""};
}

/* A cancelled POST gives an error of CURL_LAST. */
static struct http_response post_on(struct http *http, bool gzip)
{
    static const char event[] = "{\"event\":\"test\",\"messageId\":\"1\"}";
    struct batch batch;
    struct http_response answer;
    batch_start(&batch, "", unix_ms(), 1);
    batch_add(&batch, 1, event, strlen(event));
    batch_finish(&batch, gzip);
    if (!http_post(http, &batch.body, &answer))
        answer.error = CURL_LAST;
    test_keep(answer.body.data);
    batch_free(&batch);
    return answer;
}

static struct http_response post(const struct segment_config *settings)
{
    struct http *http = http_open(settings);
    struct http_response answer = post_on(http, settings->gzip);
    http_close(http);
    return answer;
}

static json_t *headers_of(struct receiver *receiver, size_t index)
{
    return get_member(receiver_request(receiver, index), "headers");
}

START_TEST(a_post_has_the_key_the_headers_and_gzip_only_when_asked)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    ck_assert_int_eq(post(&settings).status, 200);
    ck_assert_str_eq(get_text(receiver_request(receiver, 0), "path"), "/v1/batch");
    ck_assert_str_eq(get_text(headers_of(receiver, 0), "content-type"), "application/json");
    ck_assert_str_eq(get_text(headers_of(receiver, 0), "authorization"), "Basic c2U6Y3JldDo=");
    ck_assert_ptr_null(json_object_get(headers_of(receiver, 0), "content-encoding"));

    settings.gzip = true;
    settings.write_key = "";
    settings.headers[settings.header_count++] = "X-Team: a, b";
    settings.headers[settings.header_count++] = "user-agent: mine";
    ck_assert_int_eq(post(&settings).status, 200);
    ck_assert_str_eq(get_text(headers_of(receiver, 1), "content-encoding"), "gzip");
    ck_assert_str_eq(get_text(headers_of(receiver, 1), "x-team"), "a, b");
    ck_assert_str_eq(get_text(headers_of(receiver, 1), "user-agent"), "mine");
    ck_assert_ptr_null(json_object_get(headers_of(receiver, 1), "authorization"));
    receiver_stop(receiver);
}
END_TEST

START_TEST(the_connection_is_kept_and_made_again_after_a_restart)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    struct http *http = http_open(&settings);
    post_on(http, false);
    post_on(http, false);
    ck_assert_int_eq(get_int(receiver_request(receiver, 0), "client_port"),
                     get_int(receiver_request(receiver, 1), "client_port"));
    receiver_down(receiver);
    struct http_response answer = post_on(http, false);
    assert_contains(retry_classify(&answer, false).problem, "Connection refused");
    receiver_up(receiver);
    ck_assert_int_eq(post_on(http, false).status, 200);
    http_close(http);
    receiver_stop(receiver);
}
END_TEST

START_TEST(retry_after_is_read_and_applies_to_its_own_answer_alone)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    struct http *http = http_open(&settings);
    const char *const headers[] = {"Retry-After: 120", NULL,
                                   "Retry-After: Wed, 21 Oct 2015 07:28:00 GMT"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        receiver_set_fault(receiver, (struct receiver_fault){503, .header = headers[i]});
        int64_t asked_s = post_on(http, false).retry_after_s;
        ck_assert_msg(i == 0 ? asked_s == 120 : asked_s <= 0, "answer %zu", i);
    }
    http_close(http);
    receiver_stop(receiver);
}
END_TEST

START_TEST(a_redirect_is_not_followed_and_only_http_is_spoken)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    receiver_set_fault(receiver, (struct receiver_fault){302, .header = "Location: /elsewhere"});
    ck_assert_int_eq(post(&settings).status, 302);
    ck_assert_uint_eq(receiver_request_count(receiver), 1);
    settings.endpoint = (char *)test_printf("file://%s", sandbox_path("out"));
    ck_assert_int_eq(post(&settings).error, CURLE_UNSUPPORTED_PROTOCOL);
    receiver_stop(receiver);
}
END_TEST

START_TEST(a_long_answer_is_cut_short)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    receiver_set_fault(receiver, (struct receiver_fault){.body = test_printf("%0*d", 1000000, 0)});
    struct http_response answer = post(&settings);
    ck_assert(answer.truncated && !answer.error && answer.status == 200);
    ck_assert_uint_eq(answer.body.size, HTTP_MAX_RESPONSE_BYTES);
    receiver_stop(receiver);
}
END_TEST

START_TEST(tls_needs_a_trusted_certificate_for_the_right_name)
{
    unsetenv("SSL_CERT_FILE");
    struct receiver *receiver = receiver_start_with((struct receiver_options){.tls = true});
    struct segment_config settings = settings_for(receiver);
    ck_assert_int_eq(post(&settings).error, CURLE_PEER_FAILED_VERIFICATION);
    setenv("SSL_CERT_FILE", RECEIVER_CA_FILE, 1);
    ck_assert_int_eq(post(&settings).status, 200);

    test_write_file("junk.pem", "junk");
    settings.ca_file = "junk.pem";
    ck_assert_int_eq(post(&settings).error, CURLE_SSL_CACERT_BADFILE);
    settings.ca_file = RECEIVER_CA_FILE;
    settings.endpoint = (char *)test_printf("https://localhost%s", strrchr(settings.endpoint, ':'));
    ck_assert_int_eq(post(&settings).error, CURLE_PEER_FAILED_VERIFICATION);
    ck_assert_uint_eq(receiver_request_count(receiver), 1);
    receiver_stop(receiver);
}
END_TEST

START_TEST(the_environments_proxy_spares_loopback_but_the_configs_does_not)
{
    struct receiver *receiver = receiver_start(), *proxy = receiver_start();
    struct segment_config settings = settings_for(receiver);
    setenv("http_proxy", receiver_url(proxy), 1);
    ck_assert_int_eq(post(&settings).status, 200);
    ck_assert_uint_eq(receiver_request_count(proxy), 0);

    setenv("no_proxy", "*", 1);
    settings.proxy = (char *)receiver_url(proxy);
    ck_assert_int_eq(post(&settings).status, 200);
    ck_assert_str_eq(get_text(receiver_request(proxy, 0), "path"), receiver_url(receiver));

    /* The receiver opens no tunnels. */
    settings.endpoint = (char *)test_printf("https%s", receiver_url(receiver) + strlen("http"));
    struct http_response answer = post(&settings);
    ck_assert_str_eq(retry_classify(&answer, false).problem,
                     "the proxy refuses the connection (HTTP 405)");
    ck_assert_uint_eq(receiver_request_count(receiver), 1);
    receiver_stop(proxy);
    receiver_stop(receiver);
}
END_TEST

static void *post_until_cancelled(void *http)
{
    return post_on(http, false).error == CURL_LAST ? http : NULL;
}

START_TEST(cancelling_ends_a_hanging_post_and_refuses_the_next)
{
    struct receiver *receiver = receiver_start();
    struct segment_config settings = settings_for(receiver);
    struct http *http = http_open(&settings);
    receiver_set_fault(receiver, (struct receiver_fault){.hang = true, .times = 1});
    pthread_t thread;
    void *cancelled;
    ck_assert_int_eq(pthread_create(&thread, NULL, post_until_cancelled, http), 0);
    receiver_request(receiver, 0);
    http_cancel(http);
    pthread_join(thread, &cancelled);
    ck_assert_ptr_nonnull(cancelled);

    ck_assert_int_eq(post_on(http, false).error, CURL_LAST);
    http_resume(http);
    ck_assert_int_eq(post_on(http, false).status, 200);
    ck_assert_uint_eq(receiver_request_count(receiver), 2);
    http_close(http);
    receiver_stop(receiver);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_post_has_the_key_the_headers_and_gzip_only_when_asked);
    tcase_add_test(quick, the_connection_is_kept_and_made_again_after_a_restart);
    tcase_add_test(quick, retry_after_is_read_and_applies_to_its_own_answer_alone);
    tcase_add_test(quick, a_redirect_is_not_followed_and_only_http_is_spoken);
    tcase_add_test(quick, a_long_answer_is_cut_short);
    tcase_add_test(quick, tls_needs_a_trusted_certificate_for_the_right_name);
    tcase_add_test(quick, the_environments_proxy_spares_loopback_but_the_configs_does_not);
    tcase_add_test(quick, cancelling_ends_a_hanging_post_and_refuses_the_next);
}
