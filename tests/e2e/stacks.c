/* The stacks of a stripped game's hiccups. tests/bench/stacks.c has the rates and the costs. */
#include "tests/support/stalling_game.h"

static json_t *play(const char *settings, const char *const argv[])
{
    test_needs_stacks();
    struct rig rig = rig_start(test_printf(STALLING_GAME_SETTINGS "%s", settings));
    stalling_game_install(STALLING_GAME_BUILT);
    process_run_ok(argv);
    json_t *hiccups = stalling_game_hiccups(&rig, 0);
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
    rig_stop(&rig);
    assert_lacks(rig_log(), "sampler");
    return hiccups;
}

#define PLAY(settings, ...) play(settings, ARGV(STALLING_GAME, __VA_ARGS__))

static const char *functions(const json_t *event)
{
    return stalling_game_functions(event, "hiccup_stack");
}

START_TEST(running_and_sleeping_threads_get_their_whole_stacks)
{
    json_t *hiccups = PLAY("", "spin" STALLS, "library" STALLS, "sleep" STALLS, "deep" STALLS);
    json_t *spin = assert_blamed(hiccups, "spin", "planted_spin");
    assert_contains(functions(spin), "planted_spin play_stall main libc.so.6");
    ck_assert_str_eq(get_text(spin, "hiccup_thread"), "game");
    assert_contains(get_text(spin, "hiccup_modules"), "game:elf:");
    assert_contains(get_text(spin, "hiccup_modules"), ":game;system:elf:");
    assert_blamed(hiccups, "library", "planted_library");

    json_t *sleep = assert_blamed(hiccups, "sleep", "planted_sleep");
    ck_assert_str_ne(get_text(spin, "hiccup_stack_id"), get_text(sleep, "hiccup_stack_id"));
    ck_assert_ptr_null(json_object_get(sleep, "hiccup_holder_thread"));
    json_t *deep = assert_blamed(hiccups, "deep", "planted_sleep");
    assert_contains(functions(deep), "planted_sleep planted_deep play_stall main");
}

START_TEST(a_wait_names_the_thread_behind_it_and_what_that_was_doing)
{
    static const char *const kinds[] = {"lock", "sleepy_lock", "join"};
    /* A running holder is sampled only while it has a core, so these stalls are longer. */
    json_t *hiccups = PLAY("", "lock:700:4", "sleepy_lock" STALLS, "join:700:4");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        json_t *event = assert_blamed(hiccups, kinds[i], test_printf("planted_%s", kinds[i]));
        ck_assert_str_eq(get_text(event, "hiccup_holder_thread"), "streamer");
        ck_assert_str_eq(stalling_game_culprit(event, "hiccup_holder_stack"), "holds_the_lock");
    }
}

/* flock() waits for a file on any file system, and however fast the disk is. */
START_TEST(only_a_file_in_the_games_folder_is_named)
{
    json_t *hiccups = PLAY("file_names = true", "file" STALLS, "outside" STALLS);
    json_t *inside = assert_blamed(hiccups, "file", "planted_file");
    ck_assert_str_eq(get_text(inside, "hiccup_file"), "assets/level 1.pak");
    assert_blamed(hiccups, "outside", "planted_outside");

    const char *sent = test_keep(json_dumps(hiccups, 0));
    assert_lacks(sent, "alice");
    assert_lacks(sent, "Game");
    assert_lacks(sent, "planted");
}

START_TEST(a_game_with_an_endpoint_names_no_file_by_default)
{
    json_t *event = assert_blamed(PLAY("", "file" STALLS), "file", "planted_file");
    ck_assert_ptr_null(json_object_get(event, "hiccup_file"));
}

START_TEST(a_file_name_that_waits_in_a_window_is_dropped_once_the_config_forbids_it)
{
    test_needs_stacks();
    /* Without `partial`, the stalls' windows wait to be merged until the game ends. */
    struct rig rig = rig_start("interval = 1h\nfile_names = true");
    stalling_game_install(STALLING_GAME_BUILT);
    pid_t game = process_start(ARGV(STALLING_GAME, "file" STALLS, "sleep:600000"), NULL, NULL);
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "top", "--json"), "\"sleep\""));
    rig_configure(&rig, "interval = 1h");
    kill(rig.daemon, SIGHUP);
    WAIT_UNTIL(strstr(rig_log(), "reloaded the config"));
    kill(game, SIGKILL);
    process_wait(game);

    json_t *hiccups = stalling_game_hiccups(&rig, 0);
    assert_blamed(hiccups, "file", "planted_file");
    assert_lacks(test_keep(json_dumps(hiccups, 0)), "level 1.pak");
    rig_stop(&rig);
}

START_TEST(time_in_the_kernel_and_in_generated_code_gives_a_reason_and_no_stack)
{
    json_t *hiccups = PLAY("", "kernel" STALLS, "jit" STALLS);
    assert_missing(hiccups, "kernel", "kernel");
#if defined(__x86_64__)
    assert_missing(hiccups, "jit", "unknown_code");
#endif
}

START_TEST(blocking_calls_are_never_disturbed)
{
    /* The game checks each call. Its stack shows that it was being sampled. */
    assert_blamed(PLAY("", "calls:300:8"), "calls", "planted_calls");
}

START_TEST(fibers_crash_handlers_and_scribbled_stacks_come_to_no_harm)
{
    json_t *hiccups = PLAY("", "fiber" STALLS, "handler" STALLS, "scribble" STALLS);
    assert_blamed(hiccups, "fiber", "planted_fiber_body");
    assert_contains(functions(assert_blamed(hiccups, "handler", "planted_handler_body")),
                    "handle_crash libc.so.6 planted_handler play_stall");
    ck_assert_str_eq(functions(assert_blamed(hiccups, "scribble", "planted_scribble")),
                     "planted_scribble");
}

START_TEST(a_game_may_exec_while_it_is_sampled)
{
    assert_blamed(PLAY("", "sleep" STALLS, "exec:100"), "sleep", "planted_sleep");
}

START_TEST(a_hang_has_its_stack)
{
    test_needs_stacks();
    struct rig rig = rig_start("hang_after = 1s");
    stalling_game_install(STALLING_GAME_BUILT);
    pid_t game = process_start(ARGV(STALLING_GAME, "sleepy_lock:600000"), NULL, NULL);
    json_t *hang = rig_event(&rig, "hang", 0);
    kill(game, SIGKILL);
    process_wait(game);
    ck_assert_str_eq(stalling_game_culprit(hang, "hiccup_stack"), "planted_sleepy_lock");
    ck_assert_str_eq(stalling_game_culprit(hang, "hiccup_holder_stack"), "holds_the_lock");
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
    rig_stop(&rig);
}

static const char *const settings_that_turn_stacks_off[] = {"stacks = false", "causes = false"};

START_TEST(the_config_turns_stacks_off)
{
    assert_missing(PLAY(settings_that_turn_stacks_off[_i], "sleep:100"), "sleep", "off");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, running_and_sleeping_threads_get_their_whole_stacks);
    tcase_add_test(quick, a_wait_names_the_thread_behind_it_and_what_that_was_doing);
    tcase_add_test(quick, only_a_file_in_the_games_folder_is_named);
    tcase_add_test(quick, a_game_with_an_endpoint_names_no_file_by_default);
    tcase_add_test(quick, a_file_name_that_waits_in_a_window_is_dropped_once_the_config_forbids_it);
    tcase_add_test(quick, time_in_the_kernel_and_in_generated_code_gives_a_reason_and_no_stack);
    tcase_add_test(quick, blocking_calls_are_never_disturbed);
    tcase_add_test(quick, fibers_crash_handlers_and_scribbled_stacks_come_to_no_harm);
    tcase_add_test(quick, a_game_may_exec_while_it_is_sampled);
    tcase_add_test(quick, a_hang_has_its_stack);
    tcase_add_loop_test(quick, the_config_turns_stacks_off, 0,
                        COUNT_OF(settings_that_turn_stacks_off));
}
