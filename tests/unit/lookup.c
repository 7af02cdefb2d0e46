/* Tasks that need symbols, which must never hold up their caller. */
#include "cli/stutters/lookup.h"

#include <signal.h>
#include <sys/wait.h>

#include "tests/support/test.h"

#define LONG_TEXT_BYTES 300000

static cJSON *echo(const void *text, struct symbol_cache *cache)
{
    (void)cache;
    return cJSON_CreateString(text);
}

static cJSON *stop_itself(const void *signal_number, struct symbol_cache *cache)
{
    raise(*(const int *)signal_number);
    return echo("resumed", cache);
}

static struct lookup start(lookup_task *task, const void *input)
{
    struct local_symbols symbols = {0};
    struct lookup lookup = {0};
    lookup_start(&lookup, &symbols, task, input);
    ck_assert(lookup_is_busy(&lookup));
    return lookup;
}

START_TEST(a_result_larger_than_a_pipe_arrives_whole_without_any_wait)
{
    const char *text = test_printf("%0*d", LONG_TEXT_BYTES, 7);
    struct lookup lookup = start(echo, text);
    cJSON *result;
    WAIT_UNTIL((result = lookup_wait(&lookup, 0)));
    ck_assert(!strcmp(result->valuestring, text));
    ck_assert(!lookup_is_busy(&lookup));
    cJSON_Delete(result);
}
END_TEST

START_TEST(a_task_that_never_ends_is_not_waited_for_and_can_be_killed)
{
    struct lookup lookup = start(stop_itself, &(int){SIGSTOP});
    ck_assert_ptr_null(lookup_wait(&lookup, 20 * NS_PER_MS));
    ck_assert(lookup_is_busy(&lookup));
    pid_t child = lookup.child;
    lookup_abandon(&lookup);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(WTERMSIG(status), SIGKILL);
}
END_TEST

START_TEST(a_task_that_dies_gives_no_result)
{
    struct lookup lookup = start(stop_itself, &(int){SIGKILL});
    ck_assert_ptr_null(lookup_wait(&lookup, PATIENCE_S * NS_PER_S));
    ck_assert(!lookup_is_busy(&lookup));
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_result_larger_than_a_pipe_arrives_whole_without_any_wait);
    tcase_add_test(quick, a_task_that_never_ends_is_not_waited_for_and_can_be_killed);
    tcase_add_test(quick, a_task_that_dies_gives_no_result);
}
