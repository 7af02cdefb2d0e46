/* The client when descriptors, memory or the daemon fail it, and what HICCUP_DEBUG says of that. */
#include <fcntl.h>
#include <hiccup.h>
#include <sys/resource.h>

#include "common/base/socket.h"
#include "tests/support/rig.h"

static int lowest_free_descriptor(void)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    return fd;
}

/* The limit is lifted again at once, since Check itself needs files and memory. */
static int init_under_limit(int resource, rlim_t value)
{
    struct rlimit before;
    getrlimit(resource, &before);
    setrlimit(resource, &(struct rlimit){value, before.rlim_max});
    int result = hiccup_init("game", "1");
    setrlimit(resource, &before);
    return result;
}

static void debug_into(int fd)
{
    setenv("HICCUP_DEBUG", "1", 1);
    ck_assert_int_eq(dup2(fd, STDERR_FILENO), STDERR_FILENO);
    close(fd);
}

static void debug_into_file(void)
{
    debug_into(open("debug", O_WRONLY | O_CREAT, 0600));
}

static void assert_frames_arrive(struct rig *rig)
{
    play_frames(3, MS(10));
    hiccup_shutdown();
    ck_assert_int_eq(get_int(rig_event(rig, "session_end", 0), "frames_total"), 3);
    rig_stop(rig);
}

START_TEST(a_limit_fails_init_and_leaves_nothing_behind)
{
    int free_fd = lowest_free_descriptor();
    ck_assert_int_eq(init_under_limit(RLIMIT_FSIZE, 4096), -EFBIG);
    ck_assert_int_eq(init_under_limit(RLIMIT_NOFILE, (rlim_t)free_fd), -EMFILE);
    /* A sanitizer would run out first. */
    if (!SANITIZED)
        ck_assert_int_eq(init_under_limit(RLIMIT_AS, 4096), -ENOMEM);
    ck_assert_uint_eq(hiccup_frame_submit(1, 1), 0);
    ck_assert_int_eq(lowest_free_descriptor(), free_fd);

    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    assert_frames_arrive(&rig);
}
END_TEST

START_TEST(a_closed_standard_stream_stays_closed)
{
    int free_fd = lowest_free_descriptor();
    close(STDIN_FILENO);
    ck_assert_int_lt(init_under_limit(RLIMIT_NOFILE, (rlim_t)free_fd), 0);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(open("/dev/null", O_RDONLY), STDIN_FILENO);
    struct rig rig = rig_start("");
    assert_frames_arrive(&rig);
}
END_TEST

START_TEST(with_no_descriptor_for_the_socket_it_connects_later)
{
    struct rig rig = rig_start("");
    debug_into_file();
    /* The shared memory takes the last one. */
    ck_assert_int_eq(init_under_limit(RLIMIT_NOFILE, (rlim_t)lowest_free_descriptor() + 1), 0);
    assert_contains(test_read_file("debug"), "the game has no free descriptor");
    assert_frames_arrive(&rig);
    assert_contains(test_read_file("debug"), "hiccup.sock: connected");
}
END_TEST

START_TEST(a_daemon_that_accepts_nobody_does_not_hold_up_the_game)
{
    struct proto_address address;
    ck_assert(proto_address_set(&address, sandbox_path("run/hiccup.sock"), ""));
    ck_assert_int_eq(listen(socket_listen(&address, 0600), 0), 0);
    ck_assert_int_ge(proto_connect(&address), 0);
    debug_into_file();
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_flush(-1), -ENOTCONN);
    ck_assert_str_eq(
        test_read_file("debug"),
        test_printf("hiccup: %s: the daemon is not accepting connections\n", address.name));
}
END_TEST

START_TEST(debugging_names_a_wrong_environment)
{
    debug_into_file();
    setenv("DO_NOT_TRACK", "1", 1);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    assert_contains(test_read_file("debug"), "DO_NOT_TRACK is set");
    unsetenv("DO_NOT_TRACK");
    setenv("HICCUP_SOCKET", test_printf("%0108d", 0), 1);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    assert_contains(test_read_file("debug"), "HICCUP_SOCKET: longer than 107 bytes");
}
END_TEST

START_TEST(debugging_names_a_lost_daemon_and_closed_descriptors)
{
    struct rig rig = rig_start("");
    debug_into_file();
    int memory_fd = lowest_free_descriptor();
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    rig_kill_daemon(&rig);
    rig_start_daemon(&rig);
    close(memory_fd);
    ck_assert_int_eq(hiccup_flush(-1), -ENOTCONN);
    assert_contains(test_read_file("debug"), "the daemon stopped or refused the game");
    assert_contains(test_read_file("debug"), "the game closed hiccup's descriptors");
    rig_stop(&rig);
}
END_TEST

START_TEST(debugging_into_a_full_or_broken_pipe_does_no_harm)
{
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    while (write(ends[1], "full", 4) > 0)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    if (_i)
        close(ends[0]);
    signal(SIGPIPE, SIG_DFL);
    debug_into(ends[1]);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_limit_fails_init_and_leaves_nothing_behind);
    tcase_add_test(quick, a_closed_standard_stream_stays_closed);
    tcase_add_test(quick, with_no_descriptor_for_the_socket_it_connects_later);
    tcase_add_test(quick, a_daemon_that_accepts_nobody_does_not_hold_up_the_game);
    tcase_add_test(quick, debugging_names_a_wrong_environment);
    tcase_add_test(quick, debugging_names_a_lost_daemon_and_closed_descriptors);
    tcase_add_loop_test(quick, debugging_into_a_full_or_broken_pipe_does_no_harm, 0, 2);
}
