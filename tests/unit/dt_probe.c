/* The daemon's side of `hiccup dt`, with users and shared memory that no honest game gives it. */
#include "daemon/probes/probe.h"
#include "proto/dt.h"
#include "tests/support/test.h"

#define OWNER 1000

extern const struct probe probe_dt;

static struct proto_dt memory = {.version = PROTO_DT_VERSION, .allowed = 1};
static struct probe_host host = {.app = "game", .uid = OWNER};
static const char *reply_text;

/* The probe stands for the tool's connection too. */
static int ask(void *probe, uid_t uid, const char *text)
{
    cJSON *request = json_parse(text, strlen(text)), *reply = cJSON_CreateObject();
    int error = probe_dt.answer(probe, probe, uid, request, reply);
    reply_text = test_keep(json_print(reply));
    cJSON_Delete(request);
    cJSON_Delete(reply);
    return error;
}

START_TEST(only_the_games_own_user_starts_a_run)
{
    void *probe = probe_dt.start(&host, &memory);
    ck_assert_int_eq(ask(probe, OWNER + 1, "{\"action\":\"start\"}"), -EPERM);
    ck_assert_int_eq(ask(probe, 0, "{\"action\":\"start\"}"), -EPERM);
    ck_assert(!memory.request[0]);
    ck_assert_int_eq(ask(probe, OWNER, "{\"action\":\"start\"}"), 0);
    probe_dt.tool_left(probe, &host);
    ck_assert(memory.request[0]);
    probe_dt.stop(probe);
    ck_assert(!memory.request[0]);
}
END_TEST

START_TEST(wrong_requests_and_newer_games_are_refused)
{
    void *probe = probe_dt.start(&host, &memory);
    ck_assert_int_eq(ask(probe, OWNER, "{}"), -EINVAL);
    ck_assert_int_eq(ask(probe, OWNER, "{\"action\":\"poll\"}"), -ESRCH);
    static const char *const values[] = {"0", "1.5", "1e99", "\"9\""};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *request = test_printf("{\"action\":\"start\",\"rounds\":%s}", values[i]);
        ck_assert_int_eq(ask(probe, OWNER, request), -EINVAL);
    }
    memory.version++;
    ck_assert_int_eq(ask(probe, OWNER, "{\"action\":\"start\"}"), -EPROTO);
    ck_assert(!memory.request[0]);
    probe_dt.stop(probe);
}
END_TEST

START_TEST(corrupt_results_still_make_valid_json)
{
    void *probe = probe_dt.start(&host, &memory);
    ck_assert_int_eq(ask(probe, OWNER, "{\"action\":\"start\"}"), 0);
    memset(memory.rows, 0xff, sizeof memory.rows);
    memset(memory.table, 0xff, sizeof memory.table);
    struct proto_dt_status status = {
        .request = memory.request[0], .state = PROTO_DT_DONE, .row_count = UINT32_MAX};
    proto_record_write(memory.status, 1, &status, sizeof status);
    ck_assert_int_eq(ask(probe, OWNER, "{\"action\":\"poll\"}"), 0);

    ck_assert_ptr_null(strchr(reply_text, 0xff));
    cJSON *reply = json_parse(reply_text, strlen(reply_text));
    const char *text = json_get_text(reply, "report", "");
    cJSON *report = json_parse(text, strlen(text));
    ck_assert_int_eq(cJSON_GetArraySize(json_get(report, "results")), PROTO_DT_MAX_ROWS);
    cJSON_Delete(report);
    cJSON_Delete(reply);
    probe_dt.stop(probe);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, only_the_games_own_user_starts_a_run);
    tcase_add_test(quick, wrong_requests_and_newer_games_are_refused);
    tcase_add_test(quick, corrupt_results_still_make_valid_json);
}
