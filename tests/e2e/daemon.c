/* hiccupd as a program: its sockets, reloading, idling, and what `hiccup status` says of it. */
#include <glob.h>
#include <hiccup.h>
#include <sched.h>
#include <sys/stat.h>

#include "cli/query/rpc.h"
#include "daemon/store/private.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static json_t *status(void)
{
    return test_keep(json_loads(RUN(HICCUP, "status", "--json").out, 0, NULL));
}

static bool diagnosis_is(const char *word)
{
    return !strcmp(get_text(status(), "diagnosis"), word);
}

static void reload(const struct rig *rig, const char *until_logged)
{
    size_t seen = strlen(rig_log());
    kill(rig->daemon, SIGHUP);
    WAIT_UNTIL(strstr(rig_log() + seen, until_logged));
}

START_TEST(a_reload_applies_to_running_games_and_a_bad_file_changes_nothing)
{
    struct rig rig = rig_start("interval = 1s");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    play_frames(100, MS(10));
    rig_configure(&rig, "interval = 2s");
    reload(&rig, "reloaded");
    play_frames(200, MS(10));
    rig_configure(&rig, "intervall = 3s");
    reload(&rig, "keeping the old settings");
    assert_contains(rig_log(), "intervall");
    play_frames(200, MS(10));
    hiccup_shutdown();
    for (size_t i = 0; i < 3; i++)
        assert_float(rig_event(&rig, "performance_report", i), "total_time", i ? 2 : 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_flush_ends_although_the_store_refuses_the_events)
{
    struct store *store = stock_open(STORE_OWNER);
    store_begin(store, STORE_WRITES);
    for (int i = 0; i < 1024; i++)
        store_set_consent(store, &(struct store_player){geteuid(), test_printf("game-%d", i)},
                          PROTO_CONSENT_GRANTED);
    ck_assert_int_eq(store_end(store, NULL), 0);
    store_close(store);

    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("one too many", "1"), 0);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    assert_contains(rig_log(), "has 1024 games");
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

static int ask_and_hang_up(const char *command, int timeout_ms)
{
    struct buffer answer = {0};
    cJSON *request = rpc_request(command);
    int fd = rpc_connect(NULL), error = rpc_ask(fd, request, timeout_ms, &answer);
    close(fd);
    cJSON_Delete(request);
    buffer_free(&answer);
    return error;
}

static struct rig start_on_a_stalled_disk(void)
{
    rig_preload_faults(true);
    struct rig rig = rig_start("");
    rig_preload_faults(false);
    ck_assert_int_eq(ask_and_hang_up("sync", PATIENCE_S * 1000), 0);
    ck_assert_int_eq(symlink("1", "disk-stalled"), 0);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    hiccup_shutdown();
    WAIT_UNTIL(access("disk-waited", F_OK) == 0);
    return rig;
}

START_TEST(the_live_view_and_a_reload_do_not_wait_for_a_stalled_store)
{
    struct rig rig = start_on_a_stalled_disk();
    for (int i = 0; i < 8; i++)
        ck_assert_int_eq(ask_and_hang_up("summary", 1), -ETIMEDOUT);
    ck_assert_int_eq(ask_and_hang_up("status", PATIENCE_S * 1000), 0);
    ck_assert_int_eq(ask_and_hang_up("live", PATIENCE_S * 1000), 0);
    reload(&rig, "reloaded");
    ck_assert_int_eq(unlink("disk-stalled"), 0);
    ck_assert_int_eq(ask_and_hang_up("summary", PATIENCE_S * 1000), 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(requests_that_tools_leave_behind_a_stalled_disk_are_limited)
{
    struct rig rig = start_on_a_stalled_disk();
    for (int i = 0; i < 64; i++)
        ck_assert_int_eq(ask_and_hang_up("sync", 1), -ETIMEDOUT);
    ck_assert_int_eq(ask_and_hang_up("status", PATIENCE_S * 1000), 0);
    ck_assert_int_eq(ask_and_hang_up("sync", PATIENCE_S * 1000), -EBUSY);
    ck_assert_int_eq(unlink("disk-stalled"), 0);
    WAIT_UNTIL(ask_and_hang_up("sync", PATIENCE_S * 1000) == 0);
    rig_stop(&rig);
}
END_TEST

/* Each frame is a window, and so many are more than one game's share of the queue. */
#define FLOOD_FRAMES 2500

static void flood_the_queue(const char *app)
{
    ck_assert_int_eq(hiccup_init(app, "1"), 0);
    for (int frame = 1; frame <= FLOOD_FRAMES; frame++) {
        hiccup_frame_gpu(hiccup_frame_submit(MS(15000), MS(15000)), MS(1));
        /* The daemon reads every ring before it answers. */
        if (frame % 500 == 0)
            ck_assert_int_eq(ask_and_hang_up("live", PATIENCE_S * 1000), 0);
    }
}

START_TEST(windows_past_a_games_share_of_the_queue_are_counted_as_lost)
{
    struct rig rig = start_on_a_stalled_disk();
    flood_the_queue("flood");
    assert_contains(rig_log(), "flood: lost 1 frames: the queue to the store is full");
    ck_assert_int_eq(unlink("disk-stalled"), 0);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    play_frames(1, MS(10));
    hiccup_shutdown();

    json_t *end = rig_event(&rig, "session_end", 1);
    json_int_t reports =
        (json_int_t)json_array_size(receiver_events(rig.receiver, "performance_report"));
    ck_assert_int_eq(get_int(end, "frames_reported"), reports);
    ck_assert_int_eq(get_int(end, "frames_lost"), FLOOD_FRAMES - reports);
    ck_assert_int_eq(get_int(end, "frames_missed"), FLOOD_FRAMES - reports);
    assert_account_balances(end);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_new_game_is_refused_past_its_users_share_of_the_queue)
{
    struct rig rig = start_on_a_stalled_disk();
    for (int game = 0; game < 7; game++) {
        assert_lacks(rig_log(), "came while the queue");
        flood_the_queue("flood");
        hiccup_shutdown();
    }
    assert_contains(rig_log(), "came while the queue to the store is full");
    rig_kill_daemon(&rig);
    rig_stop(&rig);
}
END_TEST

static long wake_ups(pid_t pid)
{
    glob_t threads;
    ck_assert_int_eq(glob(test_printf("/proc/%d/task/*", pid), 0, NULL, &threads), 0);
    long count = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        count += process_status((pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10),
                                "voluntary_ctxt_switches");
    globfree(&threads);
    return count;
}

static bool sleeps_for_2_s(pid_t pid)
{
    long before = wake_ups(pid);
    usleep(2100000);
    return wake_ups(pid) == before;
}

START_TEST(with_no_games_and_nothing_to_send_it_never_wakes)
{
    if (SANITIZED)
        test_skip("a sanitizer has a thread of its own");
    struct rig rig = rig_start("interval = 1s");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    play_frames(150, MS(10));
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);
    usleep(200000);
    WAIT_UNTIL(sleeps_for_2_s(rig.daemon));
    rig_stop(&rig);
}
END_TEST

static void edit_checkpoints(const char *patch)
{
    struct store *store = stock_open(STORE_OWNER);
    db_script(store_begin(store, STORE_WRITES),
              test_printf("UPDATE checkpoints SET json = json_patch(json, '%s')", patch));
    ck_assert_int_eq(store_end(store, NULL), 0);
    store_close(store);
}

/* The game makes no call while the daemon restarts, so it does not connect again by itself. */
static struct rig restart_with_checkpoint(const char *patch)
{
    struct rig rig = rig_start("interval = 1s\nhang_after = 0");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    play_frames(130, MS(10));
    rig_stop_daemon(&rig);
    edit_checkpoints(patch);
    rig_start_daemon(&rig);
    return rig;
}

START_TEST(a_game_outside_the_pid_namespace_is_awaited_without_waking)
{
    struct rig rig = restart_with_checkpoint("{\"pid\":0}");
    WAIT_UNTIL(SANITIZED || sleeps_for_2_s(rig.daemon));
    hiccup_shutdown();
    ck_assert_str_eq(get_text(rig_event(&rig, "session_end", 0), "end_reason"), "exit");
    rig_stop(&rig);
}
END_TEST

START_TEST(another_boot_or_another_process_with_its_pid_proves_that_a_game_has_gone)
{
    struct rig rig =
        restart_with_checkpoint(_i ? "{\"start_ticks\":1}" : "{\"pid\":0,\"boot_id\":\"earlier\"}");
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_str_eq(get_text(end, "end_reason"), "unknown");
    ck_assert_int_eq(get_int(end, "frames_tail"), 30);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_saved_window_from_under_a_denial_is_not_reported)
{
    struct rig rig = restart_with_checkpoint("{\"start_ticks\":1,\"denied_through\":101}");
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_discarded"), 30);
    ck_assert_ptr_null(json_object_get(end, "samples_amount"));
    assert_account_balances(end);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_goes_on_from_its_receipt_if_its_checkpoint_is_unreadable)
{
    struct rig rig = restart_with_checkpoint("{\"source\":99}");
    assert_contains(rig_log(), "is unreadable");
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_reported"), 100);
    ck_assert_int_eq(get_int(end, "frames_tail"), 30);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "performance_report")), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_socket_that_is_taken_or_is_a_file_is_left_alone)
{
    struct rig rig = rig_start("");
    struct outcome second = RUN(HICCUPD, "--state-dir", sandbox_path("other"));
    ck_assert_int_eq(second.status, 1);
    assert_contains(second.err, "another daemon or file is there");
    ck_assert(diagnosis_is("no_game"));
    rig_stop(&rig);
    ck_assert_int_ne(access("run/hiccup.sock", F_OK), 0);

    test_write_file("run/hiccup.sock", "precious");
    ck_assert_int_eq(RUN(HICCUPD).status, 1);
    ck_assert_str_eq(test_read_file("run/hiccup.sock"), "precious");
}
END_TEST

START_TEST(without_hiccup_socket_it_is_found_by_path_or_by_abstract_name)
{
    /* Abstract names belong to the network namespace, and a real daemon may have ours. */
    if (unshare(CLONE_NEWNET) != 0)
        test_skip("needs a network namespace");
    unsetenv("HICCUP_SOCKET");
    pid_t daemon = process_start(ARGV(HICCUPD), "hiccupd.log", "hiccupd.log");
    WAIT_UNTIL(strstr(rig_log(), "store in"));
    ck_assert_str_eq(get_text(status(), "socket"), sandbox_path("run/hiccup.sock"));
    unsetenv("XDG_RUNTIME_DIR");
    ck_assert_str_eq(get_text(status(), "socket"), test_printf("@hiccup-%u", geteuid()));
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_flush(-1), 0);
    hiccup_shutdown();
    kill(daemon, SIGTERM);
    ck_assert_int_eq(process_wait(daemon), 0);
}
END_TEST

static void become_nobody(void)
{
    if (setgid(65534) != 0 || setuid(65534) != 0)
        _exit(100);
}

/* Leaves with the number of connections that were served. */
static void connect_200_times(void *unused)
{
    (void)unused;
    become_nobody();
    int served = 0;
    for (int i = 0; i < 200; i++) {
        struct buffer why = {0};
        cJSON *answer = rpc_ask_json(rpc_connect(NULL), rpc_request("status"), 60000, &why);
        served += answer && !cJSON_GetArraySize(json_get(answer, "games"));
    }
    _exit(served);
}

START_TEST(another_user_gets_a_share_of_the_system_daemon_and_none_of_ours)
{
    if (geteuid() != 0)
        test_skip("needs root");
    bool system = _i;
    setenv("HICCUP_SOCKET", test_printf("@hiccup-test-%d", getpid()), 1);
    pid_t daemon = process_start(
        ARGV(HICCUPD, "--state-dir", sandbox_path("state"), system ? "--system" : NULL),
        "hiccupd.log", "hiccupd.log");
    WAIT_UNTIL(strstr(rig_log(), "store in"));
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_flush(-1), 0);
    ck_assert_int_eq(process_wait(process_fork(connect_200_times, NULL)), system ? 128 : 0);
    assert_contains(rig_log(), system ? "their limit of connections" : "only its own user");
    ck_assert_uint_eq(json_array_size(get_member(status(), "games")), 1);
    hiccup_shutdown();
    kill(daemon, SIGTERM);
    ck_assert_int_eq(process_wait(daemon), 0);
}
END_TEST

START_TEST(status_says_why_nothing_arrives)
{
    ck_assert(diagnosis_is("no_daemon"));
    ck_assert_int_eq(RUN(HICCUP, "status").status, 1);
    struct rig rig = {.receiver = receiver_start()};
    rig_start_daemon(&rig);
    ck_assert(diagnosis_is("no_game"));
    ck_assert_int_eq(hiccup_init("game\033[2J", "1"), 0);
    ck_assert_int_eq(hiccup_flush(-1), 0);
    ck_assert(diagnosis_is("no_endpoint"));
    rig_configure(&rig, "interval = 100ms");
    reload(&rig, "reloaded");
    ck_assert(diagnosis_is("no_frames"));
    hiccup_pause(HICCUP_LOADING);
    assert_contains(RUN_OK(HICCUP, "status"), "is paused (loading)");
    assert_lacks(RUN_OK(HICCUP, "status"), "\033");
    hiccup_resume(HICCUP_LOADING);
    play_frames(20, MS(100));
    ck_assert(diagnosis_is("ok"));

    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 401});
    play_frames(20, MS(100));
    WAIT_UNTIL(diagnosis_is("delivery_fault"));
    assert_contains(get_text(status(), "explanation"), "write_key");
    assert_lacks(RUN_OK(HICCUP, "status"), RIG_WRITE_KEY);

    receiver_heal(rig.receiver);
    rig_configure(&rig, "[segment]\nrequire_consent = true");
    reload(&rig, "reloaded");
    WAIT_UNTIL(diagnosis_is("no_consent"));
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    WAIT_UNTIL(diagnosis_is("consent_denied"));
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

START_TEST(status_tells_a_socket_that_it_cannot_use_from_no_daemon)
{
    setenv("HICCUP_SOCKET", test_printf("/%200d", 1), 1);
    assert_contains(RUN(HICCUP, "status").err,
                    "cannot connect to $HICCUP_SOCKET: File name too long");
}
END_TEST

START_TEST(wrong_usage_has_status_2)
{
    ck_assert_int_eq(RUN(HICCUPD, "--nonsense").status, 2);
    ck_assert_int_eq(RUN(HICCUPD, "--listen-fd", "x").status, 2);
    assert_contains(RUN(HICCUPD, "--check-config", "--state-dir", "").err, "an empty value");
    ck_assert_int_eq(RUN(HICCUP).status, 2);
    ck_assert_int_eq(RUN(HICCUP, "nonsense").status, 2);
    assert_contains(RUN(HICCUP, "status", "--nonsense").err, "unknown option --nonsense");
    assert_contains(RUN_OK(HICCUP, "status", "--help"), "Usage: hiccup status");
}
END_TEST

START_TEST(a_descriptor_that_cannot_be_used_is_a_failure)
{
    struct outcome full = RUN("sh", "-c", "\"$0\" --check-config >/dev/full", HICCUPD);
    ck_assert_int_eq(full.status, 1);
    assert_contains(full.err, "No space left");
    struct outcome no_socket = RUN(HICCUPD, "--listen-fd", "1");
    ck_assert_int_eq(no_socket.status, 1);
    assert_contains(no_socket.err, "descriptor 1 is not a listening Unix socket");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_reload_applies_to_running_games_and_a_bad_file_changes_nothing);
    tcase_add_test(quick, a_flush_ends_although_the_store_refuses_the_events);
    tcase_add_test(quick, the_live_view_and_a_reload_do_not_wait_for_a_stalled_store);
    tcase_add_test(quick, windows_past_a_games_share_of_the_queue_are_counted_as_lost);
    tcase_add_test(quick, a_new_game_is_refused_past_its_users_share_of_the_queue);
    tcase_add_test(quick, a_game_outside_the_pid_namespace_is_awaited_without_waking);
    tcase_add_loop_test(
        quick, another_boot_or_another_process_with_its_pid_proves_that_a_game_has_gone, 0, 2);
    tcase_add_test(quick, a_saved_window_from_under_a_denial_is_not_reported);
    tcase_add_test(quick, a_game_goes_on_from_its_receipt_if_its_checkpoint_is_unreadable);
    tcase_add_test(quick, requests_that_tools_leave_behind_a_stalled_disk_are_limited);
    tcase_add_test(quick, with_no_games_and_nothing_to_send_it_never_wakes);
    tcase_add_test(quick, a_socket_that_is_taken_or_is_a_file_is_left_alone);
    tcase_add_test(quick, without_hiccup_socket_it_is_found_by_path_or_by_abstract_name);
    tcase_add_loop_test(quick, another_user_gets_a_share_of_the_system_daemon_and_none_of_ours, 0,
                        2);
    tcase_add_test(quick, status_says_why_nothing_arrives);
    tcase_add_test(quick, status_tells_a_socket_that_it_cannot_use_from_no_daemon);
    tcase_add_test(quick, wrong_usage_has_status_2);
    tcase_add_test(quick, a_descriptor_that_cannot_be_used_is_a_failure);
}
