/* hiccup.dll itself: how games link it, and what each of its calls does. */
#include <dlfcn.h>
#include <seccomp.h>

#include "client/windows/calls.h"
#include "tests/windows/wine_rig.h"

#define EVERY_CALL WINDOWS_GAMES "/every_call.c"
#define STRICT " -O2 -Wall -Wextra -Wconversion -pedantic -Werror -I'" BUNDLE "/client' "
#define MINGW_LINK " -nostdlib -Wl,--entry=start -L'" WINDOWS_CLIENT "' -lhiccup -lkernel32"

/* MinGW's headers stand in for Microsoft's, which define the same error numbers. */
#define CLANG_FOR_MSVC                                                                        \
    "clang --target=x86_64-pc-windows-msvc -ffreestanding -fno-stack-protector -isystem crt " \
    "-c -o game.obj" STRICT
#define LLD_LINK                                                                         \
    " && lld-link /nodefaultlib /entry:start /subsystem:console /out:game.exe game.obj " \
    "$(" MINGW_GCC " -print-file-name=libkernel32.a) '" WINDOWS_CLIENT "/hiccup.lib'"

static const char *const builds[] = {
    MINGW_GCC " -std=c99 -o game.exe" STRICT EVERY_CALL MINGW_LINK,
    "x86_64-w64-mingw32-g++ -std=c++11 -o game.exe -x c++" STRICT EVERY_CALL MINGW_LINK,
    CLANG_FOR_MSVC "-std=c99 " EVERY_CALL LLD_LINK,
    CLANG_FOR_MSVC "-std=c++14 -x c++ " EVERY_CALL LLD_LINK,
};

static const char under_wine[] = "early window ENOTCONN\nits frames 0\nearly flush ENOTCONN\n"
                                 "no bundle ENOENT\nstart_daemon 0\nlong name ENAMETOOLONG\n"
                                 "bad flag EINVAL\ninit 0\nagain EALREADY\n"
                                 "paused 0\nbegin positive\nend positive\n"
                                 "flush 0\nwindow 0\nlast error changed 0\n";
static const char turned_off[] = "early window ENOTCONN\nits frames 0\nearly flush ENOTCONN\n"
                                 "no bundle 0\nstart_daemon 0\nlong name 0\n"
                                 "bad flag 0\ninit 0\nagain 0\n"
                                 "paused 0\nbegin 0\nend 0\n"
                                 "flush ENOTCONN\nwindow ENOTCONN\nlast error changed 0\n";

static struct rig install(void)
{
    wine_install();
    RUN_OK("mkdir", "crt");
    test_write_file("crt/errno.h",
                    RUN_OK("sh", "-c",
                           MINGW_GCC
                           " -dM -E -include errno.h -x c /dev/null | grep '^#define E'"));
    test_write_file("crt/string.h", "void *memset(void *, int, size_t);\n");
    struct rig rig = {.receiver = receiver_start()};
    wine_configure(test_printf("[segment]\nendpoint = %s", receiver_url(rig.receiver)));
    return rig;
}

static void build(const char *command, const char *flags)
{
    RUN_OK("sh", "-c", test_printf("%s %s && mv game.exe '" GAME_FOLDER "'", command, flags));
}

static const char *play(void)
{
    ck_assert_int_eq(wine_wait(wine_start(""), 0), 0);
    return test_read_file("game.out");
}

static void assert_every_value_arrived(const struct rig *rig)
{
    json_t *event = json_array_get(receiver_wait(rig->receiver, "performance_report", 1), 0);
    ck_assert_str_eq(get_text(event, "userId"), "user");
    ck_assert_str_eq(get_text(event, "anonymousId"), "anonymous");
    json_t *report = get_member(event, "properties");
    ck_assert_str_eq(get_text(report, "scene"), "Caf\xC3\xA9");
    ck_assert_int_eq(get_int(report, "coins"), -5000000000);
    assert_float(report, "speed", 2.5);
    assert_float(report, "heap", 5120);
    assert_float(report, "allocated", 3);
    assert_float(report, "sample_rate", 0.999999);
    assert_float(report, "hiccups_threshold", 2 * 1000.0 / 30);
    ck_assert_str_eq(get_text(report, "window_end"), "cut");

    report = rig_event(rig, "performance_report", 1);
    assert_float(report, "max_frame_time", 7);
    assert_float(report, "gpu_max_frame_time", 9);
    assert_float(report, "present_max_frame_time", 20000);
    ck_assert_int_eq(get_int(report, "hiccups_cause_shader"), 1);
    ck_assert_int_eq(get_int(rig_event(rig, "session_end", 0), "frames_total"), 2);
}

START_TEST(every_call_reaches_the_daemon_from_c_and_cpp_with_either_import_library)
{
    struct rig rig = install();
    build(builds[_i], "");
    ck_assert_str_eq(play(), under_wine);
    assert_every_value_arrived(&rig);
    receiver_stop(rig.receiver);
}
END_TEST

static const char *const other_folders[] = {"data\\\\telemetry", "C:\\\\telemetry"};

START_TEST(the_bundle_can_be_in_another_folder_and_the_linux_half_beside_the_dll)
{
    struct rig rig = install();
    build(builds[0], test_printf("-DFOLDER='\"%s\"'", other_folders[_i]));
    if (_i)
        RUN_OK("mv", WINDOWS_CLIENT "/hiccup_wine.dll.so", GAME_FOLDER);
    RUN_OK("mkdir", GAME_FOLDER "/data");
    RUN_OK("mv", BUNDLE, _i ? wine_drive_c("telemetry") : GAME_FOLDER "/data/telemetry");
    ck_assert_str_eq(play(), under_wine);
    assert_every_value_arrived(&rig);
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(on_windows_itself_every_call_does_what_it_does_when_compiled_out)
{
    struct rig rig = install();
    build(builds[0], "");
    /* Now the DLL looks for a function that Wine lacks too. */
    RUN_OK("sed", "-i", "s/wine_get_unix_file_name/none_get_unix_file_name/",
           GAME_FOLDER "/hiccup.dll");
    setenv("HICCUP_DEBUG", "1", 1);
    ck_assert_str_eq(play(), turned_off);
    ck_assert_str_eq(test_read_file("game.err"), "");
    ck_assert_str_eq(RUN_OK("ls", "state"), "");

    build(builds[0], "-DHICCUP_DISABLE -lntdll");
    ck_assert_int_eq(unlink(GAME_FOLDER "/hiccup.dll"), 0);
    ck_assert_str_eq(play(), turned_off);
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(the_dll_needs_only_kernel32_and_its_linux_half_only_libc)
{
    const char *folder = BUILD_DIR "/lib/hiccup/windows";
    ck_assert_str_eq(
        RUN_OK("sh", "-c", "objdump -p \"$0\"/hiccup.dll | sed -n 's/.*DLL Name: //p'", folder),
        "KERNEL32.dll\n");
    const char *linux_half = test_printf("%s/hiccup_wine.dll.so", folder);
    ck_assert_str_eq(
        RUN_OK("sh", "-c",
               "objdump -p \"$0\" | grep NEEDED | grep -cv 'lib\\(c\\|pthread\\).so' || :",
               linux_half),
        "0\n");
    /* It would go through the vDSO. */
    const char *imports = RUN_OK("nm", "-D", "--undefined-only", linux_half);
    assert_contains(imports, "syscall");
    assert_lacks(imports, "getrandom");
}
END_TEST

static void play_a_frame_without_the_clocks_system_call(void *wine_version)
{
    void *linux_half = dlopen(BUILD_DIR "/lib/hiccup/windows/hiccup_wine.dll.so", RTLD_NOW);
    linux_calls_getter *get_calls;
    *(void **)&get_calls = dlsym(linux_half, "hiccup_wine_calls");
    const struct linux_calls *calls = get_calls(sizeof *calls, wine_version);
    if (get_calls(sizeof *calls + 1, wine_version) || calls->init("game", "1") != 0)
        _exit(1);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(clock_gettime), 0);
    _exit(seccomp_load(filter) != 0 || !calls->frame_begin() || !calls->frame_end());
}

static int status_under(const char *wine_version)
{
    return process_wait(
        process_fork(play_a_frame_without_the_clocks_system_call, (void *)wine_version));
}

START_TEST(the_clock_is_read_through_the_vdso_only_where_wine_cannot_trap_it)
{
    ck_assert_int_eq(status_under("11.0"), 128 + SIGSYS);
    ck_assert_int_eq(status_under(NULL), 128 + SIGSYS);
    const char *source =
        RUN("cat", "/sys/devices/system/clocksource/clocksource0/current_clocksource").out;
    ck_assert_int_eq(status_under("10.0"), strcmp(source, "tsc\n") ? 128 + SIGSYS : 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    wine_share_prefix(soak);
    tcase_add_test(soak, the_dll_needs_only_kernel32_and_its_linux_half_only_libc);
    tcase_add_test(soak, the_clock_is_read_through_the_vdso_only_where_wine_cannot_trap_it);
    tcase_add_loop_test(soak,
                        every_call_reaches_the_daemon_from_c_and_cpp_with_either_import_library, 0,
                        COUNT_OF(builds));
    tcase_add_loop_test(soak, the_bundle_can_be_in_another_folder_and_the_linux_half_beside_the_dll,
                        0, COUNT_OF(other_folders));
    tcase_add_test(soak, on_windows_itself_every_call_does_what_it_does_when_compiled_out);
}
