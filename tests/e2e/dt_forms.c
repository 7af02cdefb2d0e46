/* The ways to build the differential timer into a game. */
#include "tests/support/process.h"
#include "tests/support/test.h"

#define STRICT "-Wall", "-Wextra", "-Wconversion", "-Wpedantic", "-Werror"
#define HEADERS "-I" SOURCE_DIR "/client/include"
#define LIB BUILD_DIR "/lib"
#define TABLE_LINE "w/o shadows: 12.0 (-20%)"

/* With -DSESSION, it says whether the client refused a frame of the run. */
static const char game[] =
    "#include \"hiccup_dt.h\"\n"
    "#include <stdio.h>\n"
    "#ifdef SESSION\n"
    "#include <hiccup.h>\n"
    "#endif\n"
    "static void done(const hiccup_dt_result *results, size_t count, void *context) {\n"
    "    printf(\"%s %zu %zu %g %g\\n\", (char *)context, count, sizeof results->mean,\n"
    "           results[1].sorted_times[99], hiccup_dt_results(NULL)[1].saving);\n"
    "}\n"
    "int main(void) {\n"
    "    char word[] = \"done\";\n"
    "    hiccup_dt_set_done_callback(done, word);\n"
    "    hiccup_dt_start();\n"
    "    for (int frame = 0; frame < 300; frame++) {\n"
    "        hiccup_dt_slice_ms(hiccup_dt_zone(\"shadows\") ? 15 : 12);\n"
    "#ifdef SESSION\n"
    "        if (frame == 9 && !hiccup_init(\"game\", \"1\") && !hiccup_frame_submit(1, 1))\n"
    "            puts(\"paused\");\n"
    "#endif\n"
    "    }\n"
    "    return !hiccup_dt_zone(\"shadows\");\n"
    "}\n";

static void write_game(void)
{
    if (SANITIZED)
        test_skip("builds games without sanitizers");
    test_write_file("game.c", game);
}

static void copy_drop_in(void)
{
    RUN_OK("cp", BUILD_DIR "/share/hiccup/dt/hiccup_dt.c", BUILD_DIR "/share/hiccup/dt/hiccup_dt.h",
           ".");
}

START_TEST(the_drop_in_needs_no_library_and_finds_the_client_if_there_is_one)
{
    write_game();
    copy_drop_in();
    RUN_OK("cc", "-std=c11", STRICT, "-c", "hiccup_dt.c");
    RUN_OK("cc", "-std=c99", STRICT, "game.c", "hiccup_dt.o");
    assert_contains(RUN_OK("./a.out"), TABLE_LINE);
    RUN_OK("cc", "-DSESSION", HEADERS, "game.c", "hiccup_dt.o", LIB "/libhiccup.a");
    assert_contains(RUN_OK("./a.out"), "paused");
}
END_TEST

START_TEST(the_drop_in_builds_with_floats_and_no_clock)
{
    write_game();
    copy_drop_in();
    RUN_OK("cc", STRICT, "-DHICCUP_DT_FLOATS", "-DHICCUP_DT_NO_CLOCK", "game.c", "hiccup_dt.c");
    assert_contains(RUN_OK("./a.out"), "done 2 4 12 3\n");
    assert_lacks(RUN_OK("nm", "a.out"), "clock");
}
END_TEST

START_TEST(one_shared_library_serves_cxx_floats_and_doubles)
{
    write_game();
    setenv("LD_LIBRARY_PATH", LIB, 1);
    RUN_OK("c++", "-std=c++11", STRICT, HEADERS, "game.c", "-L" LIB, "-lhiccup-dt");
    assert_contains(RUN_OK("./a.out"), "done 2 8 12 3\n");
    RUN_OK("cc", "-DHICCUP_DT_FLOATS", HEADERS, "game.c", "-L" LIB, "-lhiccup-dt");
    assert_contains(RUN_OK("./a.out"), "done 2 4 12 3\n");
}
END_TEST

START_TEST(static_and_shared_libraries_find_each_other)
{
    write_game();
    setenv("LD_LIBRARY_PATH", LIB, 1);
    RUN_OK("cc", "-DSESSION", HEADERS, "game.c", _i & 1 ? LIB "/libhiccup.a" : LIB "/libhiccup.so",
           _i & 2 ? LIB "/libhiccup-dt.a" : LIB "/libhiccup-dt.so");
    assert_contains(RUN_OK("./a.out"), "paused");
}
END_TEST

START_TEST(with_supplied_times_no_clock_is_read)
{
    write_game();
    test_write_file("trap.c", "int clock_gettime(void) { __builtin_trap(); }\n");
    RUN_OK("cc", HEADERS, "game.c", "trap.c", LIB "/libhiccup-dt.a");
    assert_contains(RUN_OK("./a.out"), TABLE_LINE);
}
END_TEST

START_TEST(compiled_out_nothing_is_left)
{
    write_game();
    copy_drop_in();
    RUN_OK("cc", STRICT, _i ? "-DHICCUP_DISABLE" : "-DHICCUP_DT_DISABLE", "game.c", "hiccup_dt.c");
    ck_assert_str_eq(RUN_OK("./a.out"), "");
    assert_lacks(RUN_OK("nm", "a.out"), "hiccup");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_drop_in_needs_no_library_and_finds_the_client_if_there_is_one);
    tcase_add_test(quick, the_drop_in_builds_with_floats_and_no_clock);
    tcase_add_test(quick, one_shared_library_serves_cxx_floats_and_doubles);
    tcase_add_loop_test(quick, static_and_shared_libraries_find_each_other, 0, 4);
    tcase_add_test(quick, with_supplied_times_no_clock_is_read);
    tcase_add_loop_test(quick, compiled_out_nothing_is_left, 0, 2);
}
