/* Which of Segment's calls the collector takes, and its smaller parts. */
#include "server/collect/intake.h"

#include "server/collect/rate_limits.h"
#include "server/collect/timestamp.h"
#include "tests/support/server_events.h"

static struct settings *default_settings(void)
{
    struct buffer errors = {0};
    return settings_load(NULL, &errors);
}

/* Why the text is invalid, or "". */
static const char *verdict(const char *text, bool imported)
{
    struct settings *settings = default_settings();
    struct intake intake = {
        .settings = settings, .received_ms = unix_ms(), .imported = imported, .batch.app = "game"};
    struct span rest = {.text = text, .size = strlen(text)}, call;
    ck_assert(scan_value(&rest, &call));
    const char *why = intake_add(&intake, call);
    ck_assert_uint_eq(intake.batch.event_count, !why);
    why = test_printf("%s", why ? why : "");
    intake_clear(&intake);
    settings_free(settings);
    return why;
}

/* `members` is JSON with ' for ", and ` for \". It goes in as it is, however wrong. */
static const char *with_properties(const char *members)
{
    struct buffer text = {0};
    buffer_add_text(&text, "{\"event\":\"hiccup\",\"messageId\":\"a\",\"properties\":{\"session_"
                           "id\":\"s\",\"source\":\"client\",");
    for (; *members; members++)
        buffer_add_text(&text, *members == '\''  ? "\""
                               : *members == '`' ? "\\\""
                                                 : (char[]){*members, 0});
    buffer_add_text(&text, "}}");
    return test_keep(text.data);
}

START_TEST(properties_are_checked_against_their_types_their_bounds_and_each_other)
{
    static const char *const cases[][2] = {
        {"'total_time':7200,'samples_amount':9.0,'level':'a','gold':-1e30,'frame_of_a_later_"
         "release':true",
         ""},
        {"'total_used_memory':-5,'gpu_passes':[{'name':'a','mean_time':1.0}]", ""},
        {"'total_time':7200.1", "total_time is not a number from 0 to 7200"},
        {"'total_time':'15'", "total_time is not a number"},
        {"'total_time':null", "total_time is not a number"},
        {"'total_time':015", "total_time is not a number"},
        {"'total_time':1.", "total_time is not a number"},
        {"'gold':1e999", "a game's key is not"},
        {"'gold':{'a':1}", "a game's key is not"},
        {"'gpu_samples_amount':1.5", "gpu_samples_amount is not a whole number"},
        {"'total_time':1,'total_time':1", "total_time comes twice"},
        {"'scene':'a','scene':'b'", "a game's key comes twice"},
        {"'totalTime':1e12", "a property's name"},
        {"'scene':'\xff'", "not UTF-8"},
        {"'end_reason':'<script>'", "end_reason is not a short lowercase word"},
        {"'system_on_battery':1", "not true or false"},
        {"'gpu_passes':[[1]]", "not a list of objects"},
        {"'hiccups_in_thousand_frames':2,'samples_amount':1",
         "more frames or time than its window"},
        {"'present_hiccups_time':2000,'total_time':1", "more frames or time than its window"},
        {"'gpu_hiccups_excess_time':2,'gpu_hiccups_time':1", "less than its excess time"},
        {"'present_mean_frame_time':16.7,'present_samples_amount':900,'total_time':15", ""},
        {"'present_mean_frame_time':40,'present_samples_amount':900,'total_time':15",
         "present_mean_frame_time stands for more time"},
        {"'gpu_mean_frame_time':3.6e6,'gpu_samples_amount':900,'total_time':15",
         "gpu_mean_frame_time stands for more time"},
        {"'hiccups_cause_io':5", "more frames than the window has"},
        {"'frame_time_histogram':'5:0:129C','samples_amount':3", ""},
        {"'frame_time_histogram':'5:0:129C','samples_amount':2", "holds more frames"},
        {"'frame_time_histogram':'x'", "not a histogram"},
        {"'hiccup_lost_time':9,'hiccup_total_time':1", "less than a part of it"},
        {"'hiccup_count':1,'hiccup_max_time':60,'hiccup_total_time':900",
         "more than its hiccups can take"},
        {"'hiccup_modules':'game:elf:../x:a'", "not a list of modules"},
        {"'hiccup_modules':'game:elf:ab:a','hiccup_stack':'1:0+0'", "hiccup_stack is not a stack"},
        {"'total_time':2,'frame_parts':'[{`key`:`a`,`total_time`:1},{`key`:`a`,`total_time`:1},{`"
         "key`:`b`,`total_time`:2}]'",
         ""},
        {"'total_time':2,'frame_parts':'[{`key`:`a`,`total_time`:2},{`key`:`a`,`total_time`:1}]'",
         "add up to more"},
        {"'frame_parts':'[{`key`:`a`},{`key`:`b`},{`key`:`a`}]'", "scattered"},
        {"'frame_parts':'[{`key`:`a`,`total_time`:-1}]'", "frame_parts: total_time is not"},
        {"'frame_parts':'[[[1]]]'", "not a list of parts"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *why = verdict(with_properties(cases[i][0]), false);
        ck_assert_msg(*cases[i][1] ? strstr(why, cases[i][1]) != NULL : !*why, "%s gave '%s'",
                      cases[i][0], why);
    }
}

START_TEST(the_limits_against_forgery_do_not_apply_to_an_import)
{
    const char *long_hiccup =
        with_properties("'hiccup_count':1,'hiccup_max_time':4e5,'hiccup_total_time':4e5");
    const char *unsampled = with_properties("'sample_rate':0.0");
    assert_contains(verdict(long_hiccup, false), "max_hiccup_time");
    assert_contains(verdict(unsampled, false), "min_sample_rate");
    ck_assert_str_eq(verdict(long_hiccup, true), "");
    ck_assert_str_eq(verdict(unsampled, true), "");
}

START_TEST(the_envelope_is_checked_too)
{
    assert_contains(verdict(event_text("", NULL), false), "no messageId");
    assert_contains(verdict(event_text("a", "{\"timestamp\":\"yesterday\"}"), false),
                    "timestamp is not");
    assert_contains(verdict(event_text("a", "{\"userId\":[]}"), false), "userId is not");
    assert_contains(verdict(event_text("a", "{\"context\":{\"gpu\":{\"name\":7}}}"), false),
                    "a member of context");
    assert_contains(verdict(event_text("a", "{\"properties\":{\"session_id\":\"\"}}"), false),
                    "no session_id");
    ck_assert_str_eq(verdict(event_text("a", "{\"userId\":null}"), false), "");
}

START_TEST(times_may_have_any_precision_and_offset)
{
    static const char *const same[] = {"2026-01-31T12:00:00.500Z", "2026-01-31T13:30:00.5+01:30",
                                       "2026-01-31T07:00:00.500999999999999999999-0500",
                                       "2026-01-31T12:00:00.5"};
    int64_t ms;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        ck_assert(timestamp_parse(same[i], &ms));
        ck_assert_int_eq(ms, 1769860800500);
    }
    ck_assert(!timestamp_parse("2026-01-31", &ms) &&
              !timestamp_parse("2026-01-31T12:00:00Zx", &ms));
}

START_TEST(a_key_gets_its_rate_after_a_burst_of_two_seconds)
{
    struct rate_limits *limits =
        rate_limits_new(&(struct settings){.requests_per_second = 10, .bytes_per_second = 1000});
    struct key key = {.hash = "a"}, other = {.hash = "b"};
    int admitted = 0;
    for (uint64_t ms = 0; ms <= 5050; ms++)
        admitted += rate_limits_admit(limits, &key, MS(1000) + ms * NS_PER_MS);
    ck_assert_int_eq(admitted, 20 + 50);

    ck_assert(rate_limits_admit(limits, &other, MS(7000)));
    rate_limits_charge(limits, &other, 5000);
    ck_assert(!rate_limits_admit(limits, &other, MS(9990)));
    ck_assert(rate_limits_admit(limits, &other, MS(10010)));
    rate_limits_free(limits);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, properties_are_checked_against_their_types_their_bounds_and_each_other);
    tcase_add_test(quick, the_limits_against_forgery_do_not_apply_to_an_import);
    tcase_add_test(quick, the_envelope_is_checked_too);
    tcase_add_test(quick, times_may_have_any_precision_and_offset);
    tcase_add_test(quick, a_key_gets_its_rate_after_a_burst_of_two_seconds);
}
