/* Events as rows. */
#include "common/events/row.h"
#include "tests/support/test.h"

/* `properties` has ' for ". */
static const char *event_with(const char *properties)
{
    char *text =
        test_keep(xprintf("{'messageId':'m','event':'e','timestamp':'2026-01-31T12:00:00Z',"
                          "'properties':{%s}}",
                          properties));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static uint64_t shape_of(const char *properties)
{
    const char *event = event_with(properties);
    return row_shape(event, strlen(event));
}

START_TEST(a_row_keeps_each_number_as_written_whatever_the_strings_hold)
{
    const char *why, *event = event_with("'a\\'1':'2\\\\','big':1E+2,'userId':-0.50,'none':null,"
                                         "'deep':{'maxTime':2.0,'list':[3.0,true]},'ok':false");
    cJSON *row = row_parse(event, strlen(event), &why);
    assert_contains(test_keep(json_print(row)),
                    "Z\",\"a_1\":\"2\\\\\",\"big\":1E+2,\"_user_id\":-0.50,\"deep_max_time\":2.0,"
                    "\"deep_list\":\"[3.0,true]\",\"ok\":false}");
    cJSON_Delete(row);
}

START_TEST(values_do_not_change_an_events_shape)
{
    ck_assert_uint_eq(shape_of("'a':1,'b':'x'"), shape_of("'a' : '\\':{n\\\\', 'b':true"));
}

START_TEST(events_with_other_columns_have_another_shape)
{
    static const char *const properties[] = {
        "'a':1,'b':1",    "'b':1,'a':1",       "'ab':1",
        "'a':null,'b':1", "'a':1,'b':null",    "'a':{'b':1}",
        "'a':{},'b':1",   "'a':[{'b':1}]",     "'a\\':1,\\'b':1",
        "'an':1,'b':1",   "'a':{'b':1,'c':1}", "'a':{'b':1},'c':1",
    };
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        for (size_t k = 0; k < i; k++)
            ck_assert_msg(shape_of(properties[i]) != shape_of(properties[k]), "%s and %s",
                          properties[i], properties[k]);
}

START_TEST(an_event_that_is_cut_short_still_has_a_shape)
{
    const char *event = event_with("'a':'\\\\'");
    for (size_t size = 1; size < strlen(event); size++) {
        char *part = memcpy(xcalloc(size, 1), event, size);
        ck_assert_uint_ne(row_shape(part, size), row_shape(event, strlen(event)));
        free(part);
    }
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_row_keeps_each_number_as_written_whatever_the_strings_hold);
    tcase_add_test(quick, values_do_not_change_an_events_shape);
    tcase_add_test(quick, events_with_other_columns_have_another_shape);
    tcase_add_test(quick, an_event_that_is_cut_short_still_has_a_shape);
}
