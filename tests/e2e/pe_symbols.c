/* The symbols of Windows builds: MinGW's DWARF and PDB files, here and on hiccup-server. */
#include <fcntl.h>

#include "common/stutters/call_path.h"
#include "common/symbols/demangle.h"
#include "common/symbols/finder.h"
#include "common/symbols/llvm_symbolizer.h"
#include "tests/support/pe_program.h"
#include "tests/support/server_events.h"

#define SH(script) RUN_OK("sh", "-c", script)
#define GAME "-O2 -ffunction-sections game.cpp"
#define STRIP "x86_64-w64-mingw32-strip "
#define OBJCOPY "x86_64-w64-mingw32-objcopy "

#define ALL_NAMES "world::decode_block world::decode_texture world::load_level world::step start "

struct found {
    const char *names; /* innermost first, each followed by a space */
    const char *places;
    const char *notes;
};

static struct pe_sample samples[PE_GAME_SAMPLES];
static bool lacks_inlined_lines;

static void build_and_run(enum pe_toolchain toolchain, const char *arguments)
{
    if (toolchain == PE_CLANG_MSVC)
        test_needs_program("llvm-symbolizer");
    else if (!test_keep(demangle("_Z1fv")))
        test_skip("needs libiberty");
    pe_build("v1", toolchain, arguments);
    lacks_inlined_lines =
        toolchain == PE_CLANG_MSVC &&
        strstr(RUN_OK(test_keep(llvm_symbolizer_find()), "--version"), "version 14.");
    pe_game_sample("v1/game.exe", samples);
}

static struct found find(const char *folder, size_t sample)
{
    struct symbol_finder finder = {0};
    symbol_finder_add_folder(&finder, folder);
    symbol_finder_add_links(&finder, "links");
    struct symbol_cache *cache = symbol_cache_new(symbol_finder_source(&finder));
    struct call_path path = call_path_make(cache, samples[sample].modules, samples[sample].stack);
    struct found found = {"", "", finder.notes ? test_keep(json_print(finder.notes)) : ""};
    for (const struct call_frame *frame = path.frames; frame < path.frames + path.count; frame++) {
        found.names = test_printf("%s%s ", found.names, (char *)test_keep(call_frame_name(frame)));
        found.places =
            test_printf("%s%s\n", found.places, (char *)test_keep(call_frame_describe(frame)));
    }
    call_path_free(&path);
    symbol_cache_free(cache);
    symbol_finder_free(&finder);
    return found;
}

static long line_of(const char *statement)
{
    return strtol(RUN_OK("grep", "-nxF", statement, PE_SOURCES "/game.cpp"), NULL, 10);
}

static void assert_has_lines(const char *folder)
{
    struct found found = find(folder, 0);
    ck_assert_str_eq(found.notes, "");
    const char *inlined =
        lacks_inlined_lines
            ? "world::decode_block\nworld::decode_texture\n"
            : test_printf(
                  "world::decode_block at game.cpp:%u\nworld::decode_texture at game.cpp:%ld\n",
                  samples[0].line, line_of("    decode_block();"));
    ck_assert_str_eq(found.places,
                     test_printf("%sworld::load_level at game.cpp:%ld\n"
                                 "world::step at game.cpp:%ld\n"
                                 "start at game.cpp:%ld\n",
                                 inlined, line_of("    decode_texture();"),
                                 line_of("    load_level();"), line_of("    world::step();")));
}

static void assert_has_no_names(struct found found)
{
    ck_assert_ptr_eq(strstr(found.names, "game.exe+0x"), found.names);
    assert_lacks(found.names, "world");
}

START_TEST(each_toolchain_gives_the_same_functions_and_lines)
{
    static const struct {
        enum pe_toolchain toolchain;
        const char *arguments;
    } builds[] = {
        {PE_MINGW, GAME " -Wl,--gc-sections"},
        {PE_CLANG_MINGW, GAME " -Wl,--gc-sections"},
        {PE_CLANG_MSVC, GAME " -Wl,/opt:ref"},
        {PE_CLANG_MSVC, GAME " -fdebug-compilation-dir=C:\\work\\game"},
    };
    build_and_run(builds[_i].toolchain, builds[_i].arguments);
    assert_contains(samples[0].modules, "game:pdb:");
    assert_has_lines("v1");
    ck_assert_str_eq(find("v1", 1).names, "world::Grid<float>::rebuild world::step start ");
    ck_assert_str_eq(find("v1", 2).names,
                     "world::(anonymous namespace)::hidden world::step start ");
}

START_TEST(a_stripped_mingw_build_is_named_by_its_debug_file)
{
    build_and_run(PE_MINGW, GAME);
    SH(OBJCOPY "--only-keep-debug v1/game.exe game.debug && " OBJCOPY
               "--compress-debug-sections game.debug compressed && " STRIP
               "--strip-debug v1/game.exe -o names && " STRIP "v1/game.exe");
    const char *unstripped = samples[0].modules;
    pe_game_sample("v1/game.exe", samples);
    ck_assert_str_eq(samples[0].modules, unstripped);
    assert_has_lines("game.debug");
    assert_has_lines("compressed");
    ck_assert_str_eq(find("names", 0).places, "world::load_level\nworld::step\nstart\n");

    /* Only the one export has a name, although it is the nearest to the others too. */
    struct found stripped = find("v1", 0);
    assert_has_no_names(stripped);
    ck_assert_str_eq(strstr(stripped.names, "start"), "start ");
}

START_TEST(an_export_of_msvc_keeps_its_class)
{
    build_and_run(PE_CLANG_MSVC, GAME " -Wl,/export:?step@world@@YAXXZ");
    assert_contains(find("v1/game.exe", 0).names, " ?step@world@@YAXXZ start ");
}

START_TEST(a_pdb_has_the_id_of_symbol_servers_and_needs_no_executable)
{
    test_needs_program("llvm-pdbutil");
    build_and_run(PE_CLANG_MSVC, GAME);
    const char *guid = SH("llvm-pdbutil dump --summary v1/game.pdb | "
                          "sed -n 's/ *GUID: //p' | tr -d '{}\\n-' | tr A-F a-f");
    ck_assert_str_eq(samples[0].modules, test_printf("game:pdb:%s1:game.exe", guid));
    SH("mv v1/game.pdb 'any \"name\"' && rm v1/game.exe");
    assert_has_lines(".");
}

START_TEST(the_pdb_beside_a_game_that_ran_here_needs_no_option)
{
    build_and_run(PE_CLANG_MSVC, GAME);
    RUN_OK("sh", "-c", "mkdir links empty && ln -s ../v1/game.exe links/$(echo $0 | cut -d: -f3)",
           samples[0].modules);
    assert_has_lines("empty");
}

START_TEST(the_file_of_another_build_is_never_used)
{
    enum pe_toolchain toolchain = _i ? PE_CLANG_MSVC : PE_MINGW;
    build_and_run(toolchain, GAME);
    pe_build("v2", toolchain, GAME " -Dnever_called=renamed -O1");
    assert_has_no_names(find("v2", 0));
}

START_TEST(a_missing_symbolizer_is_named)
{
    build_and_run(PE_CLANG_MSVC, GAME);
    setenv("PATH", "/nowhere", 1);
    struct found found = find("v1", 0);
    assert_has_no_names(found);
    assert_contains(found.notes, "v1/game.pdb: reading a PDB needs llvm-symbolizer");
}

START_TEST(a_damaged_file_is_refused_and_never_ends_the_caller)
{
    const char *path = _i ? "v1/game.pdb" : "v1/game.exe";
    build_and_run(_i ? PE_CLANG_MSVC : PE_MINGW, GAME);
    RUN_OK("sh", "-c", "head -c 5000 $0 >cut", path);
    assert_contains(find("cut", 0).notes, "cannot use cut: it is damaged or cut short");

    uint64_t seed = 1;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    for (int round = 0; round < 12; round++) {
        for (uint64_t i = 0; i < size / 200; i++) {
            uint8_t byte = (uint8_t)test_random(&seed);
            ck_assert_int_eq(pwrite(fd, &byte, 1, (off_t)test_random_below(&seed, size)), 1);
        }
        find(path, 0);
    }
    close(fd);
    ck_assert_str_ne(find(path, 0).names, ALL_NAMES);
}

START_TEST(the_server_names_a_windows_build_from_its_upload)
{
    build_and_run(_i ? PE_CLANG_MSVC : PE_MINGW, GAME);
    if (!_i)
        SH(OBJCOPY "--only-keep-debug v1/game.exe v1/game.debug && " STRIP "v1/game.exe");
    struct server server = server_start("game", NULL);
    server_post(&server, server.write_key,
                test_printf("{\"event\":\"hiccup\",\"messageId\":\"a\",\"properties\":{"
                            "\"session_id\":\"s\",\"source\":\"client\",\"hiccup_count\":1,"
                            "\"hiccup_total_time\":80.0,\"hiccup_max_time\":80.0,"
                            "\"hiccup_lost_time\":30.0,\"hiccup_cause\":\"cpu\","
                            "\"hiccup_modules\":\"%s\",\"hiccup_stack\":\"%s\"}}",
                            samples[0].modules, samples[0].stack));
    setenv("HICCUP_TOKEN", server.symbols_key, 1);
    /* The executable has the same id, and must not replace the file that says more. */
    RUN_OK(HICCUP, "symbols", "upload", "--server", server.url,
           _i ? "v1/game.pdb" : "v1/game.debug", "v1/game.exe");
    struct server_reply reply =
        SERVER_CALL(&server, .path = "/api/v1/apps/game/stutters", .key = server.admin_key);
    assert_contains(reply.body, "\"function\":\"world::decode_block\"");
    assert_contains(reply.body,
                    test_printf("game.cpp\",\"line\":%ld", line_of("    load_level();")));
    server_stop(&server);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_toolchain_gives_the_same_functions_and_lines, 0, 4);
    tcase_add_test(quick, a_stripped_mingw_build_is_named_by_its_debug_file);
    tcase_add_test(quick, an_export_of_msvc_keeps_its_class);
    tcase_add_test(quick, a_pdb_has_the_id_of_symbol_servers_and_needs_no_executable);
    tcase_add_test(quick, the_pdb_beside_a_game_that_ran_here_needs_no_option);
    tcase_add_loop_test(quick, the_file_of_another_build_is_never_used, 0, 2);
    tcase_add_test(quick, a_missing_symbolizer_is_named);
    tcase_add_loop_test(quick, a_damaged_file_is_refused_and_never_ends_the_caller, 0, 2);
    tcase_add_loop_test(quick, the_server_names_a_windows_build_from_its_upload, 0, 2);
}
