/* The installed service under a real systemd. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/support/container.h"
#include "tests/support/installer.h"
#include "tests/support/stalling_game.h"
#include "tests/support/steady_game.h"

#define KEY "s3cret-key"
#define KEY_AS_SENT "Basic czNjcmV0LWtleTo="

static struct rig install(const char *prefix)
{
    container_boot();
    make_in_copy(test_printf("install PREFIX=%s DESTDIR=\"$PWD/shared/root\"", prefix));
    container_run("tar -cC /shared/root . | tar -xC / --no-overwrite-dir");
    return (struct rig){.receiver = receiver_start()};
}

static struct rig install_for_the_system(const char *drop_in)
{
    struct rig rig = install("/usr/local");
    container_configure("/etc", receiver_url(rig.receiver), "1s");
    container_write("/etc/systemd/system/hiccupd.service.d/test.conf",
                    test_printf("[Service]\n%s\n", drop_in));
    container_run("systemctl enable --now hiccupd.socket");
    return rig;
}

static const char *last_authorization(const struct rig *rig)
{
    json_t *request = receiver_request(rig->receiver, receiver_request_count(rig->receiver) - 1);
    return json_string_value(json_object_get(get_member(request, "headers"), "authorization"));
}

START_TEST(a_players_game_activates_the_service_and_reports_across_a_restart)
{
    struct rig rig = install_for_the_system("");
    ck_assert_str_eq(container_service("ActiveState"), "inactive");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    steady_game_next_report(&rig);
    ck_assert_ptr_null(last_authorization(&rig));
    ck_assert_int_gt(strtol(container_service("UID"), NULL, 10), 60000);

    const char *first_pid = container_service("MainPID");
    container_run("umask 077; echo " KEY " >/etc/hiccup/write_key; systemctl restart hiccupd");
    ck_assert_str_ne(container_service("MainPID"), first_pid);
    steady_game_next_report(&rig);
    ck_assert_pstr_eq(last_authorization(&rig), KEY_AS_SENT);

    assert_contains(container_run(AS_PLAYER "hiccup status"), "steady-game");
    assert_lacks(container_try(AS_OTHER "hiccup status").out, "steady-game");
    ck_assert_str_eq(container_run(AS_OTHER "hiccup events --json"), "");
    container_run("systemctl reload hiccupd");
    steady_game_next_report(&rig);
    ck_assert_pstr_eq(last_authorization(&rig), KEY_AS_SENT);
    assert_lacks(container_run("journalctl; hiccup status --json; systemctl show hiccupd; "
                               "cd /proc/$(systemctl show --value -p MainPID hiccupd); "
                               "cat cmdline environ | tr -d '\\0'"),
                 KEY);
    steady_game_finish(&rig, game);
    container_run("systemd-analyze security --offline=true --threshold=20 hiccupd.service");
}
END_TEST

START_TEST(a_reload_fails_on_a_bad_file_and_keeps_the_old_settings)
{
    struct rig rig = install_for_the_system("");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    steady_game_next_report(&rig);
    const char *pid = container_service("MainPID");

    container_configure("/etc", "", "soon");
    ck_assert_int_ne(container_try("systemctl reload hiccupd").status, 0);
    WAIT_UNTIL(strstr(container_run("journalctl -p err"), "hiccupd.conf:2: interval \"soon\""));
    ck_assert_int_eq(get_int(steady_game_next_report(&rig), "samples_amount"), 100);

    container_configure("/etc", receiver_url(rig.receiver), "500ms");
    container_run("systemctl reload hiccupd");
    WAIT_UNTIL(get_int(steady_game_next_report(&rig), "samples_amount") == 50);
    ck_assert_str_eq(container_service("MainPID"), pid);
    steady_game_finish(&rig, game);
}
END_TEST

START_TEST(the_watchdog_spares_an_idle_daemon_and_replaces_a_stuck_one)
{
    struct rig rig = install_for_the_system("WatchdogSec=4s");
    container_run("systemctl start hiccupd; hiccup status; systemctl reload hiccupd; "
                  "systemctl daemon-reload; sleep 9");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    sleep(9);
    ck_assert_str_eq(container_service("NRestarts"), "0");

    container_run("systemctl kill --signal=STOP hiccupd");
    WAIT_UNTIL(!strcmp(container_service("NRestarts"), "1"));
    assert_contains(container_run("journalctl"), "Watchdog timeout");
    steady_game_next_report(&rig);
    steady_game_stop(&rig, game);
}
END_TEST

START_TEST(a_service_that_cannot_start_keeps_trying_and_strands_no_game)
{
    struct rig rig = install_for_the_system("RestartSec=100ms");
    container_configure("/etc", "", "soon");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    WAIT_UNTIL(strtol(container_service("NRestarts"), NULL, 10) > 25);
    container_configure("/etc", receiver_url(rig.receiver), "1s");
    steady_game_next_report(&rig);
    steady_game_finish(&rig, game);
}
END_TEST

/* Every name is 127.0.0.1, and has no other record. */
static void serve_dns(void *context)
{
    static const unsigned char record[] = {0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1};
    for (int fd = *(int *)context;;) {
        unsigned char packet[512 + sizeof record];
        struct sockaddr_in peer;
        socklen_t peer_size = sizeof peer;
        ssize_t size = recvfrom(fd, packet, 512, 0, (struct sockaddr *)&peer, &peer_size);
        if (size < 16)
            continue;
        bool wants_ipv4 = packet[size - 3] == 1;
        packet[2] = 0x81;
        packet[3] = 0x80;
        packet[7] = wants_ipv4;
        memcpy(packet + size, record, sizeof record);
        sendto(fd, packet, (size_t)size + (wants_ipv4 ? sizeof record : 0), 0,
               (struct sockaddr *)&peer, peer_size);
    }
}

START_TEST(the_sandbox_leaves_what_the_daemon_needs_and_hides_the_rest)
{
    /* Process 1 stands for a game: it is another user's. */
    struct rig rig = install_for_the_system(
        "ExecStartPre=/bin/sh -ec 'cd /proc/1; cat stat statm status task/1/stat /proc/meminfo'\n"
        "ExecStartPre=/bin/sh -ec 'xargs -r ls -d </shared/present'\n"
        "ExecStartPre=/bin/sh -ec 'test ! -e /home/player; test ! -w /etc/hiccup'");
    container_run(
        "chmod 777 /etc/hiccup; ls -d /proc/1/schedstat /proc/pressure/cpu "
        "/sys/class/power_supply /sys/class/dmi/id/product_name >/shared/present || true");

    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in server = {AF_INET, htons(53), {htonl(INADDR_LOOPBACK)}, {0}};
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&server, sizeof server), 0);
    process_fork(serve_dns, &fd);
    const char *port_and_path = strrchr(receiver_url(rig.receiver), ':');
    container_configure("/etc", test_printf("http://receiver.test%s", port_and_path), "1s");
    container_run("systemctl start hiccupd");

    /* Only the process's descriptor can tell of this death. */
    container_run("STEADY_GAME_FORKS=1 " AS_PLAYER CONTAINER_GAME " & echo $! >/tmp/game");
    steady_game_next_report(&rig);
    container_run("kill -KILL $(cat /tmp/game)");
    ck_assert_str_eq(get_text(rig_event(&rig, "session_end", 0), "end_reason"), "abnormal");
}
END_TEST

START_TEST(the_service_runs_from_a_prefix_that_its_sandbox_would_hide)
{
    const char *prefix = _i ? "/tmp/hiccup" : "/home/builder/hiccup";
    struct rig rig = install(prefix);
    container_configure(test_printf("%s/etc", prefix), receiver_url(rig.receiver), "1s");
    container_run(test_printf("cd %s; echo " KEY " >etc/hiccup/write_key; "
                              "systemctl link $PWD/lib/systemd/system/hiccupd.*; "
                              "systemctl enable --now hiccupd.socket hiccupd.service; "
                              "systemctl reload hiccupd",
                              prefix));
    ck_assert_str_eq(container_run("systemctl is-enabled hiccupd.socket hiccupd.service"),
                     "enabled\nenabled\n");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    steady_game_next_report(&rig);
    ck_assert_pstr_eq(last_authorization(&rig), KEY_AS_SENT);
    steady_game_finish(&rig, game);
}
END_TEST

START_TEST(a_users_own_service_is_activated_on_either_address)
{
    struct rig rig = install("/home/player/.local");
    container_configure("/home/player/.config", receiver_url(rig.receiver), "1s");
    container_run("chown -R player /home/player; systemctl start player; " AS_PLAYER
                  "sh -ec 'systemctl --user link ~/.local/lib/systemd/user/hiccupd.*; "
                  "systemctl --user enable --now hiccupd.socket'");
    pid_t game =
        container_start(_i ? AS_PLAYER "XDG_RUNTIME_DIR=/nowhere " CONTAINER_GAME
                           : AS_PLAYER "HICCUP_SOCKET=/run/user/1000/hiccup.sock " CONTAINER_GAME,
                        STEADY_GAME_OUTPUT);
    steady_game_next_report(&rig);
    container_run("echo " KEY " >/home/player/.config/hiccup/write_key; " AS_PLAYER
                  "sh -ec 'systemctl --user restart hiccupd; systemctl --user reload hiccupd'");
    steady_game_next_report(&rig);
    ck_assert_pstr_eq(last_authorization(&rig), KEY_AS_SENT);
    steady_game_finish(&rig, game);
    container_run("test -s /home/player/.local/state/hiccup/store.db");
}
END_TEST

/* Plays the stalling game as an ordinary user, and returns its `hiccup` events. */
static json_t *play_stalls(const struct rig *rig, size_t session)
{
    container_run(AS_PLAYER "/shared/game spin" STALLS " sleep" STALLS);
    return stalling_game_hiccups(rig, session);
}

static void share_stalling_game(void)
{
    test_needs_plain_build();
    test_needs_stacks();
    stalling_game_install(STALLING_GAME_BUILT);
    ck_assert_int_eq(chdir(".."), 0);
    RUN_OK("install", "-m", "755", "Game/game", "shared");
}

START_TEST(a_users_own_service_takes_stacks)
{
    struct rig rig = install("/usr/local");
    share_stalling_game();
    container_configure("/etc", receiver_url(rig.receiver), "1s");
    container_run("systemctl start player; " AS_PLAYER "systemctl --user start hiccupd.socket");
    json_t *hiccups = play_stalls(&rig, 0);
    assert_blamed(hiccups, "spin", "planted_spin");
    assert_blamed(hiccups, "sleep", "planted_sleep");
}
END_TEST

START_TEST(the_system_service_takes_stacks_only_with_the_lab_drop_in)
{
    struct rig rig = install_for_the_system("");
    share_stalling_game();
    assert_missing(play_stalls(&rig, 0), "spin", "denied");
    assert_contains(container_run(AS_PLAYER "hiccup status"), "hiccup run --private");

    container_run("cp /usr/local/share/hiccup/lab-stacks.conf /etc/systemd/system/hiccupd.service.d"
                  "; systemctl daemon-reload; systemctl restart hiccupd");
    json_t *hiccups = play_stalls(&rig, 1);
    assert_blamed(hiccups, "spin", "planted_spin");
    assert_blamed(hiccups, "sleep", "planted_sleep");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    tcase_add_test(soak, a_users_own_service_takes_stacks);
    tcase_add_test(soak, the_system_service_takes_stacks_only_with_the_lab_drop_in);
    tcase_add_test(soak, a_players_game_activates_the_service_and_reports_across_a_restart);
    tcase_add_test(soak, a_reload_fails_on_a_bad_file_and_keeps_the_old_settings);
    tcase_add_test(soak, the_watchdog_spares_an_idle_daemon_and_replaces_a_stuck_one);
    tcase_add_test(soak, a_service_that_cannot_start_keeps_trying_and_strands_no_game);
    tcase_add_test(soak, the_sandbox_leaves_what_the_daemon_needs_and_hides_the_rest);
    tcase_add_loop_test(soak, the_service_runs_from_a_prefix_that_its_sandbox_would_hide, 0, 2);
    tcase_add_loop_test(soak, a_users_own_service_is_activated_on_either_address, 0, 2);
}
