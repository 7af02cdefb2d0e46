#include "daemon/unwind/wine.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "daemon/unwind/x86_64.h"

#define FRAME_ALIGNMENT 64
#define CODE_SELECTOR 0x33
#define STACK_SELECTOR 0x2b

/* The dispatcher copies a system call's arguments to just below its frame. */
#define MAX_ARGUMENT_BYTES 256

/*
 * A Unix stack has 1 MiB, and its first frame is at the top. So a search that starts on another
 * stack cannot reach that frame.
 */
#define MAX_SEARCH_BYTES (128 * KIB)

/* A thread that calls several functions in a loop is back in the same one only now and then. */
#define COPY_ATTEMPTS 4

/* The start of Wine's struct syscall_frame. Wine is free to change it, so each use checks it. */
struct syscall_frame {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t rip;
    uint16_t cs, other_selectors[3];
    uint64_t flags;
    uint64_t rsp;
    uint16_t ss, unused[3];
    uint64_t rbp;
    uint64_t outer; /* in a callback, such as a window procedure: the frame that called back */
};

static bool has_file_name(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return slash && !strcmp(slash + 1, name);
}

bool wine_is_unix_ntdll(const char *path)
{
    return has_file_name(path, "ntdll.so");
}

bool wine_is_loaded(const struct maps *maps)
{
    for (size_t i = 0; i < maps->regions.count; i++)
        if (maps->regions.items[i].path && wine_is_unix_ntdll(maps->regions.items[i].path))
            return true;
    return false;
}

bool wine_is_dispatcher(const struct snapshot *snapshot, uint64_t function)
{
    /* Each begins by popping its return address into the frame: popq 0x70(%rcx). */
    static const uint8_t pop[] = {0x8f, 0x41, offsetof(struct syscall_frame, rip)};
    uint8_t code[32];
    return snapshot_read_code(snapshot, function, code, sizeof code) &&
           memmem(code, sizeof code, pop, sizeof pop);
}

static bool is_frame(const struct maps *maps, const struct syscall_frame *frame, uint64_t address)
{
    /* Only a system call writes the selectors, and a callback may not have made one yet. */
    bool fits = frame->outer ? frame->outer > address && frame->outer % FRAME_ALIGNMENT == 0 &&
                                   frame->outer - address < MAX_SEARCH_BYTES
                             : frame->cs == CODE_SELECTOR && frame->ss == STACK_SELECTOR;
    const struct region *code = fits ? maps_find(maps, frame->rip) : NULL;
    return code && code->path && frame->rsp % 8 == 0 && maps_find(maps, frame->rsp);
}

/* Windows code is called back only from win32u and from libraries, never from ntdll's stubs. */
static bool may_call_back(const struct maps *maps, const struct snapshot *snapshot,
                          const struct syscall_frame *frame)
{
    const struct region *image = maps_find_image(maps, frame->rip);
    uint8_t next;
    return !image || !has_file_name(image->path, "ntdll.dll") ||
           !snapshot_read_code(snapshot, frame->rip, &next, 1) || next != X86_RET;
}

static void take_frame(const struct syscall_frame *frame, uint64_t address, struct wine_call *out)
{
    const uint64_t saved[] = {
        [X86_RBX] = frame->rbx, [X86_RSI] = frame->rsi, [X86_RDI] = frame->rdi,
        [X86_RBP] = frame->rbp, [X86_RSP] = frame->rsp, [X86_R12] = frame->r12,
        [X86_R13] = frame->r13, [X86_R14] = frame->r14, [X86_R15] = frame->r15,
        [X86_RIP] = frame->rip,
    };
    *out = (struct wine_call){.frame = address};
    for (unsigned number = 0; number < COUNT_OF(saved); number++)
        if (X86_WINDOWS_KEPT >> number & 1)
            register_set(&out->registers, number, saved[number]);
}

bool wine_find_call(const struct maps *maps, struct snapshot *unix_side, uint64_t sp,
                    bool in_dispatcher, struct wine_call *out)
{
    uint64_t start = unix_side->registers.values[X86_RSP];
    if (sp - start > MAX_SEARCH_BYTES)
        return false;
    struct syscall_frame frame;
    uint64_t last =
        in_dispatcher ? sp + MAX_ARGUMENT_BYTES : start + MAX_SEARCH_BYTES - sizeof frame;
    bool passed_callback = false;
    for (uint64_t address = sp + -sp % FRAME_ALIGNMENT;
         address <= last && snapshot_read_bytes(unix_side, address, &frame, sizeof frame);
         address += FRAME_ALIGNMENT) {
        if (!is_frame(maps, &frame, address))
            continue;
        /* Without the dispatcher, a callback's frame cannot be told from the remains of one. */
        if (frame.outer && !in_dispatcher) {
            passed_callback = true;
            continue;
        }
        take_frame(&frame, address, out);
        return !passed_callback || !may_call_back(maps, unix_side, &frame);
    }
    return false;
}

bool wine_find_entering_call(const struct maps *maps, int memory_fd,
                             const struct registers *registers, struct wine_call *out)
{
    uint64_t address;
    struct syscall_frame frame;
    if (!register_get(registers, X86_RCX, &address) || address % FRAME_ALIGNMENT != 0 ||
        pread(memory_fd, &frame, sizeof frame, (off_t)address) != sizeof frame ||
        !is_frame(maps, &frame, address) || frame.rsp != registers->values[X86_RSP])
        return false;
    take_frame(&frame, address, out);
    return true;
}

static bool reread_frame(int memory_fd, const struct wine_call *call, struct syscall_frame *frame)
{
    return pread(memory_fd, frame, sizeof *frame, (off_t)call->frame) == sizeof *frame &&
           frame->rip == call->registers.values[X86_RIP] &&
           frame->rsp == call->registers.values[X86_RSP];
}

bool wine_copy_stack(int memory_fd, const struct wine_call *call, uint8_t *stack, size_t size,
                     struct snapshot *out)
{
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        struct syscall_frame frame;
        if (!reread_frame(memory_fd, call, &frame))
            continue;
        ssize_t length = pread(memory_fd, stack, size, (off_t)frame.rsp);
        if (length <= 0 || !reread_frame(memory_fd, call, &frame))
            continue;
        struct wine_call latest;
        take_frame(&frame, call->frame, &latest);
        *out = (struct snapshot){
            .architecture = architecture_find(EM_X86_64),
            .registers = latest.registers,
            .stack = stack,
            .stack_bytes = (size_t)length,
        };
        return true;
    }
    return false;
}
