/* Consent, the sample and the daily cap. */
#include "daemon/store/policy.h"
#include "daemon/store/private.h"
#include "tests/support/process.h"
#include "tests/support/stock.h"

#define DAY_MS INT64_C(86400000)
#define IDS 10000

static const struct store_player chess = {1000, "chess"}, golf = {1000, "golf"};
static const struct store_player others_chess = {1001, "chess"};

static struct store_candidate event_of(struct store_player player)
{
    return (struct store_candidate){player, {true, 1, 0}, .unix_ms = unix_ms()};
}

static struct store_admission admit(struct store *store, struct store_candidate candidate)
{
    struct store_admission admission;
    ck_assert_int_eq(store_admit(store, &candidate, &admission), 0);
    return admission;
}

static const char *id_of(struct store *store, struct store_player player)
{
    struct store_admission admission = admit(store, event_of(player));
    return test_printf("%s", admission.anonymous_id);
}

static unsigned count_sent(struct store *store, struct store_candidate candidate, unsigned events)
{
    unsigned sent = 0;
    while (events--)
        sent += admit(store, candidate).fate == STORE_OUTBOX;
    return sent;
}

static struct store *reopen(struct store *store)
{
    store_close(store);
    return stock_open(STORE_OWNER);
}

/* Ids as the store makes them, and as games might. */
static void make_id(int style, unsigned number, char out[PROTO_TEXT_SIZE])
{
    uint64_t seed = number;
    uint8_t bytes[16];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)test_random(&seed);
    if (style == 0)
        proto_uuid_format(bytes, out);
    else
        snprintf(out, PROTO_TEXT_SIZE, style == 1 ? "player-%u" : "765611979%08u", number);
}

START_TEST(a_rate_of_a_tenth_selects_a_tenth_and_a_lower_rate_a_subset)
{
    unsigned tenth = 0, hundredth = 0, strays = 0;
    for (unsigned number = 0; number < IDS; number++) {
        char id[PROTO_TEXT_SIZE];
        make_id(_i, number, id);
        tenth += policy_in_sample(id, 0.1);
        hundredth += policy_in_sample(id, 0.01);
        strays += policy_in_sample(id, 0.01) && !policy_in_sample(id, 0.1);
        strays += policy_in_sample(id, 0) || !policy_in_sample(id, 1);
    }
    ck_assert(tenth >= 900 && tenth <= 1100);
    ck_assert(hundredth >= 60 && hundredth <= 140);
    ck_assert_uint_eq(strays, 0);
}
END_TEST

/* A change here would swap every studio's sample for another. */
START_TEST(the_sample_is_the_same_in_every_release)
{
    struct buffer selected = {0};
    for (unsigned number = 0; number < 100; number++)
        if (policy_in_sample(test_printf("player-%u", number), 0.1))
            buffer_printf(&selected, "%u ", number);
    ck_assert_str_eq(test_keep(selected.data), "9 22 23 40 42 55 58 65 66 78 87 ");
}
END_TEST

START_TEST(each_player_keeps_one_anonymous_id)
{
    struct store *store = stock_open(STORE_OWNER);
    const char *id = id_of(store, chess);
    ck_assert_uint_eq(strlen(id), PROTO_UUID_SIZE - 1);
    ck_assert_str_ne(id_of(store, golf), id);
    ck_assert_str_ne(id_of(store, others_chess), id);

    struct store_candidate with_own = event_of(chess);
    with_own.own_anonymous_id = "own";
    struct store_admission admission = admit(store, with_own);
    ck_assert_str_eq(admission.anonymous_id, "own");

    store = reopen(store);
    ck_assert_str_eq(id_of(store, chess), id);
    store_close(store);
}
END_TEST

START_TEST(events_outside_the_sample_or_without_an_endpoint_are_history)
{
    struct store *store = stock_open(STORE_OWNER);
    struct store_candidate event = event_of(chess);
    event.rules.has_endpoint = false;
    ck_assert_int_eq(admit(store, event).fate, STORE_HISTORY);
    assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "\"sampled_out\":false");

    event.rules = (struct store_rules){.has_endpoint = true, .sample_rate = 0};
    event.urgent = true;
    ck_assert_int_eq(admit(store, event).fate, STORE_HISTORY);
    assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "\"sampled_out\":true");
    store_close(store);
}
END_TEST

START_TEST(the_cap_is_hard_and_keeps_a_tenth_for_urgent_events)
{
    static const unsigned cases[][2] = {{1, 1}, {2, 1}, {10, 9}, {11, 9}, {20, 18}};
    struct store *store = stock_open(STORE_OWNER);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct store_candidate event = event_of((struct store_player){(uid_t)i, "chess"});
        unsigned cap = cases[i][0], ordinary = cases[i][1];
        event.rules.max_events_per_day = cap;
        ck_assert_uint_eq(count_sent(store, event, cap + 1), ordinary);
        event.urgent = true;
        ck_assert_uint_eq(count_sent(store, event, 4), cap - ordinary);
    }
    store_close(store);
}
END_TEST

START_TEST(the_cap_outlasts_restarts_clock_steps_and_forgetting)
{
    struct store *store = stock_open(STORE_OWNER);
    struct store_candidate today = event_of(chess), other_day;
    today.unix_ms = 20000 * DAY_MS;
    today.rules.max_events_per_day = 4;
    ck_assert_uint_eq(count_sent(store, today, 2), 2);
    store = reopen(store);
    today.unix_ms += DAY_MS - 1;
    ck_assert_uint_eq(count_sent(store, today, 2), 1);

    static const int steps_days[] = {1, 3650, -3650, -1};
    for (size_t i = 0; i < COUNT_OF(steps_days); i++) {
        other_day = today;
        other_day.unix_ms += steps_days[i] * DAY_MS;
        ck_assert_uint_eq(count_sent(store, other_day, 4), 3);
        ck_assert_uint_eq(count_sent(store, today, 1), 0);
    }
    stock_ask(store, 0, "{'command':'forget'}");
    ck_assert_uint_eq(count_sent(store, today, 1), 0);
    store_close(store);
}
END_TEST

START_TEST(a_route_that_requires_consent_waits_for_the_grant)
{
    struct store *store = stock_open(STORE_OWNER);
    struct store_route careful = {.require_consent = true};
    ck_assert_int_eq(admit(store, event_of(chess)).fate, STORE_OUTBOX);
    stock_add(store, chess, STORE_OUTBOX, 1, 2, 300);
    stock_add(store, others_chess, STORE_OUTBOX, 3, 1, 300);
    ck_assert_str_eq(stock_waiting(store, careful), "");

    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_GRANTED), 0);
    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_UNSET), 0);
    store = reopen(store);
    ck_assert_str_eq(stock_waiting(store, careful), "1-2");
    store_close(store);
}
END_TEST

static void list_player(void *list, const struct store_player *player)
{
    buffer_printf(list, "%u %s;", (unsigned)player->uid, player->app);
}

static const char *denied_players(struct store *store)
{
    struct buffer list = {0};
    ck_assert_int_eq(store_each_player(store, PROTO_CONSENT_DENIED, list_player, &list), 0);
    return list.data ? test_keep(list.data) : "";
}

START_TEST(a_denial_deletes_and_stops_that_players_events_alone)
{
    struct store *store = stock_open(STORE_OWNER);
    const char *id = id_of(store, chess);
    stock_add(store, chess, STORE_OUTBOX, 1, 2, 300);
    stock_add(store, chess, STORE_HISTORY, 3, 1, 300);
    stock_add(store, golf, STORE_OUTBOX, 4, 1, 300);
    stock_add(store, others_chess, STORE_OUTBOX, 5, 1, 300);
    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_DENIED), 0);

    store = reopen(store);
    ck_assert_str_eq(denied_players(store), "1000 chess;");
    ck_assert_int_eq(admit(store, event_of(chess)).fate, STORE_DROP);
    stock_add(store, chess, STORE_HISTORY, 6, 1, 300);
    ck_assert_str_eq(stock_ask(store, 1000, "{'command':'records','app':'chess'}"), "");
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "4-5");

    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_GRANTED), 0);
    ck_assert_int_eq(admit(store, event_of(chess)).fate, STORE_OUTBOX);
    ck_assert_str_ne(id_of(store, chess), id);
    ck_assert_str_eq(denied_players(store), "");
    store_close(store);
}
END_TEST

START_TEST(forgetting_covers_only_the_user_who_asks_and_keeps_the_consent)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, chess, STORE_OUTBOX, 1, 2, 300);
    stock_add(store, golf, STORE_OUTBOX, 3, 1, 300);
    stock_add(store, others_chess, STORE_OUTBOX, 4, 1, 300);
    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_GRANTED), 0);

    ck_assert_str_eq(stock_ask(store, 1000, "{'command':'forget','app':'chess'}"),
                     "{\"deleted\":2}");
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "3-4");
    assert_contains(stock_ask(store, 1000, "{'command':'summary'}"), "granted");
    ck_assert_str_eq(stock_ask(store, 1000, "{'command':'forget'}"), "{\"deleted\":1}");
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "4");
    store_close(store);
}
END_TEST

static bool files_contain(const char *text)
{
    return RUN("grep", "-rqaF", text, STOCK_DIR).status == 0;
}

/* Rows of many sizes, mixed with another game's and partly evicted, make SQLite shuffle pages. */
START_TEST(nothing_of_a_denied_player_stays_in_the_files)
{
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    store_set_limit(store, 512 * KIB);
    const char *id = id_of(store, chess);
    uint64_t seed = 1;
    for (unsigned batch = 0; batch < 40; batch++) {
        store_begin(store, STORE_WRITES);
        for (unsigned i = 0; i < 30; i++) {
            bool secret = test_random_below(&seed, 3) == 0;
            char *json = stock_report("", i, 300 + test_random_below(&seed, 5000));
            store_add(store, &(struct store_record){
                                 .fate = test_random(&seed) % 4 ? STORE_HISTORY : STORE_OUTBOX,
                                 .player = secret ? chess : golf,
                                 .session_id = secret ? "secret-session" : "plain-session",
                                 .json = json});
            free(json);
        }
        ck_assert_int_eq(store_end(store, NULL), 0);
    }
    ck_assert(files_contain(id) && files_contain("secret-session"));

    ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_DENIED), 0);
    ck_assert(!files_contain(id));
    ck_assert(!files_contain("secret-session"));
    ck_assert_str_ne(stock_waiting(store, (struct store_route){0}), "");
    stock_assert_intact(STOCK_FILE);
    store_close(store);
}
END_TEST

static void save_checkpoint(struct store *store, struct store_player player, const char *session)
{
    const char *json = test_printf("{\"app\":\"%s\",\"user_id\":\"%s\"}", player.app, session);
    struct store_checkpoint checkpoint = {player.uid, session, json, NULL, 0};
    ck_assert_int_eq(store_save_checkpoint(store, &checkpoint), 0);
}

static void deny_or_forget_chess(struct store *store, bool deny)
{
    if (deny)
        ck_assert_int_eq(store_set_consent(store, &chess, PROTO_CONSENT_DENIED), 0);
    else
        stock_ask(store, chess.uid, "{'command':'forget','app':'chess'}");
}

START_TEST(a_players_checkpoints_go_too_and_a_denied_one_gets_no_more)
{
    bool deny = _i;
    struct store *store = stock_open(STORE_OWNER);
    save_checkpoint(store, chess, "secret-session");
    save_checkpoint(store, golf, "golf-session");
    save_checkpoint(store, others_chess, "others-session");
    deny_or_forget_chess(store, deny);
    ck_assert(!files_contain("secret-session"));
    ck_assert(files_contain("golf-session") && files_contain("others-session"));
    save_checkpoint(store, chess, "next-session");
    ck_assert(files_contain("next-session") == !deny);
    store_close(store);
}
END_TEST

START_TEST(a_denial_by_root_is_for_root_alone)
{
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, chess, STORE_OUTBOX, 1, 1, 300);
    ck_assert_int_eq(
        store_set_consent(store, &(struct store_player){0, "chess"}, PROTO_CONSENT_DENIED), 0);
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "1");
    store_close(store);
}
END_TEST

START_TEST(damaged_files_go_too_but_not_for_a_denial_that_is_repeated)
{
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_int_eq(store_set_consent(store, &golf, PROTO_CONSENT_DENIED), 0);
    test_write_file(STOCK_FILE ".damaged-2", "secret-one");
    test_write_file(STOCK_FILE ".damaged-2-wal", "secret-two");
    test_write_file(STOCK_FILE ".backup", "not-ours");
    ck_assert_int_eq(store_set_consent(store, &golf, PROTO_CONSENT_DENIED), 0);
    ck_assert(files_contain("secret-one") && files_contain("secret-two"));

    deny_or_forget_chess(store, _i);
    ck_assert(!files_contain("secret") && files_contain("not-ours"));
    assert_contains(stock_log(), "store.db.damaged-2");
    store_close(store);
}
END_TEST

static void deny_and_die_before_the_scrub(void *context)
{
    (void)context;
    struct store *store = stock_open(STORE_OWNER);
    save_checkpoint(store, chess, "secret-session");
    struct db *db = store_begin(store, STORE_WRITES);
    store_set_consent(store, &chess, PROTO_CONSENT_DENIED);
    db_commit(db);
    _exit(db->error != 0);
}

START_TEST(the_next_owner_finishes_a_scrub_that_a_crash_cut_short)
{
    ck_assert_int_eq(process_wait(process_fork(deny_and_die_before_the_scrub, NULL)), 0);
    ck_assert(files_contain("secret-session"));
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, golf, STORE_OUTBOX, 1, 1, 300);
    ck_assert(!files_contain("secret-session"));
    store_close(store);
}
END_TEST

START_TEST(a_noted_denial_holds_while_the_disk_is_full_and_is_stored_afterwards)
{
    const struct store_player odd = {1000, "a/b c"};
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    const char *id = id_of(store, odd);
    stock_add(store, odd, STORE_OUTBOX, 1, 20, 3000);
    stock_add(store, (struct store_player){1001, odd.app}, STORE_OUTBOX, 21, 1, 300);
    store_note_denial(store, &odd);
    store_note_denial(store, &golf);
    store_close(store);

    stock_limit_files(8 * KIB);
    store = stock_open(STORE_OWNER);
    assert_contains(stock_log(), "cannot write the store");
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "21");
    ck_assert_str_eq(denied_players(store), "1000 a/b c;1000 golf;");
    stock_limit_files(STOCK_NO_LIMIT);

    ck_assert_int_eq(store_set_consent(store, &odd, PROTO_CONSENT_GRANTED), 0);
    ck_assert(!files_contain(id));
    store = reopen(store);
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "21");
    ck_assert_str_eq(denied_players(store), "1000 golf;");
    store_close(store);
}
END_TEST

START_TEST(minor_events_get_a_quarter_of_the_cap_also_across_a_restart)
{
    struct store *store = stock_open(STORE_OWNER);
    struct store_candidate report = event_of(chess);
    report.rules.max_events_per_day = 103;
    struct store_candidate minor = report;
    minor.is_minor = true;
    ck_assert_uint_eq(count_sent(store, minor, 20), 20);
    store = reopen(store);
    ck_assert_uint_eq(count_sent(store, minor, 20), 5);
    assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "\"capped\":false");
    ck_assert_uint_eq(count_sent(store, report, 100), 103 - 11 - 25);
    store_close(store);
}
END_TEST

static size_t count_named(struct store *store, const char *name)
{
    const char *request = test_printf("{'command':'records','name':'%s'}", name);
    return count_occurrences(stock_ask(store, 0, request), "\n");
}

START_TEST(a_full_store_drops_hiccups_then_cut_reports_then_other_unsent_events)
{
    static const char *const names[] = {"performance_report", "cut_report", "hiccup"};
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    store_set_limit(store, 512 * KIB);
    for (unsigned i = 0; i < 60; i++)
        store_add(store, &(struct store_record){.fate = STORE_OUTBOX,
                                                .player = chess,
                                                .name = names[i / 20],
                                                .json = test_keep(stock_report("", i, 8000))});
    unsigned reports = 20;
    for (size_t kind = 2; kind > 0; kind--) {
        while (count_named(store, names[kind]) > 10)
            stock_add(store, chess, STORE_OUTBOX, reports++, 1, 8000);
        ck_assert_uint_eq(count_named(store, "hiccup") > 0, kind == 2);
        ck_assert_uint_eq(count_named(store, "cut_report") == 20, kind == 2);
        size_t minor = count_named(store, "hiccup") + count_named(store, "cut_report");
        ck_assert_uint_eq((size_t)stock_count(store, 0, "waiting") - minor, reports);
    }
    store_close(store);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_rate_of_a_tenth_selects_a_tenth_and_a_lower_rate_a_subset, 0, 3);
    tcase_add_test(quick, the_sample_is_the_same_in_every_release);
    tcase_add_test(quick, each_player_keeps_one_anonymous_id);
    tcase_add_test(quick, events_outside_the_sample_or_without_an_endpoint_are_history);
    tcase_add_test(quick, the_cap_is_hard_and_keeps_a_tenth_for_urgent_events);
    tcase_add_test(quick, the_cap_outlasts_restarts_clock_steps_and_forgetting);
    tcase_add_test(quick, a_route_that_requires_consent_waits_for_the_grant);
    tcase_add_test(quick, a_denial_deletes_and_stops_that_players_events_alone);
    tcase_add_test(quick, forgetting_covers_only_the_user_who_asks_and_keeps_the_consent);
    tcase_add_test(quick, nothing_of_a_denied_player_stays_in_the_files);
    tcase_add_loop_test(quick, a_players_checkpoints_go_too_and_a_denied_one_gets_no_more, 0, 2);
    tcase_add_test(quick, a_denial_by_root_is_for_root_alone);
    tcase_add_loop_test(quick, damaged_files_go_too_but_not_for_a_denial_that_is_repeated, 0, 2);
    tcase_add_test(quick, the_next_owner_finishes_a_scrub_that_a_crash_cut_short);
    tcase_add_test(quick, a_noted_denial_holds_while_the_disk_is_full_and_is_stored_afterwards);
    tcase_add_test(quick, minor_events_get_a_quarter_of_the_cap_also_across_a_restart);
    tcase_add_test(quick, a_full_store_drops_hiccups_then_cut_reports_then_other_unsent_events);
}
