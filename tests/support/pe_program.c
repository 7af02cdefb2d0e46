#include "tests/support/pe_program.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/pe/headers.h"
#include "daemon/unwind/x86_64.h"
#include "tests/support/process.h"

#define MINGW "x86_64-w64-mingw32"
#define IMAGE_BYTES ((size_t)MIB)
#define IMAGE_ALIGNMENT (64 * KIB)
#define ROOM_BYTES (IMAGE_BYTES + IMAGE_ALIGNMENT)
#define PAGE_BYTES ((size_t)4 * KIB)
#define ENTRY_POINT_AT 16 /* in the optional header */
#define CANNOT_TRACE 77

void pe_build(const char *folder, enum pe_toolchain toolchain, const char *arguments)
{
    static const struct {
        const char *needs[2], *command;
    } toolchains[] = {
        [PE_MINGW] = {{MINGW "-gcc", MINGW "-g++"}, MINGW "-gcc -Wl,--build-id,-e,start"},
        [PE_CLANG_MINGW] = {{"clang", "ld.lld"},
                            "clang --target=" MINGW " -fuse-ld=lld -Wl,-e,start"},
        [PE_CLANG_MSVC] = {{"clang", "lld-link"},
                           "clang --target=x86_64-pc-windows-msvc -fuse-ld=lld "
                           "-Wl,/entry:start,/subsystem:console"},
    };
    test_needs_program(toolchains[toolchain].needs[0]);
    if (toolchain != PE_MINGW || strstr(arguments, ".cpp"))
        test_needs_program(toolchains[toolchain].needs[1]);
    RUN_OK(
        "sh", "-c",
        "mkdir -p $0 && cd $0 && cp \"$3\"/* . && $1 -g -nostdlib -o game.exe $2 && rm -f *.[cs]*",
        folder, toolchains[toolchain].command, arguments, PE_SOURCES);
}

#if defined(__x86_64__)

static void *pointer_to(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Sections come from the file where they are aligned in it, and are copied otherwise. */
static void map_image(const struct pe_file *file, char *base)
{
    (void)mmap(base, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, file->fd, 0);
    for (size_t i = 0; i < file->section_count; i++) {
        const struct pe_section *section = &file->sections[i];
        char *start = base + section->address;
        size_t stored = pe_section_stored_bytes(section);
        mprotect(start, section->size, PROT_READ | PROT_WRITE);
        if (stored && section->file_offset % PAGE_BYTES == 0)
            (void)mmap(start, stored, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file->fd,
                       section->file_offset);
        else
            pe_read(file, section->address, start, stored);
        if (section->flags & PE_SECTION_EXECUTABLE)
            mprotect(start, section->size, PROT_READ | PROT_EXEC);
    }
}

static uint32_t entry_point(const struct pe_file *file)
{
    struct pe_dos_header dos;
    uint32_t address;
    ck_assert(pe_read_at_offset(file, 0, &dos, sizeof dos));
    ck_assert(pe_read_at_offset(
        file, dos.header_offset + offsetof(struct pe_header, optional) + ENTRY_POINT_AT, &address,
        sizeof address));
    return address;
}

static void wait_for_stop(struct pe_process *process)
{
    int status;
    struct user_regs_struct now;
    ck_assert_int_eq(waitpid(process->space.pid, &status, 0), process->space.pid);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_TRACE)
        test_skip("needs ptrace");
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP ||
        ptrace(PTRACE_GETREGS, process->space.pid, NULL, &now) != 0)
        test_fail("the program has the status %#x", (unsigned)status);
    const uint64_t values[] = {now.rax, now.rdx, now.rcx, now.rbx, now.rsi, now.rdi,
                               now.rbp, now.rsp, now.r8,  now.r9,  now.r10, now.r11,
                               now.r12, now.r13, now.r14, now.r15, now.rip};
    for (unsigned i = 0; i < COUNT_OF(values); i++)
        register_set(&process->registers, i, values[i]);
}

/* Without a sanitizer's checks, since the tracer steps through this. */
static _Noreturn __attribute__((no_sanitize("address", "thread", "undefined"))) void
enter(uint64_t entry, void *dispatcher)
{
    __attribute__((ms_abi)) void (*start)(void *);
    *(void **)&start = pointer_to(entry);
    __asm__ volatile("int3");
    start(dispatcher);
    _exit(0);
}

void pe_process_start(struct pe_process *process, const char *path, const char *ntdll_flags)
{
    RUN_OK("sh", "-c", "cc -shared -fPIC -O2 $0 -o ntdll.so \"$1\"", ntdll_flags,
           PE_SOURCES "/ntdll.c");
    struct pe_file file = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    file.size = (uint64_t)lseek(file.fd, 0, SEEK_END);
    ck_assert_int_eq(pe_file_parse(&file), 0);
    char *room = mmap(NULL, ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *base = room + -(uintptr_t)room % IMAGE_ALIGNMENT;
    uint64_t entry = (uintptr_t)base + entry_point(&file);

    /* On one core, a step does not wait for another that is busy. */
    cpu_set_t core = {0};
    CPU_SET((size_t)sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);
    *process = (struct pe_process){{.pid = fork(), .architecture = architecture_find(EM_X86_64)},
                                   .base = (uintptr_t)base};
    if (process->space.pid == 0) {
        map_image(&file, base);
        void *dispatcher = dlsym(dlopen("./ntdll.so", RTLD_NOW), "dispatcher");
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(CANNOT_TRACE);
        enter(entry, dispatcher);
    }
    close(file.fd);
    munmap(room, ROOM_BYTES);
    wait_for_stop(process);
    process->space.memory_fd =
        open(test_printf("/proc/%d/mem", process->space.pid), O_RDONLY | O_CLOEXEC);
    while (process->registers.values[X86_RIP] != entry)
        pe_process_step(process);
}

#else

static void wait_for_stop(struct pe_process *process)
{
    (void)process;
}

void pe_process_start(struct pe_process *process, const char *path, const char *ntdll_flags)
{
    (void)process, (void)path, (void)ntdll_flags;
    test_skip("needs x86-64");
}

#endif

void pe_process_step(struct pe_process *process)
{
    ptrace(PTRACE_SINGLESTEP, process->space.pid, NULL, NULL);
    wait_for_stop(process);
}

void pe_process_continue(struct pe_process *process)
{
    ptrace(PTRACE_CONT, process->space.pid, NULL, NULL);
    wait_for_stop(process);
}

void pe_process_read(const struct pe_process *process, uint64_t address, void *out, size_t size)
{
    if (pread(process->space.memory_fd, out, size, (off_t)address) != (ssize_t)size)
        test_fail("cannot read the program's memory");
}

struct snapshot pe_process_snapshot(const struct pe_process *process)
{
    static uint8_t stack[MIB];
    ssize_t size = pread(process->space.memory_fd, stack, sizeof stack,
                         (off_t)process->registers.values[X86_RSP]);
    return (struct snapshot){process->space.architecture, process->registers, stack,
                             .stack_bytes = size < 0 ? 0 : (size_t)size};
}

void pe_process_end(struct pe_process *process)
{
    kill(process->space.pid, SIGKILL);
    waitpid(process->space.pid, NULL, 0);
    close(process->space.memory_fd);
    address_space_close(&process->space);
}

void pe_game_sample(const char *path, struct pe_sample samples[PE_GAME_SAMPLES])
{
    struct pe_process process;
    pe_process_start(&process, path, "");
    for (size_t i = 0; i < PE_GAME_SAMPLES; i++) {
        struct stack stack;
        struct stack_texts texts;
        pe_process_continue(&process);
        struct snapshot snapshot = pe_process_snapshot(&process);
        address_space_unwind(&process.space, &snapshot, &stack);
        /* Leave out the test program, which called it. */
        size_t count = 0;
        while (count < stack.count && stack.frames[count].module == stack.frames[0].module)
            count++;
        stack.count = count;
        process.space.modules[0].identity.of_game = true;
        stack_encode(&stack, NULL, &texts);
        samples[i] =
            (struct pe_sample){test_printf("%s", texts.modules), test_printf("%s", texts.stack),
                               (unsigned)process.registers.values[X86_RCX]};
    }
    pe_process_end(&process);
}
