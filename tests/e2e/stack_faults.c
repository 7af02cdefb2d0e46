/* What can go wrong while stacks are taken: to the game's files, the game, and the sampler. */
#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/sampler/sandbox.h"
#include "tests/support/stalling_game.h"

static struct rig start(const char *settings)
{
    test_needs_stacks();
    struct rig rig = rig_start(test_printf(STALLING_GAME_SETTINGS "%s", settings));
    stalling_game_install(STALLING_GAME_BUILT);
    return rig;
}

static void build_plugin(void)
{
    test_write_file("plugin.c", "void stall(int (*has_work)(void))"
                                "{ while (has_work()) for (volatile int i = 0; i < 99999; i++); }");
    RUN_OK("cc", "-O2", "-shared", "-fPIC", "-s", "-o", "plugin.so", "plugin.c");
}

START_TEST(a_library_that_is_unloaded_before_the_frame_ends_is_still_named)
{
    struct rig rig = start("");
    build_plugin();
    RUN_OK(STALLING_GAME, "plugin" STALLS);
    json_t *event = assert_blamed(stalling_game_hiccups(&rig, 0), "plugin", "planted_plugin");
    assert_contains(stalling_game_functions(event, "hiccup_stack"), "plugin.so planted_plugin");
    rig_stop(&rig);
}

/* Overwrites what the dynamic loader does not read: the unwind tables, and the section headers. */
static void scribble_on_plugin(uint64_t *seed)
{
    int fd = open("plugin.so", O_RDWR);
    Elf64_Ehdr header;
    Elf64_Phdr segment = {0};
    ck_assert_int_eq(read(fd, &header, sizeof header), sizeof header);
    while (segment.p_type != PT_GNU_EH_FRAME)
        ck_assert_int_eq(read(fd, &segment, sizeof segment), sizeof segment);
    for (int i = 0; i < 24; i++) {
        uint8_t noise = (uint8_t)test_random(seed);
        uint64_t offset = i % 2 ? segment.p_offset + test_random_below(seed, 128)
                                : header.e_shoff + test_random_below(seed, 1024);
        ck_assert_int_eq(pwrite(fd, &noise, 1, (off_t)offset), 1);
    }
    close(fd);
}

START_TEST(a_scribbled_library_harms_neither_the_game_nor_the_daemon)
{
    struct rig rig = start("");
    uint64_t seed = 1;
    size_t sessions = 3;
    build_plugin();
    for (size_t session = 0; session < sessions; session++) {
        scribble_on_plugin(&seed);
        RUN_OK(STALLING_GAME, "plugin:100");
        json_t *event = json_array_get(stalling_game_hiccups(&rig, session), 0);
        ck_assert(json_object_get(event, "hiccup_stack") ||
                  json_object_get(event, "hiccup_stack_missing"));
    }
    RUN_OK(STALLING_GAME, "sleep" STALLS);
    assert_blamed(stalling_game_hiccups(&rig, sessions), "sleep", "planted_sleep");
    rig_stop(&rig);
}

START_TEST(a_debugger_can_attach_to_a_game_that_is_being_sampled)
{
    struct rig rig = start("");
    pid_t game = process_start(ARGV(STALLING_GAME, "spin:1500", "sleep" STALLS), NULL, NULL);
    rig_event(&rig, "session_start", 0);
    for (int i = 0; i < 10; i++) {
        usleep(50000);
        ck_assert_int_eq(ptrace(PTRACE_SEIZE, game, NULL, NULL), 0);
        ck_assert_int_eq(ptrace(PTRACE_INTERRUPT, game, NULL, NULL), 0);
        ck_assert_int_eq(waitpid(game, NULL, 0), game);
        usleep(10000);
        ck_assert_int_eq(ptrace(PTRACE_DETACH, game, NULL, NULL), 0);
    }
    ck_assert_int_eq(process_wait(game), 0);
    assert_blamed(stalling_game_hiccups(&rig, 0), "sleep", "planted_sleep");
    rig_stop(&rig);
}

static bool newest_hiccup_has_stack(const struct rig *rig, size_t after)
{
    json_t *events = receiver_wait(rig->receiver, "hiccup", after + 1);
    json_t *newest = json_array_get(events, json_array_size(events) - 1);
    return json_object_get(get_member(newest, "properties"), "hiccup_stack");
}

static const int sampler_signals[] = {SIGKILL, SIGSTOP};

START_TEST(a_sampler_that_dies_or_freezes_is_replaced_and_no_hiccup_is_lost)
{
    struct rig rig = start("");
    pid_t game = process_start(ARGV(STALLING_GAME, "sleep:100:100000"), NULL, NULL), first;
    WAIT_UNTIL((first = sampler_of(rig.daemon)));
    kill(first, sampler_signals[_i]);
    WAIT_UNTIL(sampler_of(rig.daemon) && sampler_of(rig.daemon) != first);
    size_t seen = json_array_size(receiver_events(rig.receiver, "hiccup"));
    WAIT_UNTIL(newest_hiccup_has_stack(&rig, seen));
    kill(game, SIGKILL);
    process_wait(game);

    json_t *hiccups = stalling_game_hiccups(&rig, 0), *events = receiver_events(rig.receiver, NULL);
    json_t *event;
    json_int_t balance = 0;
    size_t index;
    json_array_foreach (hiccups, index, event)
        balance += get_int(event, "hiccup_count");
    json_array_foreach (events, index, event)
        balance -= json_integer_value(
            json_object_get(get_member(event, "properties"), "present_hiccups_in_thousand_frames"));
    ck_assert_int_eq(balance, 0);
    WAIT_UNTIL(!sampler_of(rig.daemon));
    rig_stop(&rig);
}

START_TEST(there_is_no_sampler_for_a_player_who_has_denied_consent)
{
    struct rig rig = start("");
    pid_t game =
        process_start(ARGV(STALLING_GAME, "nothing:1500", "deny", "sleep:100:100000"), NULL, NULL);
    WAIT_UNTIL(sampler_of(rig.daemon));
    WAIT_UNTIL(!sampler_of(rig.daemon));
    kill(game, SIGKILL);
    process_wait(game);
    rig_stop(&rig);
}

START_TEST(there_is_no_sampler_for_a_game_that_is_turned_off)
{
    struct rig rig = start("[app:stalling]\nenabled = false");
    pid_t game = process_start(ARGV(STALLING_GAME, "sleep:100:100000"), NULL, NULL);
    WAIT_UNTIL(strstr(RUN(HICCUP, "status").out, "stalling is turned off"));
    ck_assert_int_eq(sampler_of(rig.daemon), 0);
    kill(game, SIGKILL);
    process_wait(game);
    rig_stop(&rig);
}

START_TEST(forgetting_a_player_deletes_the_links_to_games_and_nothing_else)
{
    struct rig rig = start("");
    RUN_OK(STALLING_GAME, "sleep" STALLS);
    const char *home = getenv("HOME");
    WAIT_UNTIL(*RUN_OK("find", home, "-lname", "*/Game/game"));
    const char *link = RUN_OK("find", home, "-lname", "*/Game/game", "-printf", "%p");
    const char *foreign = test_printf("%s.mine", link);
    RUN_OK("ln", "-s", "elsewhere", foreign);
    RUN_OK(HICCUP, "forget");
    ck_assert_str_eq(RUN_OK("find", home, "-path", "*/modules/*", "-printf", "%p"), foreign);
    rig_stop(&rig);
}

static void try_what_is_forbidden(void *context)
{
    (void)context;
    bool confined = sandbox_confine() == 0 && open("/proc/self/maps", O_RDONLY) >= 0 &&
                    open("new", O_WRONLY | O_CREAT, 0600) < 0 && open("/dev/null", O_RDWR) < 0 &&
                    socket(AF_UNIX, SOCK_STREAM, 0) < 0 && fork() < 0 && kill(0, 0) < 0;
    void *volatile large = malloc((size_t)100 * MIB);
    _exit(!confined || large);
}

START_TEST(the_sandbox_allows_reading_and_little_else)
{
    test_needs_plain_build();
    ck_assert_int_eq(process_wait(process_fork(try_what_is_forbidden, NULL)), 0);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_library_that_is_unloaded_before_the_frame_ends_is_still_named);
    tcase_add_test(quick, a_scribbled_library_harms_neither_the_game_nor_the_daemon);
    tcase_add_test(quick, a_debugger_can_attach_to_a_game_that_is_being_sampled);
    tcase_add_loop_test(quick, a_sampler_that_dies_or_freezes_is_replaced_and_no_hiccup_is_lost, 0,
                        COUNT_OF(sampler_signals));
    tcase_add_test(quick, there_is_no_sampler_for_a_player_who_has_denied_consent);
    tcase_add_test(quick, there_is_no_sampler_for_a_game_that_is_turned_off);
    tcase_add_test(quick, forgetting_a_player_deletes_the_links_to_games_and_nothing_else);
    tcase_add_test(quick, the_sandbox_allows_reading_and_little_else);
}
