#include "tests/support/test.h"

int main(void)
{
    TCase *quick = tcase_create("quick"), *soak = tcase_create("soak");
    tcase_set_timeout(quick, 3 * PATIENCE_S);
    tcase_set_timeout(soak, 1800);
    tcase_set_tags(soak, "soak");
    tcase_add_checked_fixture(quick, sandbox_enter, NULL);
    tcase_add_checked_fixture(soak, sandbox_enter, NULL);
    add_tests(quick, soak);

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, quick);
    suite_add_tcase(suite, soak);
    SRunner *runner = srunner_create(suite);
    check_set_max_msg_size(64 * KIB);
    setenv("HICCUP_TEST_UNDER_CHECK", "1", 1);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
