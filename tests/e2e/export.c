/* Files, and what can be seen of the ClickHouse client without one. tests/fleet/ has the rest. */
#include "common/base/buffer.h"
#include "common/events/fields.h"
#include "daemon/store/private.h"
#include "tests/support/playtest.h"
#include "tests/support/responder.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define PASSWORD "hunter2"
#define COLUMNS                                                                                    \
    "{\"data\":[[\"id\",\"String\"],[\"event\",\"String\"],[\"session_id\",\"String\"],"           \
    "[\"context_app_version\",\"String\"],[\"timestamp\",\"DateTime\"],"                           \
    "[\"player_count\",\"Nullable(Int64)\"],[\"whole\",\"Nullable(Float64)\"],"                    \
    "[\"present_frame_time_histogram\",\"Nullable(String)\"],"                                     \
    "[\"present_frame_time_histogram_buckets\",\"Array(Int16)\"],"                                 \
    "[\"present_frame_time_histogram_counts\",\"Array(UInt32)\"],[\"other_names\",\"Array(String)" \
    "\"]]}"

/* A session_start and a session_end. */
static void stock(void)
{
    playtest_store(
        STOCK_DIR,
        (struct playtest){
            .version = "1",
            .sessions = 1,
            .hiccups = 2,
            .keys = "{\"note\":\"=1+\\\"2\\\",\\n3\",\"whole\":60.0,\"big\":9007199254740993,"
                    "\"id\":-7,\"player_count\":1.5,\"gpu_passes\":[{\"max_time\":2.0}]}",
        });
}

START_TEST(json_rows_have_a_warehouses_names_and_keep_their_types)
{
    stock();
    RUN_OK(HICCUP, "export", "--event", "session_end", "-o", "rows.ndjson");
    json_t *row = parse_output(test_read_file("rows.ndjson"));
    json_t *event = parse_output(RUN_OK(HICCUP, "events", "--json", "--newest", "1"));
    ck_assert_str_eq(get_text(row, "id"), get_text(event, "messageId"));
    ck_assert_str_eq(get_text(row, "anonymous_id"), get_text(event, "anonymousId"));
    ck_assert_str_eq(get_text(row, "context_gpu_name"), "GPU 0");
    ck_assert_str_eq(get_text(row, "note"), "=1+\"2\",\n3");
    ck_assert_str_eq(get_text(row, "gpu_passes"), "[{\"max_time\":2.0}]");
    assert_float(row, "whole", 60);
    ck_assert_int_eq(get_int(row, "big"), 9007199254740993);
    ck_assert_int_eq(get_int(row, "_id"), -7);
}

START_TEST(csv_has_every_column_and_keeps_text_as_text)
{
    stock();
    const char *csv = RUN_OK(HICCUP, "export");
    ck_assert_ptr_eq(strstr(csv, "id,event,event_text,timestamp,"), csv);
    assert_contains(csv, ",note,whole,big,_id,player_count,gpu_passes\n");
    assert_contains(csv, ",,,,,,\n");
    assert_contains(csv, ",\"'=1+\"\"2\"\",\n3\",60.0,9007199254740993,-7,1.5,\"[{");
    ck_assert_str_eq(RUN_OK(HICCUP, "export", "--app", "other"), "");
}

START_TEST(csv_has_no_formula_wherever_a_spreadsheet_starts_a_cell)
{
    const char *keys = "{\"note\":\"x;=1+1;y\\t@a\\n -2;\\\"+3;a=b\"}";
    playtest_store(STOCK_DIR, (struct playtest){.version = "1", .sessions = 1, .keys = keys});
    assert_contains(RUN_OK(HICCUP, "export"), "\"x;'=1+1;y\t'@a\n' -2;'\"\"+3;a=b\"");
}

START_TEST(a_file_that_cannot_be_written_is_a_failure)
{
    stock();
    struct outcome outcome = RUN(HICCUP, "export", "-o", "/dev/full");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "No space left");
    ck_assert_int_eq(RUN(HICCUP, "export", "-o", "no/such/folder").status, 1);
}

/* Gives one answer to all. What it was asked may be read once it has stopped. */
struct stub {
    unsigned status;
    const char *answer;
    const char *authorization;
    const char *last_body;
};

static unsigned respond(void *context, const char *authorization, const char *body,
                        struct buffer *answer)
{
    struct stub *stub = context;
    stub->authorization = test_printf("%s", authorization ? authorization : "");
    stub->last_body = test_printf("%s", body);
    buffer_add_text(answer, stub->answer);
    return stub->status;
}

static struct outcome export_to(struct stub *stub)
{
    struct responder responder = {.respond = respond, .context = stub};
    const char *url = responder_start(&responder);
    struct outcome outcome = RUN(HICCUP, "export", "--clickhouse", url, "--event", "session_end");
    responder_stop(&responder);
    return outcome;
}

START_TEST(a_value_of_the_wrong_type_is_kept_as_text)
{
    stock();
    struct stub stub = {.status = 200, .answer = COLUMNS};
    setenv("CLICKHOUSE_PASSWORD", PASSWORD, 1);
    assert_contains(export_to(&stub).out, "Exported 1 event ");
    ck_assert_str_eq(stub.authorization, "Basic ZGVmYXVsdDpodW50ZXIy");

    const char *body = strchr(stub.last_body, '\n');
    json_t *row = parse_output(body);
    ck_assert_int_gt(get_int(row, "timestamp"), 1700000000);
    ck_assert_ptr_null(json_object_get(row, "player_count"));
    assert_contains(body, "\"big\",\"_id\",\"player_count\",");
    assert_contains(body, "\"9007199254740993\",\"-7\",\"1.5\",");
    assert_contains(body, "_buckets\":[129,212],\"present_frame_time_histogram_counts\":[60,2]");
}

START_TEST(no_message_shows_the_password)
{
    struct receiver *receiver = receiver_start();
    const char *url = receiver_url(receiver), *place = strstr(url, "127");
    const char *const urls[] = {
        test_printf("http://user:" PASSWORD "@%s", place),
        test_printf("%s?password=" PASSWORD, url),
        test_printf("user:" PASSWORD "@%s", place),
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct outcome outcome = RUN(HICCUP, "export", "--clickhouse", urls[i]);
        ck_assert_int_eq(outcome.status, 2);
        assert_lacks(outcome.err, PASSWORD);
    }
    ck_assert_int_eq(RUN(HICCUP, "export", "--clickhouse", url, "--table", "a;b").status, 2);
    ck_assert_uint_eq(receiver_request_count(receiver), 0);

    receiver_stop(receiver);

    setenv("CLICKHOUSE_PASSWORD", PASSWORD, 1);
    assert_contains(export_to(&(struct stub){.status = 401, .answer = PASSWORD " is wrong"}).err,
                    ": ******* is wrong");
}

START_TEST(only_clickhouses_own_yes_is_a_success)
{
    static const struct {
        unsigned status;
        const char *answer;
        const char *words;
    } cases[] = {
        {200, "<html>Welcome</html>", "not with ClickHouse's rows"},
        {200, "{\"data\":[],\"exception\":\"No memory\"}", "200: No memory"},
        {200, "{\"data\":[[1,2]]}", "it has no column id"},
        {302, "", "answered 302"},
    };
    stock();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome =
            export_to(&(struct stub){.status = cases[i].status, .answer = cases[i].answer});
        ck_assert_int_eq(outcome.status, 1);
        assert_contains(outcome.err, cases[i].words);
    }

    struct receiver *untrusted = receiver_start_with((struct receiver_options){.tls = true});
    assert_contains(RUN(HICCUP, "export", "--clickhouse", receiver_url(untrusted)).err,
                    "certificate");
    receiver_stop(untrusted);
}

START_TEST(a_csv_row_has_an_empty_cell_for_each_column_that_appears_later)
{
    static const char *const keys[] = {NULL, "{\"first\":1}", "{\"second\":2}"};
    for (unsigned i = 0; i < COUNT_OF(keys); i++)
        playtest_store(STOCK_DIR, (struct playtest){
                                      .version = "1", .sessions = 1, .seed = i, .keys = keys[i]});
    test_write_file("rows", RUN_OK(HICCUP, "export", "--event", "session_end"));
    ck_assert_str_eq(RUN_OK("grep", "-Eo", "(,[^,]*){2}$", "rows"),
                     ",first,second\n,,\n,1,\n,,2\n");
}

START_TEST(a_failure_spares_the_old_file)
{
    const char *path = _i ? "rows.json" : "rows.csv";
    stock();
    test_write_file(path, "old");
    assert_contains(RUN("env", "TMPDIR=missing", HICCUP, "export", "-o", path).err,
                    "temporary file: No such file or directory; set TMPDIR");

    /* It has the keys of the event before it, but its time is invalid. */
    char *damaged = test_keep(xstrdup(RUN_OK(HICCUP, "events", "--json", "--newest", "1")));
    *strchr(damaged, '\n') = '\0';
    strstr(damaged, "\"timestamp\":")[strlen("\"timestamp\":\"")] = 'x';
    struct store *store = stock_open(STORE_OWNER);
    store_begin(store, STORE_WRITES);
    store_add(store, &(struct store_record){
                         STORE_EVENT, STORE_HISTORY, {geteuid(), "game"}, "1", "", "", 1, damaged});
    ck_assert_int_eq(store_end(store, NULL), 0);
    store_close(store);

    struct outcome outcome = RUN(HICCUP, "export", "-o", path);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "stored event 3 is damaged");
    ck_assert_str_eq(test_read_file(path), "old");
}

START_TEST(json_is_exact_in_a_pipe_and_cannot_steer_a_terminal)
{
    /* U+009B starts a control sequence, and JSON need not escape it. */
    playtest_store(STOCK_DIR, (struct playtest){.version = "\xc2\x9bJ", .sessions = 1});
    const char *const *argv =
        ARGV(HICCUP, _i ? "export" : "events", "--json", "--event", "session_start");
    assert_contains(process_run_ok(argv), "\"\xc2\x9bJ\"");
    assert_contains(process_run_on_terminal(argv), "\"\ufffdJ\"");
}

START_TEST(the_fleets_table_has_a_column_for_each_field)
{
    const char *table = test_read_file(SOURCE_DIR "/config/fleet/schema.sql");
    json_t *schema = parse_output(test_read_file(SOURCE_DIR "/proto/events.schema.json"));
    json_t *type,
        *fields = get_member(get_member(get_member(schema, "$defs"), "properties"), "properties");
    const char *name;
    ck_assert_uint_gt(json_object_size(fields), 0);
    json_object_foreach (fields, name, type)
        ck_assert_msg(strstr(table, test_printf(" %s Nullable(", name)) ||
                          strstr(table, test_printf(" %s String", name)),
                      "no column for %s", name);
}

START_TEST(a_warehouse_has_a_float_column_for_each_float)
{
    const char *path = _i ? "warehouse_postgres.sql" : "warehouse.sql";
    const char *tables = test_read_file(test_printf(SOURCE_DIR "/config/fleet/%s", path));
    for (const struct event_field *field = event_fields; field < event_fields + EVENT_FIELDS;
         field++) {
        enum family families = field->per_family ? FAMILIES : FAMILY_CPU + 1;
        for (enum family family = 0; field->type == FIELD_FLOAT && family < families; family++) {
            struct field_name name = family_field(family, field->name);
            const char *column =
                test_printf(" %s %s", name.text, _i ? "numeric" : "Nullable(Float64)");
            ck_assert_msg(strstr(tables, column), "%s lacks%s", path, column);
        }
    }
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, json_rows_have_a_warehouses_names_and_keep_their_types);
    tcase_add_test(quick, csv_has_every_column_and_keeps_text_as_text);
    tcase_add_test(quick, csv_has_no_formula_wherever_a_spreadsheet_starts_a_cell);
    tcase_add_test(quick, a_file_that_cannot_be_written_is_a_failure);
    tcase_add_test(quick, a_value_of_the_wrong_type_is_kept_as_text);
    tcase_add_test(quick, no_message_shows_the_password);
    tcase_add_test(quick, only_clickhouses_own_yes_is_a_success);
    tcase_add_test(quick, a_csv_row_has_an_empty_cell_for_each_column_that_appears_later);
    tcase_add_loop_test(quick, a_failure_spares_the_old_file, 0, 2);
    tcase_add_loop_test(quick, json_is_exact_in_a_pipe_and_cannot_steer_a_terminal, 0, 2);
    tcase_add_test(quick, the_fleets_table_has_a_column_for_each_field);
    tcase_add_loop_test(quick, a_warehouse_has_a_float_column_for_each_float, 0, 2);
}
