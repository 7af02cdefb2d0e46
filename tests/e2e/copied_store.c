/* A store that was moved by copying it leaves its events in two stores, and the tools read both. */
#include "tests/support/process.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

#define COPY_DIR STOCK_DIR "/private/copy"
#define SESSIONS 6

/* Each session has a `hiccup` event and a report. */
static void store_sessions(const char *state_dir, const char *path)
{
    for (unsigned i = 0; i < SESSIONS; i++) {
        made_hiccup_write(path, (struct made_hiccup){
                                    .version = i % 2 ? "2" : "1",
                                    .session = test_printf("%s-%u", path, i),
                                    .lost_ms = 10 + i,
                                });
    }
    made_events_store(state_dir, path);
}

START_TEST(an_event_that_is_in_two_stores_counts_once)
{
    static const char *const commands[] = {"compare --json 1 2", "stutters --json", "export",
                                           "report -o page.html >/dev/null && cat page.html"};
    RUN_OK("mkdir", "-p", STOCK_DIR, COPY_DIR);
    store_sessions(STOCK_DIR, "before");
    made_events_store(COPY_DIR, "before");
    store_sessions(COPY_DIR, "after");
    ck_assert_uint_eq(count_occurrences(RUN(HICCUP, "events", "--json").out, "\n"), 6 * SESSIONS);

    const char *command = test_printf("\"$0\" %s", commands[_i]);
    struct outcome both = RUN("sh", "-c", command, HICCUP);
    RUN_OK("rm", STOCK_FILE);
    struct outcome copy_alone = RUN("sh", "-c", command, HICCUP);
    ck_assert_msg(*copy_alone.out, "%s", copy_alone.err);
    ck_assert_msg(!strcmp(both.out, copy_alone.out), "hiccup %s differs", commands[_i]);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, an_event_that_is_in_two_stores_counts_once, 0, 4);
}
