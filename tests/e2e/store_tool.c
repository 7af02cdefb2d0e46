/* `hiccup events` and `hiccup forget`, with a daemon and without. */
#include <hiccup.h>
#include <sys/stat.h>

#include "cli/query/filter.h"
#include "cli/query/rpc.h"
#include "tests/support/launches.h"
#include "tests/support/old_release.h"
#include "tests/support/stock.h"

#define EVENTS(...) RUN_OK(HICCUP, "events", __VA_ARGS__)

static size_t lines(const char *text)
{
    return count_occurrences(text, "\n");
}

static void play(const char *app, const char *version, unsigned reports)
{
    if (hiccup_init(app, version) != 0)
        test_fail("hiccup_init failed");
    play_frames(reports * 100, MS(10));
    hiccup_shutdown();
}

/* Nine events, all delivered. */
static struct rig start_with_two_games(void)
{
    struct rig rig = rig_start("interval = 1s");
    play("chess", "1.0", 2);
    receiver_wait(rig.receiver, "session_end", 1);
    play("golf", "2.0", 3);
    WAIT_UNTIL(count_occurrences(RUN_OK(HICCUP, "events"), "delivered") == 9);
    return rig;
}

START_TEST(json_lines_are_the_events_as_sent_with_or_without_a_daemon)
{
    struct rig rig = start_with_two_games();
    const char *text = EVENTS("--json");
    json_t *sent = receiver_events(rig.receiver, NULL);
    ck_assert_uint_eq(lines(text), json_array_size(sent));
    const char *line = text;
    for (size_t i = 0; *line; i++, line = strchr(line, '\n') + 1) {
        json_t *listed = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        json_t *received = json_deep_copy(json_array_get(sent, i));
        ck_assert_str_eq(get_text(received, "originalTimestamp"), get_text(received, "timestamp"));
        json_object_del(received, "originalTimestamp");
        json_object_del(received, "sentAt");
        ck_assert_msg(json_equal(listed, received), "line %zu differs", i);
        json_decref(listed);
        json_decref(received);
    }

    ck_assert_str_eq(EVENTS("--json", "--state-dir", STOCK_DIR), text);
    rig_kill_daemon(&rig);
    ck_assert_str_eq(EVENTS("--json"), text);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_table_and_each_filter_show_the_right_events)
{
    struct rig rig = start_with_two_games();
    const char *session = test_printf("%.8s", get_text(rig_event(&rig, NULL, 0), "session_id"));
    const char *table = EVENTS("--session", session);
    ck_assert_uint_eq(lines(table), 1 + 4);
    assert_contains(table, test_printf("  delivered  %s  performance_report     100   100.0  "
                                       "      0      10.0  chess 1.0\n",
                                       session));
    assert_contains(table, "chess 1.0 (exit)\n");

    ck_assert_uint_eq(lines(EVENTS("--json", "--app", "golf")), 5);
    ck_assert_uint_eq(lines(EVENTS("--json", "--app-version", "1.0")), 4);
    ck_assert_uint_eq(lines(EVENTS("--json", "--event", "session_end")), 2);
    ck_assert_uint_eq(lines(EVENTS("--json", "--since", "1.5 h")), 9);
    ck_assert_uint_eq(lines(EVENTS("--json", "--since", "2020-02-29 12:00")), 9);
    assert_contains(EVENTS("--since", "2999-01-01"), "No stored event matches.");
    const char *last = EVENTS("--json", "--newest", "1", "--event", "performance_report");
    ck_assert_uint_eq(lines(last), 1);
    assert_contains(last, "\"report_index\":2");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_timestamp_is_read_to_the_millisecond)
{
    ck_assert_int_eq(filter_since_ms("2026-01-31"), 1769817600000);
    ck_assert_int_eq(filter_since_ms("2026-01-31T12:00:01.250Z"), 1769860801250);
    ck_assert_int_eq(filter_since_ms("99999d"), 0);
}
END_TEST

START_TEST(wrong_usage_and_missing_stores_get_plain_words)
{
    assert_contains(RUN_OK(HICCUP, "events"), "No events are stored.");
    ck_assert_str_eq(EVENTS("--json"), "");
    assert_contains(RUN_OK(HICCUP, "forget"), "Deleted 0 stored records");
    ck_assert_int_ne(access(STOCK_DIR, F_OK), 0);

    static const char *const wrong_times[] = {"yesterday",  "5",        "-5m",
                                              "2026-02-30", "26-01-31", "2026-01-31T12:00+02:00"};
    for (size_t i = 0; i < COUNT_OF(wrong_times); i++) {
        struct outcome outcome = RUN(HICCUP, "events", "--since", wrong_times[i]);
        ck_assert_int_eq(outcome.status, 2);
        assert_contains(outcome.err, "--since takes an age");
    }
    ck_assert_int_eq(RUN(HICCUP, "events", "--newest", "0").status, 2);
    ck_assert_int_eq(RUN(HICCUP, "forget", "chess").status, 2);

    struct outcome mistyped = RUN(HICCUP, "forget", "--state-dir", "nowhere");
    ck_assert_int_eq(mistyped.status, 1);
    assert_contains(mistyped.err, "nowhere: No such file");
    test_write_file("store.db", "rubbish");
    struct outcome damaged = RUN(HICCUP, "events", "--state-dir", ".");
    ck_assert_int_eq(damaged.status, 1);
    assert_contains(damaged.err, "is damaged");
}
END_TEST

START_TEST(a_long_list_comes_whole_and_a_name_cannot_steer_the_terminal)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, (struct store_player){geteuid(), "a\\u001b[2J"}, STORE_HISTORY, 1, 300, 12000);
    store_close(store);
    struct rig rig = rig_start("");
    const char *text = EVENTS("--json", "--newest", "250");
    ck_assert_uint_eq(lines(text), 250);
    assert_lacks(text, "stock-50\"");
    assert_contains(text, "stock-300\"");
    assert_contains(EVENTS("--newest", "1"), "a\xef\xbf\xbd[2J");
    rig_stop(&rig);
}
END_TEST

START_TEST(forget_deletes_one_game_or_all_and_the_anonymous_id)
{
    bool with_daemon = _i;
    struct rig rig = start_with_two_games();
    const char *id =
        get_text(json_array_get(receiver_events(rig.receiver, NULL), 0), "anonymousId");
    if (!with_daemon)
        rig_stop_daemon(&rig);
    assert_contains(RUN_OK(HICCUP, "forget", "--app", "chess"),
                    "Deleted 4 stored records of chess");
    ck_assert_int_eq(RUN("grep", "-rqaF", id, STOCK_DIR).status, 1);
    ck_assert_uint_eq(lines(EVENTS("--json")), 5);
    ck_assert_str_eq(RUN_OK(HICCUP, "forget", "--json", "--state-dir", STOCK_DIR),
                     "{\"deleted\":5}\n");

    if (!with_daemon)
        rig_start_daemon(&rig);
    play("chess", "1.0", 1);
    json_t *next = json_array_get(receiver_wait(rig.receiver, NULL, 10), 9);
    ck_assert_str_ne(get_text(next, "anonymousId"), id);
    rig_stop(&rig);
}
END_TEST

START_TEST(forget_covers_private_stores_and_names_one_that_is_in_use)
{
    struct store *store;
    const char *state_dir = STOCK_DIR "/private/0123";
    ck_assert_int_eq(store_open(&store, state_dir, STORE_OWNER, &(struct buffer){0}), 0);
    stock_add(store, (struct store_player){geteuid(), "chess"}, STORE_OUTBOX, 1, 2, 300);
    struct outcome in_use = RUN(HICCUP, "forget");
    ck_assert_int_eq(in_use.status, 1);
    assert_contains(in_use.err, "close the game");
    store_close(store);
    assert_contains(RUN_OK(HICCUP, "forget"), "Deleted 2 stored records");
}
END_TEST

START_TEST(events_lists_the_other_stores_when_one_is_unreadable_but_export_does_not)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, (struct store_player){geteuid(), "chess"}, STORE_OUTBOX, 1, 3, 300);
    store_close(store);
    RUN_OK("mkdir", "-p", STOCK_DIR "/private/0123");
    test_write_file(STOCK_DIR "/private/0123/store.db", "rubbish");
    struct outcome all = RUN(HICCUP, "events", "--json"),
                   newest = RUN(HICCUP, "events", "--json", "-n", "2");
    ck_assert_uint_eq(lines(all.out), 3);
    ck_assert_uint_eq(lines(newest.out), 2);
    ck_assert_uint_eq(count_occurrences(newest.err, "private/0123"), 1);
    ck_assert(all.status == 1 && newest.status == 1);
    struct outcome exported = RUN(HICCUP, "export");
    assert_lacks(exported.out, "chess");
    ck_assert_int_eq(exported.status, 1);
}
END_TEST

static bool print_record(void *context, const struct record *record)
{
    return fprintf(context, "%s\n", record->json) > 0;
}

/* The tool's own code, since these users may not be able to reach the build folder. */
static void play_list_and_forget(void *context)
{
    uid_t uid = *(const uid_t *)context;
    FILE *out = fopen(test_printf("seen-by-%u", uid), "we");
    if (!out || setuid(uid) != 0)
        test_fail("cannot become user %u", uid);
    play("chess", test_printf("of-%u", uid), 1);

    int fd = rpc_connect(NULL);
    struct buffer why = {0};
    cJSON_Delete(rpc_ask_json(fd, rpc_request("sync"), RPC_TIMEOUT_MS, &why));
    int status = records_each(&(struct records_filter){0}, print_record, out);
    if (uid == 60002)
        cJSON_Delete(rpc_ask_json(fd, rpc_request("forget"), RPC_TIMEOUT_MS, &why));
    fclose(out);
    _exit(status || why.size);
}

START_TEST(on_the_system_daemon_a_user_sees_and_forgets_only_their_own)
{
    if (geteuid() != 0)
        test_skip("needs root");
    ck_assert(chmod(".", 0711) == 0 && chmod("run", 0711) == 0);
    test_write_file("config/hiccup/hiccupd.conf", "[report]\ninterval = 1s\n");
    struct rig rig = {.daemon = process_start(ARGV(HICCUPD, "--system", "--state-dir", "system"),
                                              NULL, "hiccupd.log")};
    WAIT_UNTIL(strstr(rig_log(), "store in"));

    for (uid_t uid = 60001; uid <= 60002; uid++) {
        ck_assert_int_eq(process_wait(process_fork(play_list_and_forget, &uid)), 0);
        const char *seen = test_read_file(test_printf("seen-by-%u", uid));
        ck_assert_uint_eq(lines(seen), 3);
        ck_assert_uint_eq(count_occurrences(seen, test_printf("of-%u", uid)), 3);
    }
    const char *seen_by_root = EVENTS("--json");
    ck_assert_uint_eq(lines(seen_by_root), 3);
    ck_assert_uint_eq(count_occurrences(seen_by_root, "of-60001"), 3);
    rig_stop_daemon(&rig);
}
END_TEST

START_TEST(forget_covers_the_users_own_store_while_another_daemon_answers)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, (struct store_player){geteuid(), "chess"}, STORE_OUTBOX, 1, 2, 300);
    store_close(store);
    struct rig rig = rig_start(test_printf("[daemon]\nstate_dir = %s", sandbox_path("other")));
    assert_contains(RUN_OK(HICCUP, "forget"), "Deleted 2 stored records");
    ck_assert_str_eq(EVENTS("--json", "--state-dir", STOCK_DIR), "");
    rig_stop(&rig);
}
END_TEST

static void write_config(const char *path, const char *state_dir, const char *more)
{
    test_write_file(path,
                    test_printf("[daemon]\nstate_dir = %s\n%s", sandbox_path(state_dir), more));
}

static void launch(const char *const argv[])
{
    process_run_ok(argv);
    WAIT_UNTIL(no_process_is_left());
}

START_TEST(every_command_finds_the_stores_of_hiccup_run)
{
    bool with_daemon = _i;
    struct rig rig = without_daemon();
    write_config("bundle.conf", "bundle-state", "");
    write_config("shared.conf", "shared-state", "");
    launch(ARGV(HICCUP, "run", GAME, "first", "exit"));
    launch(ARGV(HICCUP, "run", "--private", "--config", "bundle.conf", GAME, "second", "exit"));
    launch(ARGV(HICCUP, "run", "--private", GAME, "third", "exit"));
    launch(ARGV(HICCUP, "run", "--config", "shared.conf", GAME, "fourth", "exit"));
    launch(ARGV(HICCUP, "run", GAME, "fifth", "exit"));
    ck_assert(unlink("bundle.conf") == 0 && unlink("shared.conf") == 0);
    if (with_daemon)
        rig_start_daemon(&rig);

    const char *names =
        "\"$0\" events --event session_end \"$@\" | awk 'NR > 1 {print $10}' | xargs";
    ck_assert_str_eq(RUN_OK("sh", "-c", names, HICCUP), "first second third fourth fifth\n");
    ck_assert_str_eq(RUN_OK("sh", "-c", names, HICCUP, "-n", "3"), "third fourth fifth\n");
    ck_assert_uint_eq(lines(RUN_OK(HICCUP, "export", "--app", "second")), 1 + 2);
    assert_contains(RUN_OK(HICCUP, "report", "-o", "-"), "third");
    assert_contains(RUN(HICCUP, "status").out, "/bundle-state\nEvents    second: 0 waiting");

    assert_contains(RUN_OK(HICCUP, "forget"), "Deleted 10 stored records");
    ck_assert_str_eq(EVENTS("--json", "--state-dir", "bundle-state"), "");
    RUN_OK("rm", "-r", "bundle-state");
    ck_assert_str_eq(EVENTS("--json"), "");
    rig_stop(&rig);
}
END_TEST

static bool collect_id(void *context, const struct record *record)
{
    int64_t **next = context;
    *(*next)++ = record->id;
    return true;
}

START_TEST(a_record_has_an_id_of_its_own_that_a_further_store_does_not_change)
{
    static const char *const folders[] = {STOCK_DIR, STOCK_DIR "/private/b",
                                          STOCK_DIR "/private/a"};
    int64_t ids[3][3] = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct store *store;
        ck_assert_int_eq(store_open(&store, folders[i], STORE_OWNER, &(struct buffer){0}), 0);
        stock_add(store, (struct store_player){geteuid(), folders[i]}, STORE_HISTORY, 1, 1, 300);
        store_close(store);
        for (size_t j = 0; j <= i; j++)
            records_each(&(struct records_filter){.app = folders[j]}, collect_id,
                         &(int64_t *){&ids[i][j]});
    }
    ck_assert(ids[0][0] == 1 && ids[2][0] == 1);
    ck_assert(ids[2][1] > 1 && ids[2][2] > 1 && ids[2][1] != ids[2][2]);
    /* Unless the two paths happen to give one number, and the second has taken the next. */
    ck_assert(ids[1][1] == ids[2][1] || ids[1][1] == ids[2][2]);
}
END_TEST

START_TEST(a_bundle_finds_the_store_that_its_config_names)
{
    RUN_OK("mkdir", "-p", "bundle/bin");
    RUN_OK("cp", HICCUP, "bundle/bin");
    write_config("bundle/hiccupd.conf", "saves", "");
    struct store *store;
    ck_assert_int_eq(store_open(&store, "saves", STORE_OWNER, &(struct buffer){0}), 0);
    stock_add(store, (struct store_player){geteuid(), "chess"}, STORE_OUTBOX, 1, 2, 300);
    store_close(store);
    assert_contains(RUN_OK("bundle/bin/hiccup", "forget", "--app", "chess"), "Deleted 2 stored");
}
END_TEST

START_TEST(no_command_succeeds_on_a_config_that_it_cannot_read)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, (struct store_player){geteuid(), "chess"}, STORE_OUTBOX, 1, 2, 300);
    store_close(store);
    struct rig rig = _i ? rig_start("") : (struct rig){0};
    write_config(CONFIG, "elsewhere", "colour = blue\n");
    const char *const *const commands[] = {
        ARGV(HICCUP, "events"), ARGV(HICCUP, "trace"),  ARGV(HICCUP, "report", "-o", "-"),
        ARGV(HICCUP, "export"), ARGV(HICCUP, "status"), ARGV(HICCUP, "forget"),
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct outcome outcome = process_run(commands[i]);
        ck_assert_int_eq(outcome.status, 1);
        assert_contains(outcome.err, "hiccupd.conf:3: ");
    }
    /* `forget` has still cleared the store that it knew of. */
    ck_assert_str_eq(EVENTS("--json", "--state-dir", STOCK_DIR), "");
    if (_i)
        rig_stop(&rig);
}
END_TEST

/* Two words in CP1251, and two names that differ only past where their valid form is cut. */
static const char *invalid_name(int pair, bool second)
{
    if (pair == 0)
        return second ? "\xec\xee\xf0\xe5" : "\xe8\xe3\xf0\xe0";
    char *name = test_keep(xcalloc(1, 101));
    memset(name, 0xff, 99);
    name[99] = second ? 'b' : 'a';
    return name;
}

START_TEST(two_names_that_are_not_utf8_are_two_players)
{
    const char *first = invalid_name(_i, false), *second = invalid_name(_i, true);
    struct rig rig = rig_start("interval = 1s");
    play(first, "1", 1);
    play(second, "1", 2);
    json_t *ends = receiver_wait(rig.receiver, "session_end", 2);
    ck_assert_str_ne(get_text(json_array_get(ends, 0), "anonymousId"),
                     get_text(json_array_get(ends, 1), "anonymousId"));
    ck_assert_uint_eq(lines(EVENTS("--json", "--app", second)), 4);
    ck_assert_str_eq(RUN_OK(HICCUP, "forget", "--json", "--app", first), "{\"deleted\":3}\n");
    ck_assert_uint_eq(lines(EVENTS("--json")), 4);
    rig_stop(&rig);
}
END_TEST

START_TEST(what_0_1_0_stored_under_such_a_name_is_listed_and_forgotten)
{
    const char *name = invalid_name(_i, false);
    struct rig rig = old_rig_start("interval = 1s");
    play(name, "1", 1);
    receiver_wait(rig.receiver, "session_end", 1);
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    play(name, "1", 1);
    receiver_wait(rig.receiver, "session_end", 2);
    ck_assert_uint_eq(lines(EVENTS("--json", "--app", name)), 6);
    ck_assert_str_eq(RUN_OK(HICCUP, "forget", "--json", "--app", name), "{\"deleted\":6}\n");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_denial_that_0_1_0_stored_under_such_a_name_still_holds)
{
    const char *name = invalid_name(0, false);
    struct rig rig = old_rig_start("interval = 1s");
    ck_assert_int_eq(hiccup_init(name, "1"), 0);
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    play_frames(10, MS(10));
    hiccup_shutdown();
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    play(name, "1", 1);
    rig_stop_daemon(&rig);
    ck_assert_str_eq(EVENTS("--json"), "");
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, json_lines_are_the_events_as_sent_with_or_without_a_daemon);
    tcase_add_test(quick, the_table_and_each_filter_show_the_right_events);
    tcase_add_test(quick, a_timestamp_is_read_to_the_millisecond);
    tcase_add_test(quick, wrong_usage_and_missing_stores_get_plain_words);
    tcase_add_test(quick, a_long_list_comes_whole_and_a_name_cannot_steer_the_terminal);
    tcase_add_loop_test(quick, forget_deletes_one_game_or_all_and_the_anonymous_id, 0, 2);
    tcase_add_test(quick, events_lists_the_other_stores_when_one_is_unreadable_but_export_does_not);
    tcase_add_test(quick, forget_covers_private_stores_and_names_one_that_is_in_use);
    tcase_add_test(quick, on_the_system_daemon_a_user_sees_and_forgets_only_their_own);
    tcase_add_test(quick, forget_covers_the_users_own_store_while_another_daemon_answers);
    tcase_add_loop_test(quick, every_command_finds_the_stores_of_hiccup_run, 0, 2);
    tcase_add_test(quick, a_record_has_an_id_of_its_own_that_a_further_store_does_not_change);
    tcase_add_test(quick, a_bundle_finds_the_store_that_its_config_names);
    tcase_add_loop_test(quick, no_command_succeeds_on_a_config_that_it_cannot_read, 0, 2);
    tcase_add_loop_test(quick, two_names_that_are_not_utf8_are_two_players, 0, 2);
    tcase_add_loop_test(quick, what_0_1_0_stored_under_such_a_name_is_listed_and_forgotten, 0, 2);
    tcase_add_test(quick, a_denial_that_0_1_0_stored_under_such_a_name_still_holds);
}
