/* The `hiccup` events of a window, and that they add up to it. */
#include <hiccup.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/support/own_game.h"

/* On a crowded machine a made-up frame can get a real stack, which would split its event. */
static void start(const char *settings)
{
    game_start(test_printf("stacks = false\n%s", settings));
}

static json_t *hiccup(size_t index)
{
    return rig_event(&rig, "hiccup", index);
}

static size_t hiccup_events(void)
{
    return json_array_size(receiver_events(rig.receiver, "hiccup"));
}

static long long get_ns(const json_t *properties, const char *key)
{
    return llround(get_float(properties, key) * 1e6);
}

/*
 * Checks one session's events: each window's `hiccup` events come just before it and add up to it,
 * to the nanosecond. Returns the frames in its windows.
 */
static json_int_t check_sums(const json_t *events, const char *app)
{
    long long count = 0, total_ns = 0, lost_ns = 0, max_ns = 0, in_window = 0, frames = 0;
    const char *last = "";
    size_t i;
    json_t *event;
    json_array_foreach (events, i, event) {
        if (strcmp(get_text(get_member(get_member(event, "context"), "app"), "name"), app) != 0)
            continue;
        json_t *properties = get_member(event, "properties");
        last = get_text(event, "event");
        if (!strcmp(last, "hiccup")) {
            ck_assert_int_le(++in_window, 8);
            count += get_int(properties, "hiccup_count");
            total_ns += get_ns(properties, "hiccup_total_time");
            lost_ns += get_ns(properties, "hiccup_lost_time");
            max_ns = llround(fmax((double)max_ns, (double)get_ns(properties, "hiccup_max_time")));
        } else if (json_object_get(properties, "present_samples_amount")) {
            ck_assert_int_eq(count, get_int(properties, "present_hiccups_in_thousand_frames"));
            ck_assert_int_eq(total_ns, get_ns(properties, "present_hiccups_time"));
            ck_assert_int_eq(lost_ns, get_ns(properties, "present_hiccups_excess_time"));
            ck_assert_int_eq(max_ns, get_ns(properties, "present_hiccups_max"));
            frames += get_int(properties, "present_samples_amount");
            count = total_ns = lost_ns = max_ns = in_window = 0;
        }
    }
    ck_assert_int_eq(in_window, 0);
    ck_assert_str_eq(last, "session_end");
    return frames;
}

static void check_all_sums(void)
{
    check_sums(receiver_events(rig.receiver, NULL), "game");
}

START_TEST(each_cause_and_scene_has_one_event_that_describes_its_longest)
{
    start("");
    hiccup_set_string("scene", "boss");
    hiccup_set_int("players", 4);
    game_stall(HICCUP_CAUSE_IO, MS(100));
    play_frames(90, MS(10));
    hiccup_set_string("weapon", "bow");
    game_stall(HICCUP_CAUSE_IO, MS(300));
    hiccup_set_string("weapon", "axe");
    game_stall(HICCUP_CAUSE_SHADER, MS(200));
    hiccup_set_string("scene", "menu");
    game_stall(HICCUP_CAUSE_IO, MS(60));
    json_t *end = game_finish();

    ck_assert_uint_eq(hiccup_events(), 3);
    ck_assert_int_eq(get_int(hiccup(0), "hiccup_count"), 2);
    assert_float(hiccup(0), "hiccup_total_time", 400);
    assert_float(hiccup(0), "hiccup_lost_time", 300);
    assert_float(hiccup(0), "hiccup_max_time", 300);
    assert_float(hiccup(0), "session_played_seconds", 1);
    ck_assert_str_eq(get_text(hiccup(0), "hiccup_cause"), "io");
    ck_assert_str_eq(get_text(hiccup(0), "weapon"), "bow");
    ck_assert_str_eq(get_text(hiccup(0), "session_id"), get_text(end, "session_id"));
    ck_assert_ptr_null(json_object_get(hiccup(0), "players"));
    ck_assert_str_eq(get_text(hiccup(1), "hiccup_cause"), "shader");
    ck_assert_str_eq(get_text(hiccup(2), "scene"), "menu");
    assert_float(end, "present_hiccups_time_io", 460);
    check_all_sums();
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
}
END_TEST

START_TEST(the_hiccups_that_lost_least_share_the_eighth_event)
{
    start("");
    hiccup_set_target_fps(30);
    for (int i = 0; i < 12; i++) {
        hiccup_set_string("scene", test_printf("%d", i));
        game_stall(HICCUP_CAUSE_IO, MS(100 + i));
    }
    game_finish();
    ck_assert_uint_eq(hiccup_events(), 8);
    ck_assert_str_eq(get_text(hiccup(6), "scene"), "5");
    ck_assert_int_eq(get_int(hiccup(7), "hiccup_count"), 5);
    assert_float(hiccup(7), "hiccup_max_time", 104);
    ck_assert_str_eq(get_text(hiccup(7), "hiccup_stack_missing"), "overflow");
    check_all_sums();
}
END_TEST

START_TEST(a_game_whose_every_frame_is_a_hiccup_gets_fewer_events)
{
    start("");
    /* 100 windows of 15 s. */
    for (int i = 0; i < 100 * 150; i++) {
        hiccup_set_string("scene", test_printf("%d", i / 15 % 10));
        hiccup_frame_submit(MS(100), MS(100));
        if (i % 500 == 0)
            ck_assert_int_eq(hiccup_flush(-1), 0);
    }
    game_finish();
    /* One for each window, the allowance, and what it regained from the first window's end on. */
    ck_assert_uint_eq(hiccup_events(), 100 + 32 + 1485 / 10);
    check_all_sums();
}
END_TEST

START_TEST(a_window_of_countless_hiccups_keeps_little_memory_and_adds_up)
{
    start("interval = 1h\nhiccup_floor = 0");
    play_frames(1000, MS(1));
    long before_kib = process_status(rig.daemon, "RssAnon");
    for (int i = 0; i < 32; i++)
        hiccup_set_string(test_printf("key_%d", i), test_printf("%0250d", i));
    play_frames(20000, MS(1));
    if (!SANITIZED)
        ck_assert_int_lt(process_status(rig.daemon, "RssAnon") - before_kib, 8 * 1024);
    game_finish();
    ck_assert_str_eq(get_text(hiccup(hiccup_events() - 1), "hiccup_stack_missing"), "overflow");
    check_all_sums();
}
END_TEST

START_TEST(a_frame_that_a_higher_threshold_forgives_has_no_event)
{
    start("");
    game_stall(HICCUP_CAUSE_IO, MS(60));
    game_stall(HICCUP_CAUSE_SHADER, MS(150));
    hiccup_set_target_fps(20);
    play_frames(1, MS(10));
    game_finish();
    ck_assert_uint_eq(hiccup_events(), 1);
    assert_float(hiccup(0), "hiccup_lost_time", 50);
    assert_float(hiccup(0), "session_played_seconds", 0.06);
}
END_TEST

START_TEST(settings_turn_off_the_events_or_their_causes)
{
    static const char *const settings[] = {"causes = false", "hiccup_events = false",
                                           "session_events = false"};
    start(settings[_i]);
    game_stall(HICCUP_CAUSE_IO, MS(100));
    hiccup_shutdown();
    WAIT_UNTIL(strstr(rig_log(), " ends: "));
    rig_stop_daemon(&rig);
    const char *events = RUN_OK(HICCUP, "events", "--json");
    assert_contains_at(__FILE__, __LINE__, events, "\"hiccup_count\":1", _i == 0);
    assert_lacks(events, "\"hiccup_cause\"");
}
END_TEST

static void stall_and_stop(void *unused)
{
    (void)unused;
    hiccup_init("game", "1");
    hiccup_set_string("scene", "boss");
    game_stall(HICCUP_CAUSE_IO, MS(200));
    play_frames(1, MS(10));
    raise(SIGSTOP);
}

START_TEST(a_game_that_ends_while_no_daemon_runs_keeps_its_hiccups)
{
    rig = rig_start("");
    pid_t game = process_fork(stall_and_stop, NULL);
    waitpid(game, NULL, WUNTRACED);
    rig_stop_daemon(&rig);
    kill(game, SIGKILL);
    process_wait(game);
    rig_start_daemon(&rig);
    ck_assert_str_eq(get_text(rig_event(&rig, "session_end", 0), "scene"), "boss");
    ck_assert_str_eq(get_text(hiccup(0), "hiccup_cause"), "io");
    check_all_sums();
}
END_TEST

#define GAMES 3

struct marathon {
    _Atomic bool over;
    _Atomic unsigned next_game;
};

static void stutter_and_pause(void *context)
{
    struct marathon *marathon = context;
    unsigned game = marathon->next_game++;
    uint64_t seed = game;
    hiccup_init(test_printf("%u", game), "1");
    hiccup_set_target_fps(30);
    while (!marathon->over) {
        if (!test_random_below(&seed, 40))
            hiccup_set_string("scene", test_random_below(&seed, 2) ? "town" : "cave");
        if (!test_random_below(&seed, 10U << 2 * game))
            hiccup_end_window();
        if (test_random_below(&seed, 30))
            hiccup_frame_submit(MS(5), MS(10));
        else
            game_stall(1 + (int)test_random_below(&seed, 6), test_random_below(&seed, MS(200)));
        usleep(700U << game);
    }
}

START_TEST(events_add_up_however_often_the_daemon_is_killed)
{
    struct marathon *marathon =
        mmap(NULL, sizeof *marathon, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    rig = rig_start("interval = 2s\nhang_after = 0");
    pid_t games[GAMES];
    for (int i = 0; i < GAMES; i++)
        games[i] = process_fork(stutter_and_pause, marathon);

    uint64_t seed = 1;
    receiver_wait(rig.receiver, "session_start", GAMES);
    for (int kills = 0; kills < _i; kills++) {
        /* Mostly in its first moments, and sometimes after the games are back. */
        usleep((useconds_t)test_random_below(&seed, kills % 3 ? 60000 : 1500000));
        if (kills % 12 == 3) {
            rig_kill_daemon(&rig);
            rig_start_daemon(&rig);
            WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status", "--json"), "\"frames\":"));
            rig_stop_daemon(&rig);
        } else {
            rig_kill_daemon(&rig);
        }
        rig.daemon = process_start(ARGV(HICCUPD), "hiccupd.log", "hiccupd.log");
    }
    rig_kill_daemon(&rig);
    rig_start_daemon(&rig);
    receiver_wait(rig.receiver, "hiccup", 30);
    marathon->over = true;
    for (int i = 0; i < GAMES; i++)
        ck_assert_int_eq(process_wait(games[i]), 0);

    size_t i;
    json_t *end, *ends = receiver_wait(rig.receiver, "session_end", GAMES);
    json_array_foreach (ends, i, end) {
        const char *app = get_text(get_member(get_member(end, "context"), "app"), "name");
        json_t *account = get_member(end, "properties");
        assert_account_balances(account);
        ck_assert_int_eq(check_sums(receiver_events(rig.receiver, NULL), app) +
                             get_int(account, "frames_lost") + get_int(account, "frames_invalid"),
                         get_int(account, "frames_total"));
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_checked_fixture(quick, NULL, game_stop_rig);
    tcase_add_checked_fixture(soak, NULL, game_stop_rig);
    tcase_add_test(quick, each_cause_and_scene_has_one_event_that_describes_its_longest);
    tcase_add_test(quick, the_hiccups_that_lost_least_share_the_eighth_event);
    tcase_add_test(quick, a_game_whose_every_frame_is_a_hiccup_gets_fewer_events);
    tcase_add_test(quick, a_window_of_countless_hiccups_keeps_little_memory_and_adds_up);
    tcase_add_test(quick, a_frame_that_a_higher_threshold_forgives_has_no_event);
    tcase_add_loop_test(quick, settings_turn_off_the_events_or_their_causes, 0, 3);
    tcase_add_test(quick, a_game_that_ends_while_no_daemon_runs_keeps_its_hiccups);
    tcase_add_loop_test(quick, events_add_up_however_often_the_daemon_is_killed, 12, 13);
    tcase_add_loop_test(soak, events_add_up_however_often_the_daemon_is_killed, 200, 201);
}
