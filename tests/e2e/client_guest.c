/* What the client takes from the game's process: system calls, errno and memory. */
#include <dlfcn.h>
#include <hiccup.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "proto/dt.h"
#include "proto/private.h"
#include "tests/support/rig.h"

#define CALL(name)        \
    {                     \
#name, SYS_##name \
    }

/* Numbers for the names that the manual may list. */
static const struct {
    const char *name;
    uint32_t number;
} known_calls[] = {
    CALL(clock_gettime), CALL(close),        CALL(connect),    CALL(dup3),
    CALL(fcntl),         CALL(fstat),        CALL(ftruncate),  CALL(futex),
    CALL(geteuid),       CALL(getrandom),    CALL(getsockopt), CALL(gettid),
    CALL(madvise),       CALL(memfd_create), CALL(mmap),       CALL(munmap),
    CALL(ppoll),         CALL(prlimit64),    CALL(sendmsg),    CALL(socket),
    CALL(writev),        CALL(newfstatat),   CALL(clone),      CALL(execve),
    CALL(exit),          CALL(readlinkat),   CALL(recvfrom),   CALL(rt_sigprocmask),
    CALL(setsid),        CALL(socketpair),   CALL(wait4),
#ifdef SYS_readlink
    CALL(readlink),
#endif
#ifdef SYS_poll
    CALL(poll),
#endif
};

struct filter {
    struct sock_filter code[2 * COUNT_OF(known_calls) + 16];
    unsigned short length;
};

static struct filter new_filter(void)
{
    return (struct filter){{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))},
                           1};
}

static void add_rule(struct filter *filter, uint32_t number, uint32_t action)
{
    filter->code[filter->length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1);
    filter->code[filter->length++] = (struct sock_filter)BPF_STMT(BPF_RET, action);
}

static void install(struct filter filter, uint32_t otherwise)
{
    filter.code[filter.length++] = (struct sock_filter)BPF_STMT(BPF_RET, otherwise);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){filter.length, filter.code}))
        _exit(1);
}

/* Allows the calls in the manual's table, up to the row that starts with `end`. */
static struct filter filter_from_manual(const char *end)
{
    const char *table = strstr(test_read_file(SOURCE_DIR "/docs/integrating.md"), "| Made by |");
    ck_assert_ptr_nonnull(table);
    ck_assert_ptr_nonnull(strstr(table, end));
    table = test_printf("%.*s", (int)(strstr(table, end) - table), table);
    struct filter filter = new_filter();
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (strstr(table, test_printf("`%s`", known_calls[i].name)))
            add_rule(&filter, known_calls[i].number, SECCOMP_RET_ALLOW);
    /* These are the test game's own. */
    add_rule(&filter, SYS_read, SECCOMP_RET_ALLOW);
    add_rule(&filter, SYS_write, SECCOMP_RET_ALLOW);
    add_rule(&filter, SYS_exit_group, SECCOMP_RET_ALLOW);
    return filter;
}

/* Makes every call that neither starts, ends nor waits. Returns whether errno is unchanged. */
static bool play(int consent)
{
    errno = EDOM;
    hiccup_window_stats hud;
    hiccup_set_consent(consent);
    hiccup_set_target_fps(60);
    hiccup_set_sample_rate(1);
    hiccup_set_user_id("player");
    hiccup_set_anonymous_id("player");
    hiccup_pause(HICCUP_LOADING);
    hiccup_frame_end();
    hiccup_resume(HICCUP_LOADING);
    for (int i = 0; i < 300; i++) {
        hiccup_frame_begin();
        hiccup_frame_wait(1);
        hiccup_set_string("scene", i % 2 ? "odd" : "even");
        hiccup_set_int("count", i);
        hiccup_add_bytes("allocated", 1);
        hiccup_window(&hud, sizeof hud);
        hiccup_frame_gpu(hiccup_frame_end(), 1);
    }
    hiccup_note_stall(HICCUP_CAUSE_IO, MS(400));
    hiccup_frame_submit(MS(500), MS(500));
    hiccup_end_window();
    return errno == EDOM;
}

struct sandboxed_game {
    struct filter filter;
    bool filters_init;
    int socket; /* each byte that it reads is a command, which it echoes once done */
};

static void be_a_sandboxed_game(void *context)
{
    const struct sandboxed_game *game = context;
    if (game->filters_init)
        install(game->filter, SECCOMP_RET_KILL_PROCESS);
    hiccup_init("game", "1");
    if (!game->filters_init)
        install(game->filter, SECCOMP_RET_KILL_PROCESS);
    for (char command; read(game->socket, &command, 1) == 1 && command != 'q';) {
        hiccup_window_stats hud;
        if (command == 'p' && !play(HICCUP_CONSENT_GRANTED))
            _exit(2);
        if (command == 'c' && hiccup_window(&hud, sizeof hud) != 0)
            command = '-';
        if (game->filters_init) {
            hiccup_private_v1.share(PROTO_ADDON_DT, sizeof(struct proto_dt));
            hiccup_flush(10);
        }
        if (write(game->socket, &command, 1) != 1)
            _exit(3);
    }
    if (game->filters_init)
        hiccup_shutdown();
    _exit(0);
}

static bool command(int socket, char letter)
{
    char answer;
    if (write(socket, &letter, 1) != 1 || read(socket, &answer, 1) != 1)
        test_fail("the game died, probably of a system call that the manual does not list");
    return answer == letter;
}

/* With no daemon, with one, and with the next. First all rows, then only the one for any call. */
START_TEST(the_manual_lists_every_system_call)
{
    test_needs_plain_build();
    struct sandboxed_game game = {filter_from_manual(_i ? "\n| `hiccup_init`" : "\n\n"), !_i, 0};
    if (game.filters_init)
        setenv("HICCUP_DEBUG", "1", 1);
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    game.socket = ends[1];
    pid_t pid = process_fork(be_a_sandboxed_game, &game);
    close(ends[1]);

    command(ends[0], 'p');
    struct rig rig = rig_start("");
    WAIT_UNTIL(command(ends[0], 'c'));
    command(ends[0], 'p');
    rig_kill_daemon(&rig);
    command(ends[0], 'p');
    WAIT_UNTIL(!command(ends[0], 'c'));
    rig_start_daemon(&rig);
    WAIT_UNTIL(command(ends[0], 'c'));
    command(ends[0], 'p');
    ck_assert_int_eq(write(ends[0], "q", 1), 1);
    ck_assert_int_eq(process_wait(pid), 0);
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 4 * 301);
    rig_stop(&rig);
}
END_TEST

/* The filter would kill the bundle's program too, so only the second call is filtered. */
static void start_the_daemon_in_a_sandbox(void *filter)
{
    if (hiccup_start_daemon("game", getenv("HOME")) != 0)
        _exit(2);
    install(*(struct filter *)filter, SECCOMP_RET_KILL_PROCESS);
    hiccup_init("game", "1");
    hiccup_shutdown();
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
        close(fd);
    _exit(hiccup_start_daemon("game", "missing") == -ENOENT ? 0 : 3);
}

START_TEST(the_manual_lists_every_system_call_that_starts_the_daemon)
{
    test_needs_plain_build();
    unsetenv("HICCUP_SOCKET");
    RUN_OK("mkdir", "bin");
    test_write_file("bin/hiccup", "#!/bin/sh\necho \"$HOME/socket\"\n");
    RUN_OK("chmod", "+x", "bin/hiccup");
    struct filter filter = filter_from_manual("\n\n");
    ck_assert_int_eq(process_wait(process_fork(start_the_daemon_in_a_sandbox, &filter)), 0);
}
END_TEST

static void play_while_a_call_fails(void *number)
{
    struct filter filter = new_filter();
    add_rule(&filter, *(uint32_t *)number, SECCOMP_RET_ERRNO | EPERM);
    install(filter, SECCOMP_RET_ALLOW);
    const char *socket = test_printf("%s", getenv("HICCUP_SOCKET"));
    unsetenv("HICCUP_SOCKET");
    errno = EDOM;
    if (hiccup_start_daemon("game", "missing") == 0 || errno != EDOM)
        _exit(3);
    setenv("HICCUP_SOCKET", socket, 1);
    errno = EDOM;
    hiccup_init("game", "1");
    hiccup_private_v1.share(PROTO_ADDON_DT, sizeof(struct proto_dt));
    bool kept = errno == EDOM && play(HICCUP_CONSENT_DENIED);
    hiccup_flush(1);
    hiccup_shutdown();
    _exit(kept && errno == EDOM ? 0 : 2);
}

START_TEST(no_failing_system_call_changes_errno)
{
    test_needs_plain_build();
    struct rig rig = rig_start("");
    for (size_t i = 0; i < COUNT_OF(known_calls); i++) {
        uint32_t number = known_calls[i].number;
        if (number != SYS_clock_gettime && number != SYS_exit)
            ck_assert_msg(process_wait(process_fork(play_while_a_call_fails, &number)) == 0,
                          "with %s failing", known_calls[i].name);
    }
    rig_stop(&rig);
}
END_TEST

static void load_play_and_unload(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ck_assert_ptr_nonnull(plugin);
    int (*start)(void);
    *(void **)&start = dlsym(plugin, "start");
    ck_assert_int_eq(start(), 0);
    ck_assert_int_eq(dlclose(plugin), 0);
}

START_TEST(unloading_a_plugin_gives_back_the_static_clients_memory)
{
    test_needs_plain_build();
    test_write_file("plugin.c", "#include <hiccup.h>\n"
                                "int start(void) { return hiccup_init(\"game\", \"1\"); }\n");
    RUN_OK("cc", "-shared", "-fPIC", "-I" SOURCE_DIR "/client/include", "plugin.c",
           BUILD_DIR "/lib/libhiccup.a", "-Wl,-Bsymbolic", "-pthread", "-o", "plugin.so");
    load_play_and_unload();
    long before_kib = process_status(getpid(), "VmSize");
    for (int i = 0; i < 200; i++)
        load_play_and_unload();
    /* Less than a page for each round, which leaves the test's own heap room to grow. */
    ck_assert_int_lt(process_status(getpid(), "VmSize") - before_kib, 400);
    assert_lacks(test_read_file("/proc/self/maps"), "memfd:hiccup");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, the_manual_lists_every_system_call, 0, 2);
    tcase_add_test(quick, the_manual_lists_every_system_call_that_starts_the_daemon);
    tcase_add_test(quick, no_failing_system_call_changes_errno);
    tcase_add_test(quick, unloading_a_plugin_gives_back_the_static_clients_memory);
}
