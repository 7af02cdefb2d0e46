/* The walk up a stack, from module to module, and under Wine from stack to stack. */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "daemon/unwind/address_space.h"
#include "daemon/unwind/wine.h"
#include "daemon/unwind/x86_64.h"

/* A short copy of a Windows stack is more likely to be done before the thread moves on. */
#define FIRST_COPY_BYTES ((size_t)8 * KIB)
#define COPY_GROWTH 8
#define MAX_COPY_BYTES ((size_t)512 * KIB)

enum ending {
    ENDS_IN_WINDOWS_CODE,
    ENDS_IN_DISPATCHER,
    ENDS_ELSEWHERE,
};

/* The game's memory comes first: a copy protection may have encrypted the code in the file. */
static bool read_code(void *context, uint64_t address, void *out, size_t size)
{
    struct address_space *space = context;
    const struct region *region = maps_find(&space->maps, address);
    if (!region || !region->path)
        return false;
    const struct region *next = maps_find(&space->maps, region->end);
    memset(out, 0, size);
    size = min_u64(size, (next && next->path ? next : region)->end - address);
    if (pread(space->memory_fd, out, size, (off_t)address) > 0)
        return true;

    uint64_t offset;
    const struct module *module = address_space_find_module(space, address, &offset);
    return module && module->format->read_code(module->tables, offset, out, size);
}

/* Adds frames for as long as it can, and leaves the cursor at the last one. */
static enum ending walk(struct address_space *space, struct snapshot *snapshot,
                        struct cursor *cursor, struct stack *out)
{
    snapshot->code = (struct code_reader){read_code, space};
    while (out->count < STACK_MAX_FRAMES) {
        /* A return address may lie past the end of its function, but the call does not. */
        uint64_t pc = cursor->registers.values[snapshot->architecture->pc] - !cursor->interrupted;
        const struct region *region = address_space_find(space, pc);
        if (!region || !region->path)
            break;

        struct stack_frame *frame = &out->frames[out->count++];
        uint64_t offset, address;
        const struct module *module = address_space_find_module(space, pc, &offset);
        *frame = (struct stack_frame){0};
        if (!module || !module->format->address_of(module->tables, offset, &address))
            break;
        *frame = (struct stack_frame){&module->identity, address, address};
        struct cursor caller = *cursor;
        bool has_caller = module->format->step(module->tables, frame, snapshot, &caller);
        if (wine_is_unix_ntdll(module->path) &&
            wine_is_dispatcher(snapshot, pc - (address - frame->function)))
            return ENDS_IN_DISPATCHER;
        if (!has_caller)
            return module->format == &pe_format ? ENDS_IN_WINDOWS_CODE : ENDS_ELSEWHERE;
        *cursor = caller;
    }
    return ENDS_ELSEWHERE;
}

/* Returns false if it adds no frame. */
static bool walk_windows_stack(struct address_space *space, const struct wine_call *call,
                               struct stack *out)
{
    static uint8_t stack[MAX_COPY_BYTES];
    uint64_t sp = call->registers.values[X86_RSP];
    uint64_t left_bytes = maps_find(&space->maps, sp)->end - sp;
    size_t first = out->count;
    struct snapshot snapshot;
    for (size_t size = FIRST_COPY_BYTES;
         size <= MAX_COPY_BYTES &&
         wine_copy_stack(space->memory_fd, call, stack, min_u64(size, left_bytes), &snapshot);
         size *= COPY_GROWTH) {
        out->count = first;
        walk(space, &snapshot, &(struct cursor){snapshot.registers, .interrupted = false}, out);
        if (!snapshot.overrun || size >= left_bytes)
            break;
    }
    return out->count > first;
}

static bool find_wine_call(const struct address_space *space, struct snapshot *snapshot,
                           const struct cursor *cursor, bool in_dispatcher, struct wine_call *out)
{
    return space->under_wine && snapshot->architecture->elf_machine == EM_X86_64 &&
           (wine_find_call(&space->maps, snapshot, cursor->registers.values[X86_RSP], in_dispatcher,
                           out) ||
            (in_dispatcher && cursor->interrupted &&
             wine_find_entering_call(&space->maps, space->memory_fd, &cursor->registers, out)));
}

void address_space_unwind(struct address_space *space, struct snapshot *snapshot, struct stack *out)
{
    struct cursor cursor = {snapshot->registers, .interrupted = true};
    out->count = 0;
    enum ending ending = walk(space, snapshot, &cursor, out);
    bool in_dispatcher = ending == ENDS_IN_DISPATCHER;
    struct wine_call call;
    if (ending == ENDS_IN_WINDOWS_CODE || !out->count || out->count == STACK_MAX_FRAMES ||
        !find_wine_call(space, snapshot, &cursor, in_dispatcher, &call))
        return;

    /* Unix code that keeps a frame pointer can end the walk before the dispatcher. */
    size_t unix_frames = out->count;
    if (!in_dispatcher && out->frames[out->count - 1].module)
        out->frames[out->count++] = (struct stack_frame){0};
    if (!walk_windows_stack(space, &call, out))
        out->count = unix_frames;
}
