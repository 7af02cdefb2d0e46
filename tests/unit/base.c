#include <math.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/log/log.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define BAD "\xef\xbf\xbd"

START_TEST(invalid_utf8_is_replaced_byte_by_byte)
{
    static const char *const cases[][2] = {
        {"aé€😀\n", "aé€😀\n"},
        {"cut \xe2\x82", "cut " BAD BAD},
        {"\xc0\xaf overlong", BAD BAD " overlong"},
        {"\xed\xa0\x80 surrogate", BAD BAD BAD " surrogate"},
        {"\xf4\x90\x80\x80", BAD BAD BAD BAD},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(test_keep(text_valid(cases[i][0])), cases[i][1]);
}
END_TEST

START_TEST(printable_text_cannot_steer_a_terminal)
{
    ck_assert_str_eq(test_keep(text_printable("é\033[2J\n\xc2\x9b")), "é" BAD "[2J" BAD BAD);
}
END_TEST

START_TEST(a_float_always_has_a_point_and_an_integer_never)
{
    cJSON *list = cJSON_CreateArray();
    static const double floats[] = {60, -0.5, 16.6666666, 0, 1e15, 2e-7, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        json_add_float(list, NULL, floats[i]);
    json_add_int(list, NULL, 1000000000000000001);
    ck_assert_str_eq(test_keep(json_print(list)), "[60.0,-0.5,16.666667,0.0,1.0000000000000000e+15,"
                                                  "2.00000000e-07,1000000000000000001]");
    cJSON_Delete(list);
}
END_TEST

START_TEST(a_float_has_the_digits_that_printf_gives)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        /* Half of them are at or near a tie. */
        double value = (double)(test_random(&seed) >> (14 + i % 40)) / (i / 40 % 2 ? 2e6 : -7e5);
        if (fabs(value) < 1e-3)
            continue;
        char expected[40];
        snprintf(expected, sizeof expected, "%.6f", value);
        cJSON *list = cJSON_CreateArray();
        json_add_float(list, NULL, value);
        const char *text = list->child->valuestring, *zeros = expected + strlen(text);
        if (strncmp(text, expected, strlen(text)) != 0 || zeros[strspn(zeros, "0")])
            test_fail("%s instead of %s", text, expected);
        cJSON_Delete(list);
    }
}
END_TEST

START_TEST(json_with_anything_after_it_is_refused)
{
    ck_assert_ptr_null(json_parse("{}x", 3));
    ck_assert_ptr_nonnull(test_keep(json_parse("{} \nx", 4)));
}
END_TEST

static void log_a_lot(void *unused)
{
    (void)unused;
    if (!freopen("log", "w", stderr))
        exit(EXIT_FAILURE);
    for (int i = 1; i <= 100; i++)
        log_warning("line %d\nforged", i);
    log_info("another place");
}

START_TEST(a_place_in_the_code_logs_a_limited_number_of_single_lines)
{
    ck_assert_int_eq(process_wait(process_fork(log_a_lot, NULL)), 0);
    assert_contains(test_read_file("log"), "warning: line 20" BAD "forged\n");
    assert_lacks(test_read_file("log"), "line 21");
    assert_contains(test_read_file("log"), "another place");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, invalid_utf8_is_replaced_byte_by_byte);
    tcase_add_test(quick, printable_text_cannot_steer_a_terminal);
    tcase_add_test(quick, a_float_always_has_a_point_and_an_integer_never);
    tcase_add_test(quick, a_float_has_the_digits_that_printf_gives);
    tcase_add_test(quick, json_with_anything_after_it_is_refused);
    tcase_add_test(quick, a_place_in_the_code_logs_a_limited_number_of_single_lines);
}
