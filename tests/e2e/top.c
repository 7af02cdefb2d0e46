/* `hiccup top` on a real terminal: a tmux server of the test's own. */
#include <hiccup.h>
#include <poll.h>
#include <sys/mman.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/message.h"
#include "common/base/socket.h"
#include "tests/support/stalling_game.h"

#define TMUX(...) RUN("tmux", "-u", "-S", "tmux.sock", __VA_ARGS__)
#define PRESS(...) ck_assert_int_eq(TMUX("send-keys", __VA_ARGS__).status, 0)

/* As tmux gives them back. */
#define GREEN "\033[38;5;35m"
#define YELLOW "\033[38;5;178m"
#define RED "\033[38;5;203m"

/* `settings` are variables for its environment, in the shell's syntax. */
static void open_top(const char *settings)
{
    test_needs_program("tmux");
    unsetenv("TMUX");
    unsetenv("NO_COLOR");
    setenv("LC_ALL", "C.UTF-8", 1);
    test_write_file("tmux.conf", "set -g status off\nset -g default-terminal screen-256color\n");
    process_start(ARGV("tmux", "-u", "-S", "tmux.sock", "-f", "tmux.conf", "-D"), NULL, NULL);
    WAIT_UNTIL(TMUX("-N", "set-option", "-s", "escape-time", "0").status == 0);
    const char *script = test_printf(
        "trap : INT; %s '%s' top -d 0.05; echo \"ended with $?\"; read -r _", settings, HICCUP);
    ck_assert_int_eq(TMUX("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script).status,
                     0);
}

/* Single spaces, so that a test need not know each column's width. */
static const char *squeezed(const char *text)
{
    char *copy = test_keep(xstrdup(text)), *out = copy;
    for (; *text; text++)
        if (text[0] != ' ' || text[1] != ' ')
            *out++ = *text;
    *out = '\0';
    return copy;
}

static const char *screen(void)
{
    return squeezed(TMUX("capture-pane", "-p").out);
}

static const char *coloured_screen(void)
{
    return squeezed(TMUX("capture-pane", "-p", "-e").out);
}

/* Waits until the screen has all these parts, and returns it. */
static const char *await_all(const char *const parts[])
{
    uint64_t deadline_ns = monotonic_ns() + PATIENCE_S * NS_PER_S;
    for (;; usleep(30000)) {
        const char *text = screen(), *const *part = parts;
        while (*part && strstr(text, *part))
            part++;
        if (!*part)
            return text;
        if (monotonic_ns() > deadline_ns)
            test_fail("\"%s\" never showed on:\n%s", *part, text);
    }
}
#define AWAIT(...) await_all(ARGV(__VA_ARGS__))

static void resize(int columns, int rows)
{
    TMUX("resize-window", "-x", test_printf("%d", columns), "-y", test_printf("%d", rows));
}

static void quit_top(const char *key)
{
    PRESS(key);
    AWAIT("ended with 0");
    TMUX("kill-server");
}

static void stall(int cause, double ms)
{
    hiccup_note_stall(cause, MS(ms - 10));
    play_frames(1, MS(ms));
}

/* 2.12 s of play. */
static struct rig start_game(const char *app, const char *settings)
{
    struct rig rig = rig_start(settings);
    hiccup_init(app, "1.2");
    hiccup_set_string("scene", "harbour");
    play_frames(150, MS(10));
    stall(HICCUP_CAUSE_SHADER, 120);
    play_frames(50, MS(10));
    return rig;
}

static void finish(struct rig *rig)
{
    quit_top("q");
    hiccup_shutdown();
    rig_stop(rig);
}

START_TEST(shows_the_open_window_at_80_by_24)
{
    struct rig rig = start_game("pirates", "");
    open_top("");
    AWAIT(test_printf("▸ pirates 1.2 %d 94.8 10.0 1 ", getpid()), "window: 2.1 of 15 s",
          "94.8 fps 1% low 21.4", "scene harbour", "120 ms shader █", "50 ms ┄┄┄",
          "Frame 10.5 10.0 10.0 10.0 120.0 1", "GPU - - - - - -", "1 shader", "120.0 ms ● shader",
          "Delivery ● ok, last sent", receiver_url(rig.receiver), "q quit");
    stall(HICCUP_CAUSE_IO, 300);
    play_frames(20, MS(10));
    AWAIT("1 io 1 shader", "300.0 ms ● io", "no frame: ");
    hiccup_pause(HICCUP_LOADING);
    AWAIT("paused: loading");
    finish(&rig);
}
END_TEST

START_TEST(names_a_culprit_by_address_or_with_symbols_by_function_and_line)
{
    test_needs_stacks();
    struct rig rig = rig_start(STALLING_GAME_SETTINGS);
    stalling_game_install(STALLING_GAME_BUILT);
    if (_i)
        RUN_OK("objcopy", "--only-keep-debug", STALLING_GAME_BUILT, "game.debug");
    pid_t game = process_start(ARGV(STALLING_GAME, "sleep:200:1000"), NULL, NULL);
    open_top("");
    AWAIT(_i ? "● blocked planted_sleep at stalling_game.c:" : "● blocked game+0x");
    quit_top("q");
    kill(game, SIGKILL);
    rig_stop(&rig);
}
END_TEST

START_TEST(keeps_the_last_window_until_the_next_has_something_to_show)
{
    struct rig rig = start_game("pirates", "interval = 3s");
    open_top("");
    AWAIT("window: 2.1 of 3 s");
    play_frames(1, MS(890));
    play_frames(20, MS(20));
    AWAIT("previous window: ");
    assert_lacks(screen(), "50.0 fps");
    play_frames(40, MS(20));
    AWAIT("─ window: 1.2 of 3 s", "50.0 fps", "none in this window");
    finish(&rig);
}
END_TEST

START_TEST(survives_any_size)
{
    struct rig rig = start_game("pirates", "");
    open_top("");
    AWAIT("94.8 fps");
    resize(200, 60);
    AWAIT("This game times no passes.", "94.8 fps", "────────────────────────────── window");
    resize(30, 5);
    AWAIT("Needs 40x10");
    resize(1, 1);
    resize(40, 10);
    AWAIT("pirates 1.2", "94.8 fps", "Delivery", "q quit");
    resize(80, 24);
    AWAIT("120 ms shader █", "Resident", "GPU passes ─", "q quit");
    finish(&rig);
}
END_TEST

static bool reconnected(void)
{
    hiccup_frame_submit(MS(10), MS(10));
    return hiccup_flush(1000) == 0;
}

START_TEST(waits_for_the_daemon_and_outlasts_its_restart)
{
    open_top("");
    AWAIT("Waiting for the daemon.", "hiccupd is not running");
    struct rig rig = rig_start("");
    AWAIT("No game is running.", "0 games");
    hiccup_init("pirates", "1.2");
    play_frames(150, MS(10));
    AWAIT("pirates 1.2", "100.0 fps");

    rig_kill_daemon(&rig);
    assert_lacks(AWAIT("hiccupd is not running", "q quit"), "pirates");
    rig_start_daemon(&rig);
    WAIT_UNTIL(reconnected());
    AWAIT("pirates 1.2", "100.0 fps");

    process_freeze(rig.daemon);
    AWAIT("the daemon did not answer within 2 s");
    kill(rig.daemon, SIGCONT);
    AWAIT("pirates 1.2");
    hiccup_shutdown();
    AWAIT("No game is running.");
    finish(&rig);
}
END_TEST

START_TEST(ends_with_its_terminal_although_sighup_is_ignored)
{
    open_top("trap '' HUP; echo $$ >pid; exec");
    AWAIT("Waiting for the daemon.");
    const char *program = test_printf("/proc/%ld/exe", strtol(test_read_file("pid"), NULL, 10));
    ck_assert_int_eq(access(program, F_OK), 0);
    TMUX("kill-server");
    WAIT_UNTIL(access(program, F_OK) != 0);
}
END_TEST

START_TEST(says_why_delivery_fails)
{
    struct rig rig = rig_start("");
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 503});
    hiccup_init("pirates", "1.2");
    play_frames(1, MS(10));
    open_top("");
    AWAIT("Delivery ● retrying, next try in ", "503");
    receiver_heal(rig.receiver);
    finish(&rig);
}
END_TEST

START_TEST(names_cannot_steer_the_terminal)
{
    struct rig rig = start_game("\033[2J\033]2;owned\a%s%n\r\n", "");
    hiccup_set_string("scene",
                      "\xc2\x9b"
                      "31m\xe2\x80\xae\xff港の夜港の夜港の夜港の夜港の夜港の夜港の夜港の夜港の夜");
    play_frames(1, MS(10));
    open_top("");
    AWAIT("─ �[2J�]2;owned�%s%n�� ─", "scene �31m��港の夜", "…\n", "q quit");
    assert_lacks(TMUX("display-message", "-p", "#{pane_title}").out, "owned");
    finish(&rig);
}
END_TEST

START_TEST(is_plain_ascii_in_the_c_locale_with_no_color)
{
    struct rig rig = start_game("café", "");
    open_top("LC_ALL=C NO_COLOR=1");
    for (const char *byte = AWAIT("> caf? 1.2", "120 ms shader #", "Delivery * ok"); *byte; byte++)
        ck_assert_uint_lt((unsigned char)*byte, 0x80);
    assert_lacks(coloured_screen(), "[38;");
    quit_top("C-c");
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

START_TEST(needs_a_terminal_or_json)
{
    struct outcome outcome = RUN(HICCUP, "top");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "needs a terminal; 'hiccup top --json'");
    outcome = RUN(HICCUP, "top", "--json");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "hiccupd is not running");
    ck_assert_int_eq(RUN(HICCUP, "top", "--delay", "0").status, 2);

    struct rig rig = start_game("pirates", "");
    json_t *live = json_loads(RUN_OK(HICCUP, "top", "--json"), 0, NULL);
    json_t *game = json_array_get(get_member(live, "games"), 0);
    ck_assert_str_eq(get_text(game, "app"), "pirates");
    ck_assert_int_eq(get_int(get_member(game, "window"), "present_samples_amount"), 201);
    json_decref(live);
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

START_TEST(refuses_a_terminal_that_cannot_draw)
{
    const char *type = _i ? "dumb" : "no-such-terminal";
    open_top(test_printf("TERM=%s", type));
    AWAIT(test_printf("cannot draw on a terminal of type '%s'", type), "ended with 1");
    TMUX("kill-server");
}
END_TEST

START_TEST(shows_the_vulkan_example_s_passes_and_barriers)
{
    const char *game = BUILD_DIR "/examples/vulkan_game";
    test_needs_file(game);
    if (RUN(game, "--frames", "1").status == 77)
        test_skip("needs Vulkan");
    struct rig rig = rig_start("");
    open_top("");
    pid_t pid = process_start(ARGV(game, "--seconds", "600", "--fps", "10", "--heavy-every", "0",
                                   "--stats", "--barriers"),
                              "game.log", "game.log");
    AWAIT("vulkan-game 1.0", " layers ", "4.00x!!", " sky ", "1.00x\n");
    PRESS("3", "f");
    AWAIT("Barriers: redundant", "▸ layers particles", "before SHADER_READ @VERTEX_SHADER");
    kill(pid, SIGTERM);
    process_wait(pid);
    finish(&rig);
}
END_TEST

/* ---- Against a stand-in for the daemon, for figures that no driver gives on demand ---- */

static void answer_always(void *answer)
{
    struct proto_address address = {0};
    snprintf(address.name, sizeof address.name, "%s", getenv("HICCUP_SOCKET"));
    struct pollfd waiting = {.fd = socket_listen(&address, 0600), .events = POLLIN};
    poll(&waiting, 1, -1);
    waiting.fd = accept(waiting.fd, NULL, NULL);
    for (struct message request; poll(&waiting, 1, -1) && !message_receive(waiting.fd, &request);) {
        int fd = memfd_create("answer", 0);
        file_write(fd, answer, strlen(answer));
        lseek(fd, 0, SEEK_SET);
        proto_send(waiting.fd, PROTO_REPLY, 0, NULL, fd);
        close(fd);
    }
}

/* The games are written with ' for ". */
static void open_top_on(const char *games)
{
    char *answer = test_keep(xprintf("{'games':[%s]}", games));
    for (char *quote; (quote = strchr(answer, '\''));)
        *quote = '"';
    open_top("");
    process_fork(answer_always, answer);
}

START_TEST(overdraw_is_green_to_1_5_and_yellow_to_3)
{
    open_top_on("{'gpu_passes':[{'name':'a','overdraw':1.5},{'name':'b','overdraw':1.51},"
                "{'name':'c','overdraw':3},{'name':'\\u001b[2Jd','overdraw':3.01},"
                "{'name':'compute','mean_time':1e300,'max_time':2}]}");
    PRESS("2");
    AWAIT("a - - 1.50x\n", "b - - 1.51x!\n", "c - - 3.00x!\n", "�[2Jd - - 3.01x!!\n",
          "compute - 2.0 -\n");
    const char *text = coloured_screen();
    assert_contains(text, GREEN "1.50x");
    assert_contains(text, YELLOW "1.51x");
    assert_contains(text, YELLOW "3.00x");
    assert_contains(text, RED "3.01x");
    quit_top("q");
}
END_TEST

START_TEST(barriers_are_filtered_searched_and_scrolled)
{
    static const char *const verdicts[] = {"redundant", "guards_write", "changes_state",
                                           "changes_state"};
    struct buffer list = {0};
    for (int i = 0; i < 256; i++)
        buffer_printf(&list, "%s{'pass':'%s','resource':'image%d','after':'A%d','verdict':'%s'}",
                      i ? "," : "", i < 8 ? "Quads" : "main", i, i, verdicts[i % 4]);
    open_top_on(test_printf("{'barriers':[%s],'barriers_left_out':9}", list.data));
    buffer_free(&list);
    PRESS("3");
    AWAIT("Barriers: all", "256 of 256; 9 more not kept", "▸ Quads image0");
    PRESS("NPage", "NPage", "Down", "Down", "Up");
    AWAIT("▸ main image21", "after A21");
    PRESS("f");
    AWAIT("Barriers: redundant", " 64 of 256");
    PRESS("f");
    AWAIT("Barriers: same state", " 128 of 256");
    PRESS("f", "/", "quadx", "BSpace", "Enter");
    AWAIT("Barriers: changes state, with quad ", " 4 of 256", "▸ Quads image2");
    PRESS("Escape");
    AWAIT("Barriers: all ─", "256 of 256");
    quit_top("q");
}
END_TEST

START_TEST(every_one_of_many_games_can_be_chosen)
{
    struct buffer list = {0};
    for (int i = 0; i < 30; i++)
        buffer_printf(&list, "%s{'app':'game%d','session_id':'%d','window':{'fps':%d}}",
                      i ? "," : "", i, i, 100 + i);
    open_top_on(list.data);
    buffer_free(&list);
    AWAIT("30 games", "▸ game0 ", " game3 ", "100.0 fps");
    PRESS("Up");
    AWAIT("▸ game29 ", "129.0 fps");
    PRESS("Tab", "Tab", "Down");
    AWAIT("▸ game2 ", "102.0 fps");
    quit_top("q");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, shows_the_open_window_at_80_by_24);
    tcase_add_loop_test(quick, names_a_culprit_by_address_or_with_symbols_by_function_and_line, 0,
                        2);
    tcase_add_test(quick, keeps_the_last_window_until_the_next_has_something_to_show);
    tcase_add_test(quick, survives_any_size);
    tcase_add_test(quick, waits_for_the_daemon_and_outlasts_its_restart);
    tcase_add_test(quick, ends_with_its_terminal_although_sighup_is_ignored);
    tcase_add_test(quick, says_why_delivery_fails);
    tcase_add_test(quick, names_cannot_steer_the_terminal);
    tcase_add_test(quick, is_plain_ascii_in_the_c_locale_with_no_color);
    tcase_add_test(quick, needs_a_terminal_or_json);
    tcase_add_loop_test(quick, refuses_a_terminal_that_cannot_draw, 0, 2);
    tcase_add_test(quick, shows_the_vulkan_example_s_passes_and_barriers);
    tcase_add_test(quick, overdraw_is_green_to_1_5_and_yellow_to_3);
    tcase_add_test(quick, barriers_are_filtered_searched_and_scrolled);
    tcase_add_test(quick, every_one_of_many_games_can_be_chosen);
}
