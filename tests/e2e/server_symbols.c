/* Uploading debug files to hiccup-server, and what damaged ones can do to it. */
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/support/server_events.h"

#define BUILD_ID "0123456789abcdef0123456789abcdef01234567"

static struct outcome upload(const struct server *server, const char *key, const char *file)
{
    setenv("HICCUP_TOKEN", key, 1);
    return RUN(HICCUP, "symbols", "upload", "--json", "--server", test_printf("%s/", server->url),
               file);
}

/* Builds `game`, and returns a hiccup event in its load_level(). */
static const char *build_game(void)
{
    test_write_file(
        "level.c",
        "int load_level(void)\n{\n    return 0;\n}\nint main(void) { return load_level(); }\n");
    RUN_OK("cc", "-g", "-Wl,--build-id=0x" BUILD_ID, "-o", "game", "level.c");
    unsigned long address = strtoul(RUN_OK("sh", "-c", "nm game | grep load_level"), NULL, 16);
    return test_printf("{\"event\":\"hiccup\",\"messageId\":\"a\",\"properties\":{\"session_id\":"
                       "\"s\",\"source\":\"client\","
                       "\"hiccup_count\":1,\"hiccup_total_time\":80.0,\"hiccup_max_time\":80.0,"
                       "\"hiccup_lost_time\":30.0,"
                       "\"hiccup_cause\":\"cpu\",\"hiccup_modules\":\"game:elf:" BUILD_ID
                       ":game\",\"hiccup_stack\":\"0:%lx+1\"}}",
                       address);
}

static const char *stutters(const struct server *server, const char *app)
{
    struct server_reply reply = SERVER_CALL(
        server, .path = test_printf("/api/v1/apps/%s/stutters", app), .key = server->admin_key);
    ck_assert_int_eq(reply.status, 200);
    assert_contains(reply.body, "\"count\":1");
    return reply.body;
}

START_TEST(a_file_names_the_earlier_stacks_of_its_own_game_alone)
{
    const char *event = build_game();
    struct server server = server_start("game", NULL);
    server_post(&server, server.write_key, event);
    server_post(&server, server_add_key("write", "other"), event);
    assert_lacks(stutters(&server, "game"), "load_level");

    RUN_OK("strip", "--strip-debug", "-o", "names-only", "game");
    struct outcome outcome = upload(&server, server.symbols_key, "names-only");
    assert_contains(outcome.out, "\"build_id\":\"" BUILD_ID "\",\"symbols\":\"names\"");
    assert_contains(outcome.err, "no line numbers");
    assert_contains(stutters(&server, "game"), "load_level");
    assert_lacks(stutters(&server, "game"), "level.c");

    RUN_OK("objcopy", "--only-keep-debug", "game", "game.debug");
    ck_assert_int_eq(upload(&server, server.symbols_key, "game.debug").status, 0);
    assert_contains(stutters(&server, "game"), "level.c");
    /* The file that says less does not replace it. */
    assert_contains(upload(&server, server.symbols_key, "names-only").out, "\"symbols\":\"lines\"");
    assert_contains(stutters(&server, "game"), "level.c");
    assert_lacks(stutters(&server, "other"), "load_level");
    server_stop(&server);
}

START_TEST(a_refused_upload_says_why_and_leaves_nothing_behind)
{
    build_game();
    RUN_OK("cc", "-Wl,--build-id=none", "-o", "no-id", "level.c");
    RUN_OK("sh", "-c", "head -c 3000 game >cut; head -c 5000000 /dev/zero >large");
    struct server server =
        server_start("game", "[limits]\nmax_symbol_file_size = 1M\nmax_symbols_size = 2K");
    const char *const cases[][3] = {
        {server.symbols_key, "level.c", "not an ELF file"},
        {server.symbols_key, "cut", "damaged or cut short"},
        {server.symbols_key, "no-id", "no build id"},
        {server.symbols_key, "large", "larger than 1048576 bytes"},
        {server.symbols_key, "game", "max_symbols_size"},
        {server.symbols_key, "missing", "No such file"},
        {server.symbols_key, ".", "is not a file"},
        {server.write_key, "game", "role symbols, not write"},
        {"", "game", "set HICCUP_TOKEN"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = upload(&server, cases[i][0], cases[i][1]);
        ck_assert_int_ne(outcome.status, 0);
        assert_contains(outcome.err, cases[i][2]);
    }
    ck_assert_str_eq(RUN_OK("find", SERVER_DATA "/symbols", "-type", "f"), "");
    server_stop(&server);
}

/* The DWARF and the section headers are in the last part of the file. */
static void damage(const char *path, uint64_t *seed)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    ck_assert_int_eq(fstat(fd, &status), 0);
    for (int i = 0; i < 12; i++) {
        uint8_t byte = (uint8_t)test_random(seed);
        ck_assert_int_eq(
            pwrite(fd, &byte, 1, status.st_size - 1 - (off_t)test_random_below(seed, 4800)), 1);
    }
    close(fd);
}

static void upload_damaged_files(int count)
{
    const char *event = build_game();
    struct server server = server_start("game", NULL);
    server_post(&server, server.write_key, event);
    uint64_t seed = 1;
    int accepted = 0;
    for (int i = 0; i < count; i++) {
        RUN_OK("sh", "-c", "rm -rf " SERVER_DATA "/symbols; cp game damaged");
        damage("damaged", &seed);
        accepted += upload(&server, server.symbols_key, "damaged").status == 0;
        stutters(&server, "game");
    }
    ck_assert_int_gt(accepted, 0);
    ck_assert_int_eq(upload(&server, server.symbols_key, "game").status, 0);
    assert_contains(stutters(&server, "game"), "level.c");
    server_stop(&server);
}

START_TEST(damaged_files_do_not_take_the_server_down)
{
    upload_damaged_files(10);
}

START_TEST(nor_do_a_thousand)
{
    upload_damaged_files(1000);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_file_names_the_earlier_stacks_of_its_own_game_alone);
    tcase_add_test(quick, a_refused_upload_says_why_and_leaves_nothing_behind);
    tcase_add_test(quick, damaged_files_do_not_take_the_server_down);
    tcase_add_test(soak, nor_do_a_thousand);
}
