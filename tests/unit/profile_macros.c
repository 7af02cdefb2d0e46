/* What the profiling macros compile to: nothing, or the right calls of Tracy. */
#include "common/base/buffer.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define EVERY_MACRO SOURCE_DIR "/tests/support/profile/every_macro.c"
#define PROGRAMS BUILD_DIR "/tests/support/profile/"

static const struct compiler {
    const char *program;
    const char *language;
    const char *standard;
} compilers[] = {
    {"gcc", "-xc", "-std=c99"},
    {"g++", "-xc++", "-std=c++11"},
    {"clang", "-xc", "-std=c99"},
    {"clang++", "-xc++", "-std=c++11"},
};

static void needs_compiler(const struct compiler *compiler)
{
    if (SANITIZED)
        test_skip("a sanitizer changes nothing here");
    test_needs_program(compiler->program);
    if (RUN("pkg-config", "--exists", "vulkan >= 1.3").status != 0)
        test_skip("needs Vulkan's headers");
}

/* Returns the object file's code, data, relocations and sizes. */
static const char *compile(const struct compiler *compiler, const char *source, const char *flag,
                           const char *other_flag)
{
    RUN_OK(compiler->program, compiler->language, compiler->standard, "-Wall", "-Wextra",
           "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", flag, other_flag, "-I",
           test_printf("%s/client/include", SOURCE_DIR), "-c", source, "-o", "out.o");
    return test_printf("%s%s", RUN_OK("size", "-A", "out.o"), RUN_OK("objdump", "-sr", "out.o"));
}

static const char *write_without_macros(void)
{
    struct buffer kept = {0};
    char *rest = test_keep(xstrdup(test_read_file(EVERY_MACRO)));
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!strstr(line, "HICCUP_PROFILE_"))
            buffer_printf(&kept, "%s\n", line);
    test_write_file("deleted.c", buffer_text(&kept));
    buffer_free(&kept);
    return "deleted.c";
}

START_TEST(without_a_flag_the_object_file_is_as_with_the_macros_deleted)
{
    const struct compiler *compiler = &compilers[_i / 2];
    const char *level = _i % 2 ? "-O2" : "-O0";
    needs_compiler(compiler);
    const char *deleted = compile(compiler, write_without_macros(), level, "-w");
    assert_contains(deleted, "Contents of section .text");
    ck_assert_msg(!strcmp(compile(compiler, EVERY_MACRO, level, level), deleted),
                  "%s %s leaves something of the macros", compiler->program, level);
}
END_TEST

START_TEST(every_macro_is_in_the_file_that_these_tests_compile)
{
    const char *source = test_read_file(EVERY_MACRO);
    const char *headers =
        test_printf("%s%s", test_read_file(SOURCE_DIR "/client/include/hiccup_profile.h"),
                    test_read_file(SOURCE_DIR "/client/include/hiccup_profile_vulkan.h"));
    int count = 0;
    for (const char *at = headers; (at = strstr(at, "#define HICCUP_PROFILE_"));) {
        at += strlen("#define ");
        int length = (int)strcspn(at, "(\n");
        if (at[length] == '(' && at[length - 1] != '_') {
            assert_contains(source, test_printf("%.*s(", length, at));
            count++;
        }
    }
    ck_assert_int_eq(count, 17);
}
END_TEST

START_TEST(the_recorder_compiles_without_a_warning)
{
    needs_compiler(&compilers[_i]);
    assert_contains(compile(&compilers[_i], EVERY_MACRO, "-O0", "-DHICCUP_PROFILE"),
                    "hiccup_profile_begin");
}
END_TEST

START_TEST(the_other_switches_turn_a_back_end_off)
{
    needs_compiler(compilers);
    assert_lacks(compile(compilers, EVERY_MACRO, "-DHICCUP_DISABLE", "-DHICCUP_PROFILE"), "hiccup");
    assert_lacks(compile(compilers, EVERY_MACRO, "-O0", "-DHICCUP_PROFILE_TRACY"), "tracy");
}
END_TEST

START_TEST(a_scope_takes_any_static_string_but_no_variable)
{
    const struct compiler *compiler = &compilers[_i / 2];
    const char *build = _i % 2 ? "-DHICCUP_PROFILE" : "-UHICCUP_PROFILE";
    needs_compiler(compiler);
    test_write_file("static.c", "#include <hiccup_profile.h>\n"
                                "static const char physics[] = \"physics\";\n"
                                "void step(void) {\n"
                                "    HICCUP_PROFILE_SCOPE(physics);\n"
                                "    HICCUP_PROFILE_SCOPE(__func__);\n"
                                "#ifdef __cplusplus\n"
                                "    constexpr const char *sound = \"sound\";\n"
                                "    HICCUP_PROFILE_SCOPE(sound);\n"
                                "#endif\n"
                                "}\n");
    compile(compiler, "static.c", build, "-O0");

    test_write_file("variable.c", "#include <hiccup_profile.h>\n"
                                  "void load(const char *name) { HICCUP_PROFILE_SCOPE(name); }\n");
    if (_i % 2)
        assert_contains(RUN(compiler->program, compiler->language, compiler->standard, build, "-I",
                            test_printf("%s/client/include", SOURCE_DIR), "-c", "variable.c")
                            .err,
                        "constant");
}
END_TEST

static const char *tracy_program(const char *name)
{
    const char *path = test_printf(PROGRAMS "%s", name);
    if (access(path, X_OK) != 0)
        test_skip("needs Tracy in TRACY_PREFIX, and some tests a build without sanitizers");
    return path;
}

static const char *site(const char *macro)
{
    const char *source = test_read_file(EVERY_MACRO), *found = strstr(source, macro);
    int line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return test_printf("at every_macro.c:%d", line);
}

START_TEST(each_macro_makes_the_right_tracy_call)
{
    struct outcome outcome =
        RUN(tracy_program(_i ? "fake_tracy/every_macro_cpp" : "fake_tracy/every_macro_c"));
    ck_assert_int_eq(outcome.status, 1);
    const char *gpu = "gpu_new_context 254 at now period 1 flags 0 type 2\n"
                      "gpu_context_name 254 'compute'\n"
                      "vk_begin 1 'particles' on queue 1\n"
                      "vk_begin 2 'sort' on queue 1\n"
                      "vk_end 2\n"
                      "vk_end 1\n"
                      "gpu_zone_begin 254:0 'particles' in compute\ngpu_time 254:0 100\n"
                      "gpu_zone_begin 254:1 'sort' in compute\ngpu_time 254:1 200\n"
                      "gpu_zone_end 254:2\ngpu_time 254:2 300\n"
                      "gpu_zone_end 254:3\ngpu_time 254:3 400\n"
                      "gpu_zone_begin 254:4 'blur' in compute\ngpu_time 254:4 500\n"
                      "gpu_zone_end 254:5\ngpu_time 254:5 600\n"
                      "gpu_time_sync 254 at now\n"
                      "gpu_zone_begin 254:6 'blur' in compute\ngpu_time 254:6 7000\n"
                      "gpu_zone_end 254:7\ngpu_time 254:7 7100\n"
                      "gpu_time_sync 254 at now\n";
    const char *expected = test_printf("%s"
                                       "set_thread_name 'main'\n"
                                       "zone_begin 1 'every_cpu_macro' in every_cpu_macro %s\n"
                                       "zone_begin 2 'every_cpu_macro' in every_cpu_macro %s\n"
                                       "zone_name 2 'shadows'\n"
                                       "zone_begin 3 'first' in leave_early %s\n"
                                       "zone_begin 4 'second' in leave_early %s\n"
                                       "zone_end 4\n"
                                       "zone_end 3\n"
                                       "zone_text 2 'asset: harbour.mesh'\n"
                                       "zone_end 2\n"
                                       "fiber_enter 'loader'\n"
                                       "zone_begin 5 'job' in every_cpu_macro %s\n"
                                       "fiber_leave\n"
                                       "zone_text 1 'asset: between'\n"
                                       "fiber_enter 'loader'\n"
                                       "zone_text 5 'asset: resumed'\n"
                                       "zone_end 5\n"
                                       "fiber_leave\n"
                                       "alloc 24 depth 0 secure 1\n"
                                       "free that depth 0 secure 1\n"
                                       "plot_config 'memory' memory step 0 fill 1 color 0\n"
                                       "plot_config 'load' percentage step 0 fill 1 color 0\n"
                                       "plot_config 'jobs' number step 0 fill 1 color 0\n"
                                       "plot 'memory' 24\n"
                                       "plot 'jobs' 1\n"
                                       "message 'reloaded' depth 0\n"
                                       "messageC 'device lost' color ff4000 depth 0\n"
                                       "frame_mark present\n"
                                       "frame_mark NULL\n"
                                       "zone_end 1\n",
                                       gpu, site("_FUNCTION("), site("_DYNAMIC("),
                                       site("\"first\""), site("\"second\""), site("\"job\""));
    ck_assert_str_eq(outcome.out, expected);
}
END_TEST

START_TEST(each_form_of_new_and_delete_reaches_tracy)
{
    const char *expected = "";
    for (int kib = 1; kib <= 128; kib *= 2)
        expected = test_printf("%salloc %d depth 0 secure 1\nfree that depth 0 secure 1\n",
                               expected, kib * 1024);
    ck_assert_str_eq(RUN_OK(tracy_program("fake_tracy/new_delete")), expected);
}
END_TEST

/* Tracy listens for its viewer, and announces itself. */
static struct outcome run_without_network(const char *program, const char *argument)
{
    test_needs_program("unshare");
    if (RUN("unshare", "-rn", "true").status != 0)
        test_skip("needs a network namespace");
    setenv("TRACY_NO_SYS_TRACE", "1", 1);
    setenv("TRACY_NO_INVARIANT_CHECK", "1", 1);
    return RUN("unshare", "-rn", program, argument);
}

START_TEST(the_example_runs_with_the_real_tracy)
{
    const char *game = tracy_program("tracy/vulkan_game");
    assert_contains(RUN_OK("nm", "-u", game), "___tracy_emit_gpu_zone_begin_alloc_serial");
    struct outcome outcome = run_without_network(game, "--frames=5");
    if (outcome.status == 77)
        test_skip("needs a Vulkan driver");
    ck_assert_msg(outcome.status == 0, "%s", outcome.err);
    assert_contains(outcome.out, "5 frames, 5 with a GPU time");
}
END_TEST

START_TEST(the_hooks_on_new_and_delete_run_with_the_real_tracy)
{
    ck_assert_int_eq(run_without_network(tracy_program("tracy/new_delete"), NULL).status, 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    const int count = COUNT_OF(compilers);
    tcase_add_loop_test(quick, without_a_flag_the_object_file_is_as_with_the_macros_deleted, 0,
                        2 * count);
    tcase_add_test(quick, every_macro_is_in_the_file_that_these_tests_compile);
    tcase_add_loop_test(quick, the_recorder_compiles_without_a_warning, 0, count);
    tcase_add_test(quick, the_other_switches_turn_a_back_end_off);
    tcase_add_loop_test(quick, a_scope_takes_any_static_string_but_no_variable, 0, 2 * count);
    tcase_add_loop_test(quick, each_macro_makes_the_right_tracy_call, 0, 2);
    tcase_add_test(quick, each_form_of_new_and_delete_reaches_tracy);
    tcase_add_test(quick, the_example_runs_with_the_real_tracy);
    tcase_add_test(quick, the_hooks_on_new_and_delete_run_with_the_real_tracy);
}
