/* Finding and reading the symbols of real builds, and of damaged ones. */
#include <dlfcn.h>
#include <fcntl.h>

#include "common/stutters/call_path.h"
#include "common/symbols/demangle.h"
#include "common/symbols/finder.h"
#include "common/symbols/symbol_file.h"
#include "common/symbols/symbol_table.h"
#include "tests/support/process.h"
#include "tests/support/responder.h"
#include "tests/support/sampled.h"

#define SH(script) RUN_OK("sh", "-c", script)
#define DEBUG_FILE "v1/symbols/game.debug"

struct found {
    const char *names; /* of the game's frames, innermost first, each followed by a space */
    const char *culprit;
    const char *notes;
};

/* Frees the finder. */
static struct found find_with(struct symbol_finder *finder, const char *modules, const char *stack)
{
    struct symbol_cache *cache = symbol_cache_new(symbol_finder_source(finder));
    struct call_path path = call_path_make(cache, modules, stack);
    struct found found = {"", test_keep(call_frame_describe(path.culprit)),
                          finder->notes ? test_keep(json_print(finder->notes)) : ""};
    for (size_t i = 0; i < path.count; i++)
        if (path.frames[i].of_game)
            found.names = test_printf("%s%s ", found.names,
                                      (char *)test_keep(call_frame_name(&path.frames[i])));
    call_path_free(&path);
    symbol_cache_free(cache);
    symbol_finder_free(finder);
    return found;
}

static struct found find(const char *folder, const struct sampled_build *build, const char *sample)
{
    struct symbol_finder finder = {.use_debuginfod = true};
    if (folder)
        symbol_finder_add_folder(&finder, folder);
    return find_with(&finder, build->modules, sampled_stack(build, sample, 0));
}

static void assert_has_lines(struct found found, const struct sampled_build *build)
{
    ck_assert_str_eq(found.names, "decode_texture load_level update main ");
    ck_assert_str_eq(found.culprit,
                     test_printf("decode_texture at game.c:%ld", sampled_line(build, "decode")));
}

static void needs_demangler(void)
{
    if (!test_keep(demangle("_Z1fv")))
        test_skip("needs libiberty");
}

START_TEST(every_form_of_dwarf_gives_inlined_functions_and_lines)
{
    static const char *const commands[] = {
        "gcc -gdwarf-5", "gcc -gdwarf-3",     "gcc -gz",
        "gcc -flto",     "gcc -gsplit-dwarf", "gcc -ffunction-sections -Wl,--gc-sections -DCHANGED",
        "clang",         "clang -gdwarf-4",
    };
    test_needs_program(strstr(commands[_i], "clang") ? "clang" : "gcc");
    struct sampled_build build = sampled_build("v1", commands[_i], "game.c");
    struct found found = find("v1", &build, "decode");
    assert_has_lines(found, &build);
    ck_assert_str_eq(found.notes, "");
}

START_TEST(cpp_names_are_whole_and_library_templates_are_not_the_games)
{
    needs_demangler();
    const char *compiler = _i ? "clang++" : "g++";
    test_needs_program(compiler);
    struct sampled_build build = sampled_build("v1", compiler, "game.cpp");
    ck_assert_str_eq(find("v1", &build, "method").names,
                     "world::Grid<float>::rebuild world::step main ");
    const char *hidden = "world::(anonymous namespace)::hidden world::step main ";
    ck_assert_str_eq(find("v1", &build, "hidden").names, hidden);
    const char *lambda = find("v1", &build, "lambda").names;
    assert_contains(lambda, "::operator() world::step main ");
    ck_assert_ptr_eq(strstr(lambda, "world::step"), lambda);

    SH("strip --strip-debug " DEBUG_FILE);
    ck_assert_str_eq(find("v1", &build, "hidden").names, hidden);
}

START_TEST(symbols_lose_their_mangling_and_their_compilers_suffixes)
{
    needs_demangler();
    static const char *const cases[][2] = {
        {"_ZN5world4stepEi.cold", "world::step"},
        {"_ZN4game5level4load17h3f2a9c1d0b7e6a45E", "game::level::load"},
        {"_ZN4game5level4load17h3f2a9c1d0b7e6a45E.llvm.123", "game::level::load"},
        {"_RNvNtCs1234_4game5level4load", "game::level::load"},
        {"load.constprop.0.isra.0", "load"},
        {"load.llvm.8812", "load"},
        {"read@@GLIBC_2.2.5", "read"},
        {"main.partition", "main.partition"},
        {"_Z", "_Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(test_keep(function_of_symbol(cases[i][0])), cases[i][1]);
}

START_TEST(a_file_with_another_build_id_is_never_used)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    sampled_build("same_code", "gcc -frecord-gcc-switches", "game.c");
    SH("rm " DEBUG_FILE);
    ck_assert_ptr_nonnull(strstr(find(".", &build, "decode").culprit, "game+0x"));

    /* The link that the daemon left, after a rebuild has replaced the binary. */
    SH(test_printf("mkdir links && ln -s ../same_code/symbols/game.debug links/%s", build.id));
    struct symbol_finder finder = {0};
    symbol_finder_add_links(&finder, "links");
    assert_contains(find_with(&finder, build.modules, sampled_stack(&build, "decode", 0)).culprit,
                    "game+0x");
}

START_TEST(the_binary_that_ran_here_needs_no_option)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    made_hiccup_write("events", (struct made_hiccup){.build = &build,
                                                     .stack = sampled_stack(&build, "decode", 0)});
    SH(test_printf(
        "mkdir -p state/hiccup/modules && ln -s \"$PWD/v1/game\" state/hiccup/modules/%s",
        build.id));
    assert_lacks(RUN_OK(HICCUP, "stutters", "events"), "decode_texture");
    SH("mv " DEBUG_FILE " v1/game.debug");
    assert_contains(RUN_OK(HICCUP, "stutters", "events"), "decode_texture at game.c");
    SH("mv v1/game.debug v1/game");
    assert_contains(RUN_OK(HICCUP, "stutters", "events"), "decode_texture at game.c");
}

START_TEST(a_system_library_is_found_by_itself)
{
    Dl_info libc;
    char *function = dlsym(RTLD_NEXT, "qsort_r");
    ck_assert(dladdr(function, &libc));
    struct symbol_summary summary;
    ck_assert_int_eq(symbol_file_summarize(libc.dli_fname, &summary), 0);
    const char *modules = test_printf("system:elf:%s:%s", summary.id, basename(libc.dli_fname));
    const char *stack = test_printf("0:%tx+1", function - (char *)libc.dli_fbase);
    assert_contains(find_with(&(struct symbol_finder){0}, modules, stack).culprit, "qsort_r");
}

START_TEST(a_stripped_file_names_only_the_functions_that_it_exports)
{
    struct sampled_build build = sampled_build("v1", "gcc -rdynamic", "game.c");
    const char *names = find("v1/game", &build, "decode").names;
    ck_assert_ptr_eq(strstr(names, "game+0x"), names);
    ck_assert_str_eq(strstr(names, " main "), " main ");
    ck_assert_ptr_null(strstr(names, "_start"));
}

START_TEST(the_best_file_wins_whatever_else_the_folder_holds)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    SH("cd v1 && strip --strip-debug symbols/game.debug -o a_names_only && mkfifo fifo && "
       "ln -s . loop && ln -s gone broken && : >empty && mv symbols ../elsewhere && "
       "ln -s ../elsewhere z");
    struct found found = find("v1", &build, "decode");
    assert_has_lines(found, &build);
    ck_assert_str_eq(found.notes, "");
    ck_assert_str_eq(find("v1/a_names_only", &build, "decode").names, "load_level update main ");
}

START_TEST(the_file_that_dwz_split_off_is_found_by_its_build_id)
{
    test_needs_program("dwz");
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    sampled_build("v2", "gcc -DCHANGED", "game.c");
    SH("dwz -m v1/common -M /nowhere/common " DEBUG_FILE " v2/symbols/game.debug");
    assert_has_lines(find("v1", &build, "decode"), &build);
    SH("rm v1/common");
    struct found found = find("v1", &build, "decode");
    ck_assert_str_eq(found.names, "load_level update main ");
    assert_contains(found.notes, "the file that dwz split from it is missing");
}

static unsigned serve_file(void *path, const char *authorization, const char *body,
                           struct buffer *answer)
{
    (void)authorization, (void)body;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = buffer_read(answer, fd, 16 * MIB);
    close(fd);
    return error ? 404 : 200;
}

START_TEST(debuginfod_is_asked_if_set_and_its_answer_is_checked)
{
    if (!dlopen("libdebuginfod.so.1", RTLD_NOW))
        test_skip("needs libdebuginfod");
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    struct sampled_build other = sampled_build("v2", "gcc -DCHANGED", "game.c");
    struct responder responder = {.respond = serve_file, .context = DEBUG_FILE};
    setenv("DEBUGINFOD_CACHE_PATH", sandbox_path("cache"), 1);
    setenv("DEBUGINFOD_URLS", responder_start(&responder), 1);
    const char *stack = sampled_stack(&build, "decode", 0);
    assert_contains(find_with(&(struct symbol_finder){0}, build.modules, stack).culprit, "game+0x");
    assert_has_lines(find(NULL, &build, "decode"), &build);
    assert_contains(find(NULL, &other, "decode").culprit, "game+0x");
    responder_stop(&responder);

    SH("rm -r cache");
    assert_contains(find(NULL, &build, "decode").notes,
                    "cannot use DEBUGINFOD_URLS: Connection refused");
}

static void overwrite_section(const char *name, const char *byte)
{
    SH(test_printf("objcopy --dump-section %s=old " DEBUG_FILE
                   " unused && tr '\\0-\\377' '[%s*]' <old >new && "
                   "objcopy --update-section %s=new " DEBUG_FILE " damaged",
                   name, byte, name));
}

START_TEST(damaged_dwarf_leaves_the_names_of_the_symbol_table)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    static const char *const sections[] = {".debug_info", ".debug_abbrev", ".debug_str",
                                           ".debug_rnglists"};
    for (size_t i = 0; i < 2 * COUNT_OF(sections); i++) {
        overwrite_section(sections[i / 2], i % 2 ? "\\377" : "\\0");
        ck_assert_msg(!strcmp(find("damaged", &build, "lock").names, "take_lock update main "),
                      "case %zu", i);
    }
    overwrite_section(".debug_info", "\\377");
    assert_contains(find("damaged", &build, "lock").notes,
                    "debug information of damaged: it is damaged");
    assert_has_lines(find(".", &build, "decode"), &build);

    /* The last string has no end. */
    SH("objcopy --dump-section .debug_line_str=strings " DEBUG_FILE
       " damaged && printf x >>strings && "
       "objcopy --update-section .debug_line_str=strings damaged");
    assert_contains(find("damaged", &build, "lock").notes, "it is damaged");

    SH("head -c 3000 " DEBUG_FILE " >damaged");
    struct found found = find("damaged", &build, "lock");
    assert_contains(found.culprit, "game+0x");
    assert_contains(found.notes, "cannot use damaged: it is damaged or cut short");
}

START_TEST(no_scribbled_debug_file_ends_the_caller)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    struct buffer whole = {0};
    serve_file(DEBUG_FILE, NULL, NULL, &whole);
    uint64_t seed = 1;
    unsigned refused = 0;
    for (unsigned round = 0; round < 100; round++) {
        char *bytes = memcpy(test_keep(xcalloc(whole.size, 1)), whole.data, whole.size);
        for (unsigned i = 0; i < 20; i++)
            bytes[test_random_below(&seed, whole.size)] = (char)test_random(&seed);
        FILE *file = fopen("damaged", "we");
        fwrite(bytes, 1, whole.size, file);
        fclose(file);
        refused += *find("damaged", &build, "decode").notes != '\0';
    }
    ck_assert_uint_gt(refused, 10);
    buffer_free(&whole);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, every_form_of_dwarf_gives_inlined_functions_and_lines, 0, 8);
    tcase_add_loop_test(quick, cpp_names_are_whole_and_library_templates_are_not_the_games, 0, 2);
    tcase_add_test(quick, symbols_lose_their_mangling_and_their_compilers_suffixes);
    tcase_add_test(quick, a_file_with_another_build_id_is_never_used);
    tcase_add_test(quick, the_binary_that_ran_here_needs_no_option);
    tcase_add_test(quick, a_system_library_is_found_by_itself);
    tcase_add_test(quick, a_stripped_file_names_only_the_functions_that_it_exports);
    tcase_add_test(quick, the_best_file_wins_whatever_else_the_folder_holds);
    tcase_add_test(quick, the_file_that_dwz_split_off_is_found_by_its_build_id);
    tcase_add_test(quick, debuginfod_is_asked_if_set_and_its_answer_is_checked);
    tcase_add_test(quick, damaged_dwarf_leaves_the_names_of_the_symbol_table);
    tcase_add_test(quick, no_scribbled_debug_file_ends_the_caller);
}
