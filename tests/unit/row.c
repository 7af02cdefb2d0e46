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

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_row_keeps_each_number_as_written_whatever_the_strings_hold);
}
