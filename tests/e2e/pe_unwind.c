/*
 * Stacks through Windows code. A real build is stepped through, and at each instruction the
 * unwinder must find the calls that the tracer has seen.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "daemon/sampler/game_folder.h"
#include "daemon/unwind/wine.h"
#include "daemon/unwind/x86_64.h"
#include "tests/support/pe_program.h"
#include "tests/support/process.h"

#define SHAPES " shapes.c codes.s"
#define MARK_OF_INTERRUPT 0x2e

struct trace {
    struct pe_process process;
    uint64_t returns[STACK_MAX_FRAMES]; /* outermost first */
    size_t depth;
};

static uint64_t value(const struct trace *trace, unsigned number)
{
    return trace->process.registers.values[number];
}

static bool in_windows_code(const struct trace *trace)
{
    return value(trace, X86_RIP) - trace->process.base < MIB;
}

static void start(struct trace *trace, const char *ntdll_flags)
{
    pe_process_start(&trace->process, "build/game.exe", ntdll_flags);
    pe_process_read(&trace->process, value(trace, X86_RSP), trace->returns, sizeof(uint64_t));
    trace->depth = 1;
}

/* Returns false once the program has returned. Only the calls of Windows code are kept. */
static bool step(struct trace *trace)
{
    bool from_windows = in_windows_code(trace);
    uint8_t code[3];
    pe_process_read(&trace->process, value(trace, X86_RIP), code, sizeof code);
    const uint8_t *opcode = code + (code[0] >> 4 == 4);
    bool calls = opcode[0] == 0xe8 || (opcode[0] == 0xff && (opcode[1] >> 3 & 7) == 2);
    bool jumps = opcode[0] == 0xe9 || opcode[0] == 0xeb;
    pe_process_step(&trace->process);

    /* An interrupted function has no call, so its frame's address is not one less. */
    if (from_windows && code[0] == MARK_OF_INTERRUPT)
        trace->returns[trace->depth++] = value(trace, 0) + 1;
    else if (from_windows && calls)
        pe_process_read(&trace->process, value(trace, X86_RSP), &trace->returns[trace->depth++],
                        sizeof(uint64_t));
    else if (trace->returns[trace->depth - 1] - value(trace, X86_RIP) <= jumps)
        trace->depth--;
    return trace->depth;
}

/* Fails on a wrong Windows frame. Returns whether all are there. */
static bool check_stack(struct trace *trace, struct snapshot snapshot, struct stack *stack)
{
    address_space_unwind(&trace->process.space, &snapshot, stack);
    size_t depth = trace->depth;
    for (size_t i = 1; i < stack->count && depth > 1; i++) {
        const struct stack_frame *frame = &stack->frames[i];
        bool is_windows = frame->module && frame->module->id_kind == STACK_ID_PDB;
        if (!is_windows && depth == trace->depth && !in_windows_code(trace))
            continue;
        if (!is_windows || trace->process.base + frame->address + 1 != trace->returns[--depth])
            test_fail("frame %zu is wrong at %" PRIx64, i,
                      value(trace, X86_RIP) - trace->process.base);
    }
    return depth == 1;
}

static void check_each_instruction(bool with_memory)
{
    struct trace trace;
    struct stack stack;
    unsigned checked = 0;
    start(&trace, "");
    int memory_fd = trace.process.space.memory_fd;
    do {
        if (!in_windows_code(&trace))
            continue;
        struct snapshot snapshot = pe_process_snapshot(&trace.process);
        trace.process.space.memory_fd = with_memory ? memory_fd : -1;
        if (!check_stack(&trace, snapshot, &stack))
            test_fail("the stack is short at %" PRIx64,
                      value(&trace, X86_RIP) - trace.process.base);
        trace.process.space.memory_fd = memory_fd;
        checked++;
    } while (step(&trace));
    ck_assert_uint_gt(checked, 1000);
    pe_process_end(&trace.process);
}

START_TEST(the_whole_stack_is_found_at_every_instruction)
{
    static const struct {
        enum pe_toolchain toolchain;
        const char *arguments;
    } builds[] = {
        {PE_MINGW, "-O2 -s" SHAPES},
        {PE_MINGW, "-O0" SHAPES},
        {PE_MINGW, "-Os -fno-omit-frame-pointer -Wl,--file-alignment,4096" SHAPES},
        {PE_CLANG_MSVC, "-O2" SHAPES},
        {PE_CLANG_MSVC, "-O0" SHAPES},
    };
    pe_build("build", builds[_i].toolchain, builds[_i].arguments);
    check_each_instruction(_i % 2);
}

/* As Steam's copy protection does. */
START_TEST(code_that_is_encrypted_in_the_file_is_read_from_memory)
{
    struct trace trace;
    struct stack stack;
    pe_build("build", PE_MINGW, "-O2" SHAPES);
    start(&trace, "");
    RUN_OK("sh", "-c",
           "set -- $(x86_64-w64-mingw32-objdump -h build/game.exe | grep '\\.text') && "
           "head -c $((0x$3)) /dev/zero | tr '\\0' '\\303' | "
           "dd of=build/game.exe bs=1 seek=$((0x$6)) conv=notrunc");
    do
        ck_assert(!in_windows_code(&trace) ||
                  check_stack(&trace, pe_process_snapshot(&trace.process), &stack));
    while (step(&trace));
    pe_process_end(&trace.process);
}

START_TEST(all_samples_of_a_leaf_or_of_a_chained_function_agree_on_its_start)
{
    struct trace trace;
    struct stack stack;
    pe_build("build", PE_CLANG_MSVC, "-O2 -ffunction-sections" SHAPES);
    start(&trace, "");
    uint64_t starts[STACK_MAX_FRAMES] = {0};
    size_t depth = 0;
    unsigned compared = 0;
    do {
        uint64_t address = value(&trace, X86_RIP) - trace.process.base;
        if (trace.depth > depth)
            starts[trace.depth] = address;
        depth = trace.depth;
        if (!in_windows_code(&trace))
            continue;
        check_stack(&trace, pe_process_snapshot(&trace.process), &stack);
        /* A tail call starts another function. */
        uint64_t function = stack.frames[0].function;
        if (function != starts[depth] && address != function)
            test_fail("%" PRIx64 " is not in a function at %" PRIx64, address, function);
        starts[depth] = function;
        compared++;
    } while (step(&trace));
    ck_assert_uint_gt(compared, 1000);
    pe_process_end(&trace.process);
}

/* A sleeping thread has no other registers. */
static struct snapshot with_sp_and_pc(struct snapshot snapshot)
{
    snapshot.registers.known = 1U << X86_RSP | 1U << X86_RIP;
    return snapshot;
}

START_TEST(unix_code_leads_to_its_windows_caller_even_past_a_frame_pointer)
{
    struct trace trace;
    struct stack stack;
    unsigned whole = 0, gaps = 0, entering = 0;
    pe_build("build", PE_MINGW, "-O2" SHAPES);
    start(&trace, _i ? "-fno-omit-frame-pointer" : "-fomit-frame-pointer");
    uint64_t windows_sp = value(&trace, X86_RSP);
    while (in_windows_code(&trace))
        step(&trace);
    for (; !in_windows_code(&trace); step(&trace)) {
        struct snapshot snapshot = pe_process_snapshot(&trace.process);
        bool on_unix_stack = windows_sp - value(&trace, X86_RSP) > MIB;
        entering += check_stack(&trace, snapshot, &stack) && !on_unix_stack;
        ck_assert(check_stack(&trace, snapshot, &stack) || !on_unix_stack);
        ck_assert(check_stack(&trace, with_sp_and_pc(snapshot), &stack) || !on_unix_stack);
        whole += on_unix_stack;
        gaps += on_unix_stack && !stack.frames[1].module;
    }
    ck_assert_uint_gt(whole, 10);
    ck_assert_uint_gt(entering, 0);
    ck_assert_int_eq(gaps > 0, _i);
    pe_process_end(&trace.process);
}

START_TEST(a_windows_stack_is_not_read_once_the_thread_has_made_another_call)
{
    struct trace trace;
    struct stack stack;
    pe_build("build", PE_MINGW, "-O2" SHAPES);
    start(&trace, "");
    uint64_t windows_sp = value(&trace, X86_RSP);
    while (windows_sp - value(&trace, X86_RSP) <= MIB)
        step(&trace);
    struct snapshot snapshot = pe_process_snapshot(&trace.process);
    ck_assert(check_stack(&trace, snapshot, &stack));

    int memory_fd =
        open(test_printf("/proc/%d/mem", trace.process.space.pid), O_WRONLY | O_CLOEXEC);
    ck_assert_int_eq(pwrite(memory_fd, &trace.returns[0], 8, (off_t)value(&trace, X86_RSP) + 0x70),
                     8);
    close(memory_fd);
    address_space_unwind(&trace.process.space, &snapshot, &stack);
    ck_assert_uint_eq(stack.count, 1);
    pe_process_end(&trace.process);
}

START_TEST(the_games_folder_holds_its_windows_executable)
{
    struct trace trace;
    struct game_folder folder;
    pe_build("build", PE_MINGW, "-O2" SHAPES);
    start(&trace, "");
    game_folder_read(&folder, trace.process.space.pid, "");
    ck_assert_str_eq(folder.executable, test_keep(realpath("build/game.exe", NULL)));
    ck_assert_str_eq(game_folder_relative(&folder, folder.executable), "game.exe");
    pe_process_end(&trace.process);
}

#define UNIX_STACK 0x500000
#define IN_NTDLL 0x170001000
#define IN_WIN32U 0x180001000

static bool read_return(void *context, uint64_t address, void *out, size_t size)
{
    (void)context, (void)address;
    return memset(out, X86_RET, size);
}

static void put_frame(uint64_t *stack, size_t offset, uint64_t pc, uint64_t outer)
{
    uint64_t *saved = stack + (offset + 0x70) / 8;
    memcpy(saved, (uint64_t[]){pc, 0x33, 0, 0x20000, 0x2b, 0, outer}, 7 * sizeof *saved);
}

/* The offset of the frame that is found above a callback's at 0x400, or 0. */
static uint64_t find_call(uint64_t outer_pc, uint64_t sp_offset, bool in_dispatcher)
{
    char text[] = "10000-30000 rw-p 0 00:00 0\n"
                  "170000000-170001000 r--p 0 fe:00 1 /wine/ntdll.dll\n"
                  "170001000-170002000 r-xp 1000 fe:00 1 /wine/ntdll.dll\n"
                  "180000000-180001000 r--p 0 fe:00 2 /wine/win32u.dll\n"
                  "180001000-180002000 r-xp 0 00:00 0\n";
    struct maps maps;
    maps_parse(&maps, text);
    uint64_t stack[0x1000 / 8] = {0};
    put_frame(stack, 0x400, IN_NTDLL, UNIX_STACK + 0xc00);
    put_frame(stack, 0xc00, outer_pc, 0);
    struct snapshot snapshot = {architecture_find(EM_X86_64), .stack = (uint8_t *)stack,
                                .stack_bytes = sizeof stack, .code = {read_return, NULL}};
    register_set(&snapshot.registers, X86_RSP, UNIX_STACK);
    struct wine_call call;
    bool found = wine_find_call(&maps, &snapshot, UNIX_STACK + sp_offset, in_dispatcher, &call);
    maps_free(&maps);
    return found ? call.frame - UNIX_STACK : 0;
}

START_TEST(a_callbacks_frame_is_never_confused_with_the_remains_of_one)
{
    ck_assert_uint_eq(find_call(IN_WIN32U, 0x3e0, true), 0x400);
    ck_assert_uint_eq(find_call(IN_WIN32U, 0xbe0, true), 0xc00);
    ck_assert_uint_eq(find_call(IN_WIN32U, 0x100, true), 0);
    ck_assert_uint_eq(find_call(IN_WIN32U, 0x800, false), 0xc00);
    ck_assert_uint_eq(find_call(IN_WIN32U, 0x100, false), 0);
    ck_assert_uint_eq(find_call(IN_NTDLL, 0x100, false), 0xc00);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, the_whole_stack_is_found_at_every_instruction, 0, 5);
    tcase_add_test(quick, code_that_is_encrypted_in_the_file_is_read_from_memory);
    tcase_add_test(quick, all_samples_of_a_leaf_or_of_a_chained_function_agree_on_its_start);
    tcase_add_loop_test(quick, unix_code_leads_to_its_windows_caller_even_past_a_frame_pointer, 0,
                        2);
    tcase_add_test(quick, a_windows_stack_is_not_read_once_the_thread_has_made_another_call);
    tcase_add_test(quick, the_games_folder_holds_its_windows_executable);
    tcase_add_test(quick, a_callbacks_frame_is_never_confused_with_the_remains_of_one);
}
