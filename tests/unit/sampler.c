/* The sampler's pure parts: blaming a call path, and telling the game's files from others. */
#include <ctype.h>

#include "daemon/probes/stacks/reply.h"
#include "daemon/sampler/blame.h"
#include "daemon/sampler/game_folder.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static const struct stack_module game = {.of_game = true}, library;

/*
 * Each sample weighs 1 and is a word, innermost first. A letter is a function: the game's in lower
 * case, and a library's in upper case. A digit after it is the offset of its address.
 */
static const char *blame(const char *words, uint64_t missed)
{
    struct sample *samples = test_keep(xcalloc(MAX_SAMPLES, sizeof *samples)), *sample = samples;
    for (; *words; words++) {
        struct stack *stack = &sample->stack;
        uint64_t start = (uint64_t)*words * 16;
        sample->weight_ns = 1;
        if (*words == ' ')
            sample++;
        else if (isdigit(*words))
            stack->frames[stack->count - 1].address += (uint64_t)(*words - '0');
        else
            stack->frames[stack->count++] =
                (struct stack_frame){islower(*words) ? &game : &library, start, start};
    }
    size_t count = (size_t)(sample - samples) + 1;
    struct blame result;
    blame_samples(samples, count, count + missed, &result);
    const char *text = "";
    for (const struct stack_frame *frame = result.stack.frames;
         frame < result.stack.frames + result.stack.count; frame++)
        text = test_printf("%s%c%.0d", text, (int)(frame->function / 16),
                           (int)(frame->address - frame->function));
    return text;
}

START_TEST(the_longest_path_with_a_majority_is_blamed)
{
    ck_assert_str_eq(blame("abm abm cm", 0), "abm");
    ck_assert_str_eq(blame("abm cbm dm", 0), "bm");
    ck_assert_str_eq(blame("am am bm bm", 0), "m");
    ck_assert_str_eq(blame("Lam Lbm Lcm", 0), "m");
}

START_TEST(missed_samples_count_against_every_path)
{
    ck_assert_str_eq(blame("am am am", 2), "am");
    ck_assert_str_eq(blame("am am am", 3), "");
    ck_assert_str_eq(blame("am am am bm", 2), "m");
}

START_TEST(paths_compare_by_function_and_keep_the_most_sampled_address)
{
    ck_assert_str_eq(blame("a1m5 a2m5 a2m6 a3m5", 0), "a2m5");
}

START_TEST(a_short_stack_counts_for_what_it_shows_and_gains_no_caller)
{
    ck_assert_str_eq(blame("Ra Ra Cabm Cabm xm", 0), "a");
    ck_assert_str_eq(blame("Ra Ra Ra Rabm xm", 0), "Ra");
    ck_assert_str_eq(blame("Ra Rabm Rabm Rabm xm", 0), "Rabm");
    ck_assert_str_eq(blame("a b c", 0), "");
}

START_TEST(a_short_stack_in_a_library_does_not_hide_the_games_function)
{
    ck_assert_str_eq(blame("L LAgm LBgm Agm Bgm", 0), "gm");
}

START_TEST(the_root_and_home_folders_are_never_the_games)
{
    static const char *const programs[] = {"/game",           "/root/game",    "/home/alice/game",
                                           "/home/game",      "/srv/bob/game", "/srv/game",
                                           "/var/home/c/game"};
    struct game_folder folder = {0};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        game_folder_set(&folder, programs[i], "/srv/bob");
        ck_assert_ptr_null(game_folder_relative(&folder, programs[i]));
    }
    game_folder_set(&folder, "/home/alice/Doom/doom", "/home/alice");
    ck_assert_str_eq(game_folder_relative(&folder, "/home/alice/Doom/wads/a.wad"), "wads/a.wad");
    ck_assert_ptr_null(game_folder_relative(&folder, "/home/alice/Doom saves/alice.sav"));
}

START_TEST(only_the_end_of_a_path_says_that_the_game_was_deleted)
{
    struct game_folder folder;
    RUN_OK("mkdir", "Saves (deleted) old");
    RUN_OK("cp", "/bin/sleep", "Saves (deleted) old/game");
    const char *program = test_keep(realpath("Saves (deleted) old/game", NULL));
    pid_t pid = process_start(ARGV(program, "600"), NULL, NULL);
    WAIT_UNTIL(strstr(test_read_file(test_printf("/proc/%d/comm", pid)), "game"));
    unlink(program);
    game_folder_read(&folder, pid, "");
    kill(pid, SIGKILL);
    process_wait(pid);
    ck_assert_str_eq(folder.executable, program);
}

START_TEST(a_module_is_the_games_unless_it_is_the_systems_or_hiccups)
{
    struct game_folder folder = {.executable = "/usr/games/doom"};
    game_folder_set(&folder, folder.executable, "");
    ck_assert(game_folder_owns_module(&folder, "/usr/games/doom"));
    ck_assert(game_folder_owns_module(&folder, "/home/alice/engine/libengine.so"));
    ck_assert(game_folder_owns_module(&folder, "/library/games/libengine.so"));
    ck_assert(!game_folder_owns_module(&folder, "/usr/lib/libSDL2.so.0"));
    ck_assert(!game_folder_owns_module(&folder, "/home/a/.steam/ubuntu12_64/overlay.so"));
    ck_assert(!game_folder_owns_module(&folder, "/usr/games/libstdc++.so.6"));
    ck_assert(!game_folder_owns_module(&folder, "/usr/games/libhiccup.so.0"));
    ck_assert(!game_folder_owns_module(&folder, "[vdso]"));
}

START_TEST(a_reply_that_a_sound_sampler_would_not_give_is_refused)
{
    const struct sampler_reply sound = {.texts = {"game:elf::a", "0:0+0", "", "1f"}, .file = "a/b"};
    struct sampler_reply replies[] = {sound, sound, sound, sound, sound, sound};
    strcpy(replies[0].file, "/etc/passwd");
    strcpy(replies[1].file, "a/../../b");
    strcpy(replies[2].texts.stack, "main");
    strcpy(replies[3].binaries[1].id, "../store.db");
    memset(replies[4].thread, 'a', sizeof replies[4].thread);
    replies[5].missing = STACK_MISSING_COUNT;
    ck_assert(reply_is_valid(&sound));
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        ck_assert_msg(!reply_is_valid(&replies[i]), "reply %zu", i);
}

START_TEST(under_wine_only_the_games_own_windows_modules_are_its)
{
    static const char *const others[] = {
        "/home/a/Steam/Proton 9.0/files/lib64/wine/x86_64-windows/kernelbase.dll",
        "/home/a/Steam/Proton 9.0/files/lib64/wine/x86_64-unix/ntdll.so",
        "/home/a/Steam/Proton 9.0/files/lib64/vkd3d/libvkd3d-1.dll",
        "/home/a/Steam/Proton 9.0/files/lib64/libgstreamer-1.0.so.0",
        "/home/a/pfx/drive_c/windows/system32/xaudio2_9.dll",
        "/home/a/Doom/VCRUNTIME140.dll",
        "/home/a/Doom/d3d11.dll",
        "/home/a/Doom/hiccup.dll",
        "/home/a/Doom/hiccup_wine.dll.so",
    };
    struct game_folder folder = {.executable = "/home/a/Doom/doom.exe", .under_wine = true};
    game_folder_set(&folder, folder.executable, "/home/a");
    ck_assert(game_folder_owns_module(&folder, folder.executable));
    ck_assert(game_folder_owns_module(&folder, "/home/a/Doom/engine.dll"));
    ck_assert(game_folder_owns_module(&folder, "/home/a/pfx/drive_c/Engine/physics.dll"));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!game_folder_owns_module(&folder, others[i]), "%s", others[i]);
}

START_TEST(a_windows_drive_and_its_home_folders_are_never_the_games)
{
    static const char *const programs[] = {"/pfx/drive_c/game.exe", "/pfx/drive_c/users/game.exe",
                                           "/pfx/drive_c/users/alice/game.exe",
                                           "/mnt/drive_c/pfx/drive_c/users/alice/game.exe"};
    struct game_folder folder;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        game_folder_set(&folder, programs[i], "");
        ck_assert_ptr_null(game_folder_relative(&folder, programs[i]));
    }
    game_folder_set(&folder, "/pfx/drive_c/Doom/doom.exe", "");
    ck_assert_str_eq(game_folder_relative(&folder, "/pfx/drive_c/Doom/a.wad"), "a.wad");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_longest_path_with_a_majority_is_blamed);
    tcase_add_test(quick, missed_samples_count_against_every_path);
    tcase_add_test(quick, paths_compare_by_function_and_keep_the_most_sampled_address);
    tcase_add_test(quick, a_short_stack_counts_for_what_it_shows_and_gains_no_caller);
    tcase_add_test(quick, a_short_stack_in_a_library_does_not_hide_the_games_function);
    tcase_add_test(quick, under_wine_only_the_games_own_windows_modules_are_its);
    tcase_add_test(quick, a_windows_drive_and_its_home_folders_are_never_the_games);
    tcase_add_test(quick, the_root_and_home_folders_are_never_the_games);
    tcase_add_test(quick, only_the_end_of_a_path_says_that_the_game_was_deleted);
    tcase_add_test(quick, a_module_is_the_games_unless_it_is_the_systems_or_hiccups);
    tcase_add_test(quick, a_reply_that_a_sound_sampler_would_not_give_is_refused);
}
