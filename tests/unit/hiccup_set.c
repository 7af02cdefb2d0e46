/* Adding up hiccups in bounded memory. */
#include <math.h>

#include "common/stutters/stutters.h"
#include "tests/support/test.h"

static void add_numbers(struct distinct *distinct, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++) {
        char text[16];
        snprintf(text, sizeof text, "%u", i);
        distinct_add(distinct, text);
    }
}

START_TEST(distinct_strings_are_counted_exactly_and_then_within_2_percent)
{
    static const unsigned counts[] = {
        0, 1, DISTINCT_MAX_EXACT, DISTINCT_MAX_EXACT + 1, 5000, 90000, 1000000};
    unsigned count = counts[_i];
    struct distinct first = {0}, second = {0};
    add_numbers(&first, 0, count / 3);
    add_numbers(&second, count / 4, count);
    distinct_merge(&first, &second);
    ck_assert_double_le(fabs((double)distinct_count(&first) - count),
                        count > DISTINCT_MAX_EXACT ? 0.02 * count : 0);
    distinct_free(&first);
    distinct_free(&second);
}

START_TEST(endless_sessions_and_scenes_take_bounded_room_and_keep_the_worst_scene)
{
    struct hiccup_set set = {0};
    for (unsigned i = 0; i < 20000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%u", i);
        hiccup_set_add(&set, &(struct hiccup_sum){.count = 1,
                                                  .lost_ns = i % 1000 == 999 ? 50 : 1,
                                                  .session_id = name,
                                                  .scene = i % 1000 == 999 ? "boss" : name,
                                                  .modules = "game:elf:ab:game",
                                                  .stack = "0:10+1"});
    }
    ck_assert_uint_eq(set.variant_count, 1);
    const struct stutter_totals *totals = &set.variants[0]->totals;
    ck_assert_uint_eq(totals->count, 20000);
    ck_assert_uint_eq(totals->scenes.count, MAX_LABELS);
    ck_assert_str_eq(labels_top(&totals->scenes), "boss");
    ck_assert_uint_eq(totals->sessions.exact.capacity, 0);
    hiccup_set_free(&set);
}

/* Names a function after its start, and counts the addresses that it was asked for. */
static enum symbol_level name_by_start(void *asked, const struct symbol_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        symbol_add(&request->symbols[i], test_printf("f%ju", (uintmax_t)request->addresses[i] / 16),
                   NULL, 0);
    *(size_t *)asked += request->count;
    return SYMBOLS_NAMES;
}

static void add_stack(struct hiccup_set *set, const char *stack)
{
    hiccup_set_add(set,
                   &(struct hiccup_sum){.count = 1,
                                        .stack = stack,
                                        .modules = "game:pdb:ab:game.exe;system:elf:cd:libc.so.6"});
}

START_TEST(only_the_games_three_innermost_functions_tell_stutters_apart)
{
    struct hiccup_set set = {0};
    size_t asked = 0;
    struct symbol_cache *cache =
        symbol_cache_new((struct symbol_source){.resolve = name_by_start, .context = &asked});
    add_stack(&set, "0:10+1 0:20+1 0:30+1 0:40+1");
    add_stack(&set, "1:90+1 0:10+2 ? 0:20+1 0:10+1 1:80+1 0:30+1 0:50+1");
    struct stutters stutters = stutters_group(&set, cache);
    ck_assert_uint_eq(stutters.count, 1);
    ck_assert_str_eq(stutters.items[0].path.culprit->location->function, "f1");
    ck_assert_uint_eq(asked, 8);
    stutters_free(&stutters);

    add_stack(&set, "0:10+1 0:20+1 0:60+1 0:40+1");
    stutters = stutters_group(&set, cache);
    ck_assert_uint_eq(stutters.count, 2);
    ck_assert_uint_eq(asked, 9);
    stutters_free(&stutters);
    symbol_cache_free(cache);
    hiccup_set_free(&set);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, distinct_strings_are_counted_exactly_and_then_within_2_percent, 0,
                        7);
    tcase_add_test(quick, endless_sessions_and_scenes_take_bounded_room_and_keep_the_worst_scene);
    tcase_add_test(quick, only_the_games_three_innermost_functions_tell_stutters_apart);
}
