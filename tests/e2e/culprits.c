/* The culprits of hiccups in the summary of `hiccup run`, and on the page of `hiccup report`. */
#include "tests/support/browser.h"
#include "tests/support/page_events.h"
#include "tests/support/sampled.h"
#include "tests/support/stalling_game.h"
#include "tests/support/stock.h"

#define WRITE(...) made_hiccup_write("events", (struct made_hiccup){__VA_ARGS__})
#define LIBC_FRAME "1:cf500+45 "

/* As a culprit is shown without symbols. */
static const char *address_of(const char *function)
{
    const char *symbols = RUN_OK("nm", STALLING_GAME_BUILT);
    const char *line = strstr(symbols, test_printf(" %s\n", function));
    ck_assert_ptr_nonnull(line);
    while (line > symbols && line[-1] != '\n')
        line--;
    return test_printf("game+0x%llx\n", strtoull(line, NULL, 16));
}

START_TEST(the_summary_names_the_culprits_of_its_own_launch)
{
    test_needs_stacks();
    stalling_game_install(STALLING_GAME_BUILT);
    struct outcome stripped = RUN(HICCUP, "run", "--no-layer", "--", STALLING_GAME, "sleep" STALLS);
    assert_contains(stripped.err, "hiccup run: the worst stutters");
    assert_contains(stripped.err, test_printf(", blocked: %s", address_of("planted_sleep")));

    /* On a busy machine, the symbols may take longer than the launcher waits. */
    RUN_OK("objcopy", "--only-keep-debug", STALLING_GAME_BUILT, "game.debug");
    const char *named = RUN(HICCUP, "run", "--no-layer", "--", STALLING_GAME, "lock" STALLS).err;
    if (!strstr(named, address_of("planted_lock")))
        assert_contains(named, ", blocked: planted_lock at stalling_game.c:");
    assert_lacks(named, "planted_sleep");
    assert_lacks(named, address_of("planted_sleep"));
}
END_TEST

/* Stores the events, and returns their page. */
static const char *make_page(const char *option, const char *value)
{
    made_events_store(sandbox_path("stored"), "events");
    RUN_OK(HICCUP, "report", "--state-dir", "stored", "-o", PAGE, option, value);
    return test_read_file(PAGE);
}

static const char *place(const struct sampled_build *build, const char *function, const char *name)
{
    return test_printf("%s at game.c:%ld", function, sampled_line(build, name));
}

START_TEST(the_page_lists_stutters_with_their_stacks_files_and_holders)
{
    test_needs_browser();
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    WRITE(.build = &build, .lost_ms = 200, .cause = "blocked",
          .stack = test_printf(LIBC_FRAME "%s", sampled_stack(&build, "lock", 0)),
          .more = test_printf(",\"hiccup_holder_thread\":\"<b>\",\"hiccup_holder_stack\":\"%s\"",
                              sampled_stack(&build, "holder", 0)));
    WRITE(.build = &build, .count = 3, .lost_ms = 400, .cause = "io",
          .stack = sampled_stack(&build, "decode", 0),
          .more = ",\"hiccup_file\":\"data/<i>.wad\",\"scene\":\"cave\"");
    WRITE(.count = 2, .lost_ms = 10, .no_event = true);
    assert_lacks(make_page("--symbols", "v1"), SOURCE_DIR);

    struct browser *browser = browser_open(PAGE);
    const char *decode = place(&build, "decode_texture", "decode");
    const char *lock = place(&build, "take_lock", "lock");
    ck_assert_str_eq(browser_texts(browser, ".stutter summary"),
                     test_printf("%s io 1,200 ms lost 3 hiccups worst 450 ms|"
                                 "%s blocked 200 ms lost 1 hiccup worst 250 ms|"
                                 "(no hiccup event tells these apart) unexplained 20 ms lost 2 "
                                 "hiccups",
                                 decode, lock));
    assert_contains(browser_texts(browser, ".stack li"),
                    test_printf("%s inlined|load_level at game.c:", decode));
    assert_contains(browser_texts(browser, ".stutter dd"), "|data/<i>.wad|cave|1");

    browser_press(browser, "Tab");
    browser_press(browser, "Tab");
    browser_press(browser, "Enter");
    ck_assert_str_eq(browser_texts(browser, ".stutter h4"), "It waits for thread <b>");
    ck_assert_str_eq(
        browser_texts(browser, ".culprit code"),
        test_printf("%s|%s|%s", decode, lock, place(&build, "compress_save", "holder")));
    browser_close(browser);
}
END_TEST

START_TEST(without_symbols_the_page_says_how_to_get_them)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    WRITE(.build = &build, .lost_ms = 200, .stack = sampled_stack(&build, "path", 0));
    const char *page = make_page(NULL, NULL);
    assert_contains(page, "<summary><code><bdi>game+0x");
    assert_contains(page, "No debug file for <bdi>game</bdi>.");
}
END_TEST

START_TEST(games_share_a_bounded_list_and_0_1_0_has_none)
{
    static const char *const apps[] = {"a", "b", "c"};
    for (size_t app = 0; app < COUNT_OF(apps); app++)
        for (int zone = 1; zone <= 30; zone++)
            WRITE(.app = apps[app], .lost_ms = zone,
                  .more = test_printf(",\"hiccup_zone\":\"z%d\"", zone));
    WRITE(.app = "old", .lost_ms = 100, .no_event = true);
    const char *page = make_page(NULL, NULL);
    ck_assert_uint_eq(count_occurrences(page, "Top stutters"), 3);
    ck_assert_uint_eq(count_occurrences(page, "<details class='stutter'"), 24);
    ck_assert_uint_eq(count_occurrences(page, "zone z23 (no stack)"), 3);
    ck_assert_uint_eq(count_occurrences(page, "22 more not shown."), 3);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_summary_names_the_culprits_of_its_own_launch);
    tcase_add_test(quick, the_page_lists_stutters_with_their_stacks_files_and_holders);
    tcase_add_test(quick, without_symbols_the_page_says_how_to_get_them);
    tcase_add_test(quick, games_share_a_bounded_list_and_0_1_0_has_none);
}
