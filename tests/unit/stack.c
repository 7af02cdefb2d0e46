#include "common/events/stack.h"

#include <errno.h>
#include <stdio.h>

#include "tests/support/test.h"

static const struct stack_module game = {STACK_ID_ELF, true, "8f2c", "doom"};
static const struct stack_module libc = {STACK_ID_ELF, false, "93ac", "libc.so.6"};
static const struct stack_module other_libc = {STACK_ID_ELF, false, "77", "libc.so.6"};

static const char *id_of(const struct stack *stack)
{
    struct stack_texts texts;
    stack_encode(stack, NULL, &texts);
    return test_keep(xstrdup(texts.id));
}

START_TEST(two_stacks_share_one_list_of_modules)
{
    struct stack stack = {4, {{&libc, 0xcf500, 0xcf545}, {0}, {0}, {&game, 0x2b70, 0x2d63}}};
    struct stack holder = {1, {{&game, 0x100, 0x100}}};
    struct stack_texts texts;
    stack_encode(&stack, &holder, &texts);
    ck_assert_str_eq(texts.modules, "game:elf:8f2c:doom;system:elf:93ac:libc.so.6");
    ck_assert_str_eq(texts.stack, "1:cf500+45 ? 0:2b70+1f3");
    ck_assert_str_eq(texts.holder_stack, "0:100+0");

    struct stack_modules modules;
    ck_assert_int_eq(stack_modules_decode(texts.modules, &modules), 0);
    ck_assert_int_eq(stack_decode(texts.stack, &modules, &stack), 0);
    ck_assert_uint_eq(stack.count, 3);
    ck_assert_str_eq(stack.frames[0].module->name, "libc.so.6");
    ck_assert_ptr_null(stack.frames[1].module);
    ck_assert(stack.frames[2].module->of_game);
    ck_assert_uint_eq(stack.frames[2].function, 0x2b70);
    ck_assert_uint_eq(stack.frames[2].address, 0x2d63);
}

START_TEST(a_stack_outside_all_modules_is_no_stack)
{
    struct stack_texts texts;
    stack_encode(&(struct stack){.count = 2}, NULL, &texts);
    ck_assert_str_eq(texts.stack, "");
    ck_assert_str_eq(texts.id, "");
}

START_TEST(a_deep_library_call_does_not_push_the_game_out)
{
    struct stack stack = {.count = STACK_MAX_FRAMES};
    for (uint64_t i = 0; i < stack.count; i++)
        stack.frames[i] = (struct stack_frame){i < stack.count - 1 ? &libc : &game, i, i};
    struct stack_texts texts;
    stack_encode(&stack, NULL, &texts);
    ck_assert_str_eq(texts.stack, "1:0+0 1:1+0 ? 1:7d+0 1:7e+0 0:7f+0");
}

START_TEST(the_id_follows_the_games_functions_and_not_the_players_libraries)
{
    const char *id = id_of(&(struct stack){2, {{&libc, 1, 2}, {&game, 16, 20}}});
    struct stack same = {4, {{&other_libc, 5, 6}, {&other_libc, 7, 8}, {&game, 16, 24}, {0}}};
    ck_assert_str_eq(id_of(&same), id);
    ck_assert_str_ne(id_of(&(struct stack){2, {{&libc, 1, 2}, {&game, 32, 36}}}), id);
    ck_assert_str_ne(id_of(&(struct stack){1, {{&libc, 1, 2}}}),
                     id_of(&(struct stack){1, {{&libc, 3, 4}}}));
}

START_TEST(a_modules_name_is_its_files_cut_between_characters_and_never_empty)
{
    const char *const cases[][2] = {
        {test_printf("%070d", 0), test_printf("%063d", 0)},
        {test_printf("%062d\u00e9", 0), test_printf("%062d", 0)},
        {"/games/a;b\\c.so", "a_b_c.so"},
        {"/games/", "_"},
    };
    struct stack_module module;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stack_module_set_name(&module, cases[i][0]);
        ck_assert_str_eq(module.name, cases[i][1]);
    }
}

START_TEST(whatever_is_written_fits_and_can_be_read)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        struct stack_module modules[24] = {0};
        for (size_t i = 0; i < COUNT_OF(modules); i++) {
            char path[100] = "";
            for (size_t at = test_random(&seed) % sizeof path; at--;)
                path[at] = (char)test_random(&seed);
            stack_module_set_name(&modules[i], path);
            memset(modules[i].id, 'a', test_random(&seed) % STACK_MODULE_ID_SIZE);
            modules[i].of_game = !i || test_random(&seed) % 2;
        }
        struct stack stack = {.count = 1 + test_random(&seed) % STACK_MAX_FRAMES};
        for (size_t i = 0; i < stack.count; i++) {
            uint64_t function = test_random(&seed) >> (1 + round % 63);
            stack.frames[i] = (struct stack_frame){
                &modules[i ? test_random(&seed) % COUNT_OF(modules) : 0], function, function + i};
        }
        struct stack_texts texts;
        struct stack_modules listed;
        struct stack read;
        stack_encode(&stack, &stack, &texts);
        ck_assert_int_eq(stack_modules_decode(texts.modules, &listed), 0);
        ck_assert_int_eq(stack_decode(texts.stack, &listed, &read), 0);
        ck_assert_uint_eq(read.frames[0].address, stack.frames[0].address);
        ck_assert_str_eq(read.frames[0].module->name, modules[0].name);
    }
}

START_TEST(any_other_text_is_refused)
{
    static const char *const bad_modules[] = {
        NULL,
        "",
        "game:elf:ab:",
        "game:elf:AB:a",
        "game:coff:ab:a",
        "mine:elf::a",
        "elf::a",
        "game:elf::a;",
        "game:elf::/bin/a",
        "game:elf::\033[2J",
        "game:elf::\xff",
        "game:elf:a",
    };
    static const char *const bad_stacks[] = {
        NULL,
        "",
        "1:0+0",
        "0:0",
        "0:0+0 ",
        " 0:0+0",
        "0:0x1+0",
        "0:A+0",
        "-0:0+0",
        "0:0+0?",
        "0:+1",
        "0:ffffffffffffffff+1",
        "0:10000000000000000+0",
    };
    struct stack_modules modules;
    struct stack stack;
    for (size_t i = 0; i < COUNT_OF(bad_modules); i++)
        ck_assert_msg(stack_modules_decode(bad_modules[i], &modules) == -EINVAL, "module %zu", i);
    ck_assert_int_eq(stack_modules_decode("game:pdb::a b:c.exe", &modules), 0);
    for (size_t i = 0; i < COUNT_OF(bad_stacks); i++)
        ck_assert_msg(stack_decode(bad_stacks[i], &modules, &stack) == -EINVAL, "stack %zu", i);

    char many[2 * STACK_MAX_FRAMES + 2] = "?";
    for (size_t i = 1; i < sizeof many - 1; i++)
        many[i] = i % 2 ? ' ' : '?';
    ck_assert_int_eq(stack_decode(many, &modules, &stack), -EINVAL);
    ck_assert_uint_eq(stack.count, 0);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, two_stacks_share_one_list_of_modules);
    tcase_add_test(quick, a_stack_outside_all_modules_is_no_stack);
    tcase_add_test(quick, a_deep_library_call_does_not_push_the_game_out);
    tcase_add_test(quick, the_id_follows_the_games_functions_and_not_the_players_libraries);
    tcase_add_test(quick, a_modules_name_is_its_files_cut_between_characters_and_never_empty);
    tcase_add_test(quick, whatever_is_written_fits_and_can_be_read);
    tcase_add_test(quick, any_other_text_is_refused);
}
