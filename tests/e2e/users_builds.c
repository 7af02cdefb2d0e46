/* The client as users build it: from an installed copy, turned off, and for other architectures. */
#include "tests/support/installer.h"
#include "tests/support/rig.h"

#define GAME SOURCE_DIR "/tests/support/programs/small_game.c"
#define RING_RACE SOURCE_DIR "/tests/support/programs/ring_race.c"
#define STRICT "-Wall -Wextra -Wconversion -pedantic -Werror"

static const char *shell(const char *command)
{
    return RUN_OK("sh", "-ec", command);
}

static void assert_reports(struct rig *rig, size_t index)
{
    json_t *report = rig_event(rig, "performance_report", index);
    ck_assert_int_eq(get_int(report, "samples_amount"), 71);
    assert_float(report, "present_max_frame_time", 5000);
    assert_float(report, "gpu_mean_frame_time", 2);
    ck_assert_int_eq(get_int(report, "player_count"), 5000000000);
    ck_assert_str_eq(get_text(report, "scene"), "harbour");
    ck_assert_str_eq(get_text(rig_event(rig, "session_end", index), "end_reason"), "exit");
}

static const char cmake_project[] = "cmake_minimum_required(VERSION 3.13)\n"
                                    "project(game C)\n"
                                    "find_package(hiccup 0.1 REQUIRED)\n"
                                    "add_executable(shared \"" GAME "\")\n"
                                    "target_link_libraries(shared hiccup::hiccup hiccup::dt)\n"
                                    "add_executable(static \"" GAME "\")\n"
                                    "target_link_libraries(static hiccup::hiccup_static)\n";

START_TEST(games_build_against_an_installed_copy_and_report)
{
    test_needs_plain_build();
    make_in_copy("install PREFIX=\"$PWD/usr\"");
    static const char *const builds[] = {
        "cc -std=c99 " STRICT " '" GAME "' $(pkg-config --cflags --libs hiccup)",
        "c++ -std=c++11 " STRICT " -x c++ '" GAME "' $(pkg-config --cflags --libs hiccup)",
        "cc '" GAME "' $(pkg-config --cflags hiccup) "
        "\"$(pkg-config --variable=libdir hiccup)/libhiccup.a\" -pthread",
        "cc -static '" GAME "' $(pkg-config --static --cflags --libs hiccup)",
    };
    setenv("PKG_CONFIG_PATH", sandbox_path("usr/lib/pkgconfig"), 1);
    struct rig rig = rig_start("interval = 1s");
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        shell(test_printf("%s && ./a.out", builds[i]));
        assert_reports(&rig, i);
    }
    if (RUN("cmake", "--version").status == 0) {
        test_write_file("CMakeLists.txt", cmake_project);
        shell("cmake -B out -DCMAKE_PREFIX_PATH=\"$PWD/usr\" && cmake --build out");
        shell("out/shared && out/static");
        assert_reports(&rig, COUNT_OF(builds) + 1);
    }
    assert_contains(RUN_OK("usr/bin/hiccup", "status"), "small-game: ");
    RUN_OK("usr/bin/hiccupd", "--config", "usr/etc/hiccup/hiccupd.conf", "--check-config");
    rig_stop(&rig);

    make_in_copy("install PREFIX=/usr DESTDIR=\"$PWD/staged\"");
    assert_lacks(shell("cat staged/usr/lib/pkgconfig/*.pc"), "rpath");
    make_in_copy("install HOME=\"$PWD\" PREFIX='~/own/'");
    assert_contains(test_read_file("own/lib/pkgconfig/hiccup.pc"),
                    test_printf("prefix=%s\n", sandbox_path("own")));

    make_in_copy("uninstall PREFIX=\"$PWD/usr\"");
    ck_assert_str_eq(shell("find usr ! -type d -o -name hiccup"), "");
}
END_TEST

START_TEST(what_is_built_under_sudo_stays_the_users)
{
    test_needs_plain_build();
    test_needs_program("setpriv");
    if (geteuid() != 0)
        test_skip("needs root");
    shell("mkdir tree; tar -cC '" SOURCE_DIR
          "' --exclude ./build --exclude ./.git . | tar -xC tree; "
          "chown -R nobody . && cd tree && "
          "SUDO_UID=$(id -u nobody) SUDO_GID=$(id -g nobody) make SAN= build/lib/libhiccup.a");
    ck_assert_str_eq(shell("find tree/build -printf '%u\\n' | sort -u"), "nobody\n");
}
END_TEST

START_TEST(the_library_needs_libc_alone_and_keeps_its_names_to_itself)
{
    test_needs_plain_build();
    const char *library = BUILD_DIR "/lib/libhiccup";
    ck_assert_str_eq(
        shell(test_printf("objdump -p '%s.so' | awk '$1 == \"NEEDED\" && $2 !~ /^lib(c|"
                          "pthread)\\.so/ || $1 == \"SONAME\" { print $2 }'",
                          library)),
        "libhiccup.so.0\n");
    ck_assert_str_eq(
        shell(test_printf("nm -g --defined-only '%s.a' | awk 'NF == 3 && $3 !~ /^hiccup_/'",
                          library)),
        "");
    const char *imports = shell(test_printf("nm -D --undefined-only '%s.so'", library));
    assert_contains(imports, "clock_gettime");
    static const char *const banned[] = {"alloc", "printf", "pthread_create", "strtod"};
    for (size_t i = 0; i < COUNT_OF(banned); i++)
        assert_lacks(imports, banned[i]);
    /* Only hiccup_allow_stacks() handles a signal. */
    ck_assert_str_eq(shell("cd '" BUILD_DIR "/obj/client/core' && "
                           "nm -A --undefined-only *.o | awk -F: '/ sigaction$/ { print $1 }'"),
                     "stacks.o\n");
}
END_TEST

START_TEST(compiled_out_it_needs_no_library_and_leaves_no_call)
{
    test_needs_plain_build();
    shell(test_printf("%s -O0 " STRICT " -DHICCUP_DISABLE -I'" SOURCE_DIR "/client/include' '" GAME
                      "'",
                      _i ? "c++ -std=c++11 -x c++" : "cc -std=c99"));
    assert_lacks(RUN_OK("nm", "a.out"), "hiccup");
    ck_assert_int_eq(RUN("./a.out").status, 3);
}
END_TEST

/* A game for several platforms keeps its calls, and turns hiccup off where it is not Linux. */
START_TEST(compiled_out_every_call_is_standard_c)
{
    test_needs_plain_build();
    if (RUN("pkg-config", "--exists", "vulkan >= 1.3").status != 0)
        test_skip("needs Vulkan's headers");
    test_write_file("game.c", "#include <errno.h>\n#include <string.h>\n#include <stdbool.h>\n"
                              "#include <vulkan/vulkan_core.h>\n"
                              "#undef __GNUC__\n#pragma GCC poison __attribute__ visibility\n"
                              "#include <hiccup_dt.h>\n#include <hiccup_profile_vulkan.h>\n"
                              "int main(void) {\nHICCUP_PROFILE_FUNCTION();\n"
                              "#include \"calls\"\nreturn hiccup_init(\"game\", 0); }\n");
    shell("awk -F'[ @]' '/^hiccup(-dt|-vulkan)? / && !/_float|_private/ { print \"(void)\" $2 "
          "\";\" }' "
          "'" SOURCE_DIR "/tests/compat/interface/symbols.txt' >calls");
    assert_contains(test_read_file("calls"), "(void)hiccup_vk_end;");
    shell("cc -std=c99 " STRICT " -DHICCUP_DISABLE -I'" SOURCE_DIR "/client/include' "
          "$(pkg-config --cflags vulkan) game.c && ./a.out");
}
END_TEST

static const struct {
    const char *compiler;
    const char *runner;
    const char *result;
} architectures[] = {
    {"cc -m32 -idirafter /usr/include/x86_64-linux-gnu", "", "32-bit: 0 wrong, 1024 held\n"},
    {"aarch64-linux-gnu-gcc", "qemu-aarch64", "64-bit: 0 wrong, 1024 held\n"},
};

START_TEST(other_architectures_share_the_ring_with_this_daemon)
{
    test_needs_plain_build();
    const char *compile =
        test_printf("%s -std=c11 -O2 -static -pthread -Wall -Wextra -Wconversion "
                    "-Werror -D_GNU_SOURCE -I'" SOURCE_DIR "' -I'" SOURCE_DIR "/client/include'",
                    architectures[_i].compiler);
    const char *run = test_printf("%s ./a.out", architectures[_i].runner);
    test_write_file("empty.c", "#include <errno.h>\nint main(void) { return 0; }\n");
    if (RUN("sh", "-c", test_printf("%s empty.c && %s", compile, run)).status != 0)
        test_skip(test_printf("cannot build and run with %s", architectures[_i].compiler));

    ck_assert_str_eq(shell(test_printf("%s '" RING_RACE "' && %s", compile, run)),
                     architectures[_i].result);
    struct rig rig = rig_start("interval = 1s");
    shell(test_printf("%s '" GAME "' '" SOURCE_DIR "'/client/core/*.c && %s", compile, run));
    assert_reports(&rig, 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_lapped_reader_never_takes_a_torn_frame)
{
    assert_contains(RUN_OK(BUILD_DIR "/tests/support/programs/ring_race"), " 0 wrong, 1024 held");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, games_build_against_an_installed_copy_and_report);
    tcase_add_test(quick, what_is_built_under_sudo_stays_the_users);
    tcase_add_test(quick, the_library_needs_libc_alone_and_keeps_its_names_to_itself);
    tcase_add_loop_test(quick, compiled_out_it_needs_no_library_and_leaves_no_call, 0, 2);
    tcase_add_test(quick, compiled_out_every_call_is_standard_c);
    tcase_add_loop_test(quick, other_architectures_share_the_ring_with_this_daemon, 0,
                        COUNT_OF(architectures));
    tcase_add_test(quick, a_lapped_reader_never_takes_a_torn_frame);
}
