/* The stacks of a stripped Windows game under real Wine. tests/e2e/pe_unwind.c needs none. */
#include "common/stutters/call_path.h"
#include "common/symbols/finder.h"
#include "tests/support/stalling_game.h"
#include "tests/windows/wine_rig.h"

#define SETTINGS \
    "[report]\n" STALLING_GAME_SETTINGS "[segment]\nflush_interval = 100ms\nendpoint = %s"

static struct rig rig;

static void install(void)
{
    test_needs_stacks();
    wine_install();
    wine_build_game("stalls.c");
    rig.receiver = receiver_start();
    wine_configure(test_printf(SETTINGS, receiver_url(rig.receiver)));
}

/* The game's own functions in a stack field, innermost first, each followed by a space. */
static const char *functions(const json_t *event, const char *field)
{
    struct symbol_finder finder = {0};
    symbol_finder_add_folder(&finder, "game.debug");
    symbol_finder_add_folder(&finder, "level.pdb");
    struct symbol_cache *cache = symbol_cache_new(symbol_finder_source(&finder));
    struct call_path path =
        call_path_make(cache, get_text(event, "hiccup_modules"), get_text(event, field));
    const char *names = "";
    for (size_t i = 0; i < path.count; i++)
        if (path.frames[i].of_game)
            names =
                test_printf("%s%s ", names, (char *)test_keep(call_frame_name(&path.frames[i])));
    call_path_free(&path);
    symbol_cache_free(cache);
    symbol_finder_free(&finder);
    return names;
}

/* A busy machine can cost a stall its stack or a part of it, but no stack may be wrong. */
static json_t *find_blamed(const char *kind, const char *truth, const char *field)
{
    json_t *events = receiver_events(rig.receiver, "hiccup"), *event, *found = NULL;
    size_t index;
    json_array_foreach (events, index, event) {
        json_t *stall = get_member(event, "properties");
        const char *scene = json_string_value(json_object_get(stall, "scene"));
        if (!scene || strcmp(scene, kind) != 0 || !json_object_get(stall, "hiccup_stack"))
            continue;
        const char *names = functions(stall, "hiccup_stack");
        if (!strstr(truth, names))
            test_fail("%s is blamed on %s", kind, names);
        if (*names && strstr(truth, names) == truth && json_object_get(stall, field))
            found = stall;
    }
    return found;
}

/* Returns a stall of that kind which has that field, and whose stack starts as `truth` does. */
static json_t *wait_for_culprit(const char *kind, const char *truth, const char *field)
{
    json_t *found;
    for (size_t seen = 0; !(found = find_blamed(kind, truth, field)); seen += 4) {
        if (seen > 100)
            test_fail("no %s is blamed on %s", kind, truth);
        rig_event(&rig, "hiccup", seen);
    }
    return found;
}

static json_t *wait_for_stack(const char *kind, const char *truth)
{
    json_t *found = wait_for_culprit(kind, truth, "hiccup_stack");
    ck_assert_str_eq(functions(found, "hiccup_stack"), truth);
    return found;
}

static void end(pid_t game)
{
    test_write_file(GAME_FOLDER "/enough", "");
    ck_assert_int_eq(wine_wait(game, 0), 0);
    ck_assert_str_eq(test_read_file("game.err"), "");
    json_t *events = receiver_events(rig.receiver, NULL);
    assert_events_match_schema(events);
    const char *sent = test_keep(json_dumps(events, 0));
    assert_lacks(sent, "planted");
    assert_lacks(sent, "Steam Library");
    assert_lacks(sent, "drive_c");
    receiver_stop(rig.receiver);
}

START_TEST(a_running_thread_is_followed_through_windows_and_unix_code)
{
    install();
    pid_t game = wine_start("spin clock");
    json_t *spin = wait_for_stack("spin", "planted_spin play main ");
    assert_contains(get_text(spin, "hiccup_modules"), "game:pdb:");
    assert_contains(get_text(spin, "hiccup_modules"), ":game.exe;system:pdb:");
    wait_for_stack("clock", "planted_clock play main ");
    end(game);
}

START_TEST(a_sleeping_thread_is_followed_back_through_the_dispatcher)
{
    install();
    pid_t game = wine_start("sleep deep read lock callback");
    json_t *sleep = wait_for_stack("sleep", "planted_sleep play main ");
    assert_contains(get_text(sleep, "hiccup_modules"), ":ntdll.so;system:pdb:");
    wait_for_stack("deep", "planted_deep play main ");
    wait_for_stack("read", "planted_read play main ");
    json_t *lock = wait_for_culprit("lock", "planted_lock play main ", "hiccup_holder_stack");
    ck_assert_str_eq(functions(lock, "hiccup_holder_stack"), "holds_the_lock ");
    wait_for_culprit("callback", "planted_callback handle_message make_window play main ",
                     "hiccup_stack");
    end(game);
}

START_TEST(a_leaf_in_a_moved_dll_is_named_from_its_pdb)
{
    install();
    RUN_OK(
        "sh", "-ec",
        "clang --target=x86_64-pc-windows-msvc -fuse-ld=lld -O2 -g -nostdlib -shared -Wl,/noentry "
        "-o level.dll \"$0\" -Wl,$(" MINGW_GCC " -print-file-name=libkernel32.a); "
        "cp level.dll \"$1\"; cp level.dll \"$1/menu.dll\"",
        WINDOWS_GAMES "/level.c", GAME_FOLDER);
    pid_t game = wine_start("library");
    json_t *event =
        wait_for_stack("library", "decompress planted_library call_moved_library play main ");
    assert_contains(get_text(event, "hiccup_modules"), ":level.dll;game:pdb:");
    end(game);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    wine_share_prefix(soak);
    tcase_add_test(soak, a_running_thread_is_followed_through_windows_and_unix_code);
    tcase_add_test(soak, a_sleeping_thread_is_followed_back_through_the_dispatcher);
    tcase_add_test(soak, a_leaf_in_a_moved_dll_is_named_from_its_pdb);
}
