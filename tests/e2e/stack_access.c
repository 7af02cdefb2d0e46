/* Stacks of each kind of game, and on machines that refuse perf or have Yama. */
#include <errno.h>
#include <hiccup.h>
#include <link.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/times.h>

#include "tests/support/launches.h"
#include "tests/support/old_release.h"
#include "tests/support/stalling_game.h"

static struct rig start(const char *built)
{
    struct rig rig = rig_start(STALLING_GAME_SETTINGS);
    stalling_game_install(built);
    return rig;
}

static json_t *play(struct rig rig, const char *const argv[])
{
    process_run_ok(argv);
    json_t *hiccups = stalling_game_hiccups(&rig, 0);
    if (rig.daemon)
        rig_stop(&rig);
    return hiccups;
}

static void assert_all_kinds_blamed(const json_t *hiccups)
{
    assert_blamed(hiccups, "spin", "planted_spin");
    json_t *lock = assert_blamed(hiccups, "lock", "planted_lock");
    ck_assert_str_eq(stalling_game_culprit(lock, "hiccup_holder_stack"), "holds_the_lock");
}

START_TEST(without_perf_only_running_threads_lack_their_stacks)
{
    test_needs_stacks();
    refuse_perf();
    struct rig rig = start(STALLING_GAME_BUILT);
    assert_contains(RUN_OK(HICCUP, "status"), "--stack-timer");
    json_t *hiccups = play(rig, ARGV(STALLING_GAME, "spin" STALLS, "sleep" STALLS));
    assert_missing(hiccups, "spin", "perf_refused");
    assert_blamed(hiccups, "sleep", "planted_sleep");
}

START_TEST(the_timer_brings_back_running_stacks_and_disturbs_no_call_or_fiber)
{
    test_needs_stacks();
    refuse_perf();
    json_t *hiccups = play(start(STALLING_GAME_BUILT),
                           ARGV(STALLING_GAME, "timer", "spin" STALLS, "library" STALLS,
                                "fiber" STALLS, "calls:300:6", "exec:100"));
    assert_contains(
        stalling_game_functions(assert_blamed(hiccups, "spin", "planted_spin"), "hiccup_stack"),
        "planted_spin play_stall main");
    assert_blamed(hiccups, "library", "planted_library");
    assert_blamed(hiccups, "fiber", "planted_fiber_body");
    assert_blamed(hiccups, "calls", "planted_calls");
}

START_TEST(the_timer_does_not_overflow_a_crash_handlers_small_stack)
{
    test_needs_plain_build();
    test_needs_stacks();
    refuse_perf();
    json_t *hiccups = play(start(STALLING_GAME_BUILT),
                           ARGV(STALLING_GAME, "signal_stack", "timer", "handler" STALLS));
    assert_blamed(hiccups, "handler", "planted_handler_body");
}

START_TEST(timer_samples_do_not_crowd_out_the_requests_to_a_sampler_that_is_behind)
{
    test_needs_stacks();
    refuse_perf();
    struct rig rig = start(STALLING_GAME_BUILT);
    pid_t game = process_start(ARGV(STALLING_GAME, "timer", "spin:600000"), NULL, NULL), sampler;
    WAIT_UNTIL((sampler = sampler_of(rig.daemon)));
    kill(sampler, SIGSTOP);
    /* By then the timer has taken more samples than the socket holds. */
    double enough_s = process_cpu_s(game) + 0.2;
    WAIT_UNTIL(process_cpu_s(game) > enough_s);
    ck_assert_int_eq(sampler_of(rig.daemon), sampler);
    kill(sampler, SIGCONT);
    kill(game, SIGKILL);
    process_wait(game);
    rig_stop(&rig);
    assert_lacks(rig_log(), "sampler");
}

static void ignore(int signal)
{
    (void)signal;
}

static bool handles_sigurg(void)
{
    struct sigaction action;
    sigaction(SIGURG, NULL, &action);
    return action.sa_handler != SIG_DFL;
}

static void play_for_a_while(void)
{
    for (int i = 0; i < 5; i++) {
        hiccup_frame_submit(MS(5), MS(5));
        hiccup_flush(PATIENCE_S * 1000);
    }
}

START_TEST(the_client_takes_the_signal_only_if_it_is_allowed_needed_and_free)
{
    test_needs_stacks();
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_allow_stacks(4), -EINVAL);
    signal(SIGURG, ignore);
    ck_assert_int_eq(hiccup_allow_stacks(HICCUP_STACKS_TIMER), -EBUSY);
    signal(SIGURG, SIG_DFL);
    ck_assert_int_eq(hiccup_allow_stacks(HICCUP_STACKS_TIMER), 0);
    play_for_a_while();
    ck_assert(!handles_sigurg());

    rig_stop_daemon(&rig);
    refuse_perf();
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_frame_submit(MS(5), MS(5)) && handles_sigurg());
    hiccup_shutdown();
    rig_stop(&rig);
}

START_TEST(run_offers_the_timer_and_turns_it_on)
{
    test_needs_stacks();
    refuse_perf();
    struct rig rig = start(STALLING_GAME_BUILT);
    RUN_OK(HICCUP, "run", "--no-layer", "--stack-timer", "--", STALLING_GAME, "spin" STALLS);
    assert_blamed(stalling_game_hiccups(&rig, 0), "spin", "planted_spin");
    assert_contains(RUN(HICCUP, "run", "--no-layer", "--", STALLING_GAME).err, "add --stack-timer");
    rig_stop(&rig);
}

START_TEST(run_offers_a_private_daemon_in_place_of_one_that_takes_no_stacks)
{
    struct rig rig = old_rig_start("");
    assert_contains(RUN(HICCUP, "run", "--no-layer", "--", GAME).err, "--private starts one");
    rig_stop(&rig);
}

/* Root would be exempt. */
static void imitate_yama(void)
{
    test_needs_plain_build();
    test_needs_stacks();
    prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE);
    setenv("LD_PRELOAD", BUILD_DIR "/tests/mocks/preload/yama.so", 1);
}

START_TEST(under_yama_a_sleeping_thread_is_denied_and_status_says_what_to_do)
{
    imitate_yama();
    struct rig rig = start(STALLING_GAME_BUILT);
    assert_contains(RUN_OK(HICCUP, "status"), "HICCUP_STACKS_PTRACER");
    json_t *hiccups = play(rig, ARGV(STALLING_GAME, "spin" STALLS, "sleep" STALLS));
    assert_blamed(hiccups, "spin", "planted_spin");
    assert_missing(hiccups, "sleep", "denied");
}

START_TEST(under_yama_the_launcher_does_the_reads)
{
    imitate_yama();
    assert_all_kinds_blamed(play(start(STALLING_GAME_BUILT),
                                 ARGV(HICCUP, "run", "--no-layer", "--", "sh", "-c",
                                      STALLING_GAME " spin" STALLS " lock" STALLS "; true")));
}

START_TEST(under_yama_a_game_can_name_the_daemon_as_its_ptracer)
{
    imitate_yama();
    assert_all_kinds_blamed(play(start(STALLING_GAME_BUILT),
                                 ARGV(STALLING_GAME, "ptracer", "spin" STALLS, "lock" STALLS)));
}

START_TEST(the_ptracer_slot_is_left_alone_while_no_stacks_are_taken)
{
    imitate_yama();
    struct rig rig = rig_start(STALLING_GAME_SETTINGS "stacks = false");
    stalling_game_install(STALLING_GAME_BUILT);
    play(rig, ARGV(STALLING_GAME, "ptracer", "nothing:1500"));
    /* The imitation makes this file for each PR_SET_PTRACER. */
    assert_lacks(RUN_OK("ls", getenv("HOME")), "ptracer-");
}

START_TEST(under_wine_the_ptracer_slot_is_left_alone)
{
    imitate_yama();
    struct rig rig = start(STALLING_GAME_BUILT);
    ck_assert_int_eq(symlink(STALLING_GAME, "wine64-preloader"), 0);
    play(rig, ARGV("./wine64-preloader", "ptracer", "nothing:1500"));
    assert_lacks(RUN_OK("ls", getenv("HOME")), "ptracer-");
}

START_TEST(under_wine_a_small_signal_stack_is_kept_and_the_timer_given_up)
{
    test_needs_plain_build();
    test_needs_stacks();
    refuse_perf();
    struct rig rig = start(STALLING_GAME_BUILT);
    ck_assert_int_eq(symlink(STALLING_GAME, "wine"), 0);
    assert_missing(play(rig, ARGV("./wine", "signal_stack", "timer", "spin" STALLS)), "spin",
                   "perf_refused");
}

struct address_range {
    unsigned long start, size;
};

static int find_libc_code(struct dl_phdr_info *module, size_t size, void *out)
{
    (void)size;
    for (int i = 0; strstr(module->dlpi_name, "/libc.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            *(struct address_range *)out =
                (struct address_range){module->dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return 0;
}

/* As Wine does while Windows code runs. Here a system call from elsewhere is fatal. */
static void stall_with_system_calls_from_libc_only(void *unused)
{
    (void)unused;
    hiccup_init("game", "1");
    hiccup_allow_stacks(HICCUP_STACKS_TIMER);
    WAIT_UNTIL(hiccup_frame_submit(MS(5), MS(5)) && handles_sigurg());
    struct address_range libc = {0};
    dl_iterate_phdr(find_libc_code, &libc);
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, libc.start, libc.size, NULL) != 0)
        _exit(ENOSYS);
    struct tms used;
    times(&used);
    for (clock_t end = used.tms_utime + used.tms_stime + sysconf(_SC_CLK_TCK) / 5;
         used.tms_utime + used.tms_stime < end;)
        times(&used);
    _exit(0);
}

START_TEST(the_timer_makes_no_system_call_that_wine_would_trap)
{
    test_needs_plain_build();
    test_needs_stacks();
    refuse_perf();
    struct rig rig = rig_start("");
    int status = process_wait(process_fork(stall_with_system_calls_from_libc_only, NULL));
    rig_stop(&rig);
    if (status == ENOSYS)
        test_skip("needs syscall user dispatch");
    ck_assert_int_eq(status, 0);
}

START_TEST(a_game_in_bubblewrap_has_stacks_and_files)
{
    test_needs_stacks();
    test_needs_program("bwrap");
    struct rig rig = rig_start(STALLING_GAME_SETTINGS "file_names = true");
    stalling_game_install(STALLING_GAME_BUILT);
    const char *command = test_printf(
        "exec bwrap --unshare-user --unshare-pid --ro-bind /usr /usr --ro-bind-try /lib /lib "
        "--ro-bind-try /lib64 /lib64 --bind \"$HOME\" \"$HOME\" --bind . /app --chdir /app \"$@\"");
    if (RUN("sh", "-c", command, "sh", "true").status != 0)
        test_skip("bubblewrap cannot make its namespaces here");
    json_t *hiccups = play(rig, ARGV("sh", "-c", command, "sh", "/app/game", "spin" STALLS,
                                     "lock" STALLS, "file" STALLS));
    assert_all_kinds_blamed(hiccups);
    ck_assert_str_eq(get_text(assert_blamed(hiccups, "file", "planted_file"), "hiccup_file"),
                     "assets/level 1.pak");
}

static const char *const other_builds[] = {"-m32 -idirafter /usr/include/x86_64-linux-gnu",
                                           "-static", "-no-pie -fno-omit-frame-pointer"};

START_TEST(a_game_that_is_built_in_another_way_has_stacks)
{
    test_needs_plain_build();
    test_needs_stacks();
    test_write_file("empty.c", "#include <errno.h>\nint main(void) { return 0; }");
    if (RUN("sh", "-c", test_printf("cc %s empty.c && ./a.out", other_builds[_i])).status != 0)
        test_skip("this machine cannot build and run such a program");
    RUN_OK("sh", "-c",
           test_printf("cc -O2 %s -D_GNU_SOURCE -pthread -o built -I" SOURCE_DIR " -I" SOURCE_DIR
                       "/client/include " STALLING_GAME_SOURCE " " SOURCE_DIR "/client/core/*.c",
                       other_builds[_i]));
    json_t *hiccups =
        play(start(sandbox_path("built")), ARGV(STALLING_GAME, "spin" STALLS, "lock" STALLS));
    assert_blamed(hiccups, "spin", "planted_spin");
    /* In a static build, libc's functions are the game's too. */
    size_t index, found = 0;
    json_t *event;
    json_array_foreach (hiccups, index, event)
        found += strstr(stalling_game_functions(event, "hiccup_stack"), "planted_lock") &&
                 strstr(stalling_game_functions(event, "hiccup_holder_stack"), "holds_the_lock");
    ck_assert_msg(found, "%s", json_dumps(hiccups, 0));
}

START_TEST(a_game_with_the_first_releases_client_has_stacks)
{
    test_needs_stacks();
    /* Long enough for the sampler to start on a busy machine. */
    struct rig rig = rig_start("hang_after = 4s");
    struct old_game game = old_game_start("old");
    OLD_GAME_CALL(&game, "frames 3 5", "flush");
    assert_contains(get_text(rig_event(&rig, "hang", 0), "hiccup_modules"), "game:elf:");
    old_game_exit(&game);
    rig_stop(&rig);
}

START_TEST(a_game_under_the_layer_has_stacks)
{
    const char *game = BUILD_DIR "/tests/mocks/layer/mock_game_64";
    test_needs_plain_build();
    test_needs_file(game);
    test_needs_stacks();
    struct rig rig = rig_start("");
    RUN_OK(game, BUILD_DIR "/lib/hiccup/libVkLayer_hiccup_64.so", "game_sleeps");
    assert_contains(test_keep(json_dumps(stalling_game_hiccups(&rig, 0), 0)), ":mock_game_64");
    rig_stop(&rig);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, without_perf_only_running_threads_lack_their_stacks);
    tcase_add_test(quick, the_timer_brings_back_running_stacks_and_disturbs_no_call_or_fiber);
    tcase_add_test(quick, the_timer_does_not_overflow_a_crash_handlers_small_stack);
    tcase_add_test(quick, timer_samples_do_not_crowd_out_the_requests_to_a_sampler_that_is_behind);
    tcase_add_test(quick, the_client_takes_the_signal_only_if_it_is_allowed_needed_and_free);
    tcase_add_test(quick, run_offers_the_timer_and_turns_it_on);
    tcase_add_test(quick, run_offers_a_private_daemon_in_place_of_one_that_takes_no_stacks);
    tcase_add_test(quick, under_yama_a_sleeping_thread_is_denied_and_status_says_what_to_do);
    tcase_add_test(quick, under_yama_the_launcher_does_the_reads);
    tcase_add_test(quick, under_yama_a_game_can_name_the_daemon_as_its_ptracer);
    tcase_add_test(quick, the_ptracer_slot_is_left_alone_while_no_stacks_are_taken);
    tcase_add_test(quick, under_wine_the_ptracer_slot_is_left_alone);
    tcase_add_test(quick, under_wine_a_small_signal_stack_is_kept_and_the_timer_given_up);
    tcase_add_test(quick, the_timer_makes_no_system_call_that_wine_would_trap);
    tcase_add_test(quick, a_game_in_bubblewrap_has_stacks_and_files);
    tcase_add_loop_test(quick, a_game_that_is_built_in_another_way_has_stacks, 0,
                        COUNT_OF(other_builds));
    tcase_add_test(quick, a_game_under_the_layer_has_stacks);
    tcase_add_test(quick, a_game_with_the_first_releases_client_has_stacks);
}
