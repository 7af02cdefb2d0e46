/* Windows executables and DLLs for x86-64, with the unwind tables in .pdata. */
#include <elf.h>
#include <stdlib.h>

#include "daemon/unwind/unwind_codes.h"
#include "daemon/unwind/x86_64.h"

#define FUNCTION_ALIGNMENT 16
#define MAX_LEAF_BYTES (4 * KIB)

static void *open_pe(char *image, size_t size, struct stack_module *module)
{
    struct pe_file *file = xcalloc(1, sizeof *file);
    file->bytes = image;
    file->size = size;
    if (pe_file_parse(file) != 0) {
        free(file);
        return NULL;
    }
    module->id_kind = STACK_ID_PDB;
    pe_read_id(file, module->id);
    return file;
}

static bool address_of(void *file, uint64_t offset, uint64_t *address)
{
    const struct pe_section *section = pe_find_section(file, offset);
    *address = offset;
    return section && section->flags & PE_SECTION_EXECUTABLE;
}

static bool read_code(void *file, uint64_t offset, void *out, size_t size)
{
    const struct pe_section *section = pe_find_section(file, offset);
    return section && pe_read(file, offset, out,
                              min_u64(size, (uint64_t)section->address + section->size - offset));
}

/* A jump leaves the stack as it is, so it is a tail call if its target expects to be called. */
static bool is_tail_call(const struct pe_file *file, uint64_t target)
{
    struct pe_function function;
    if (!pe_find_section(file, target) ||
        pe_find_function(file, (uint32_t)target, &function) != PE_FOUND)
        return true;
    return target == function.start && unwind_codes_is_entry_point(file, function);
}

/* The codes describe only the prologue, so an epilogue is recognized by its instructions. */
static bool find_epilogue(const struct pe_file *file, uint32_t next, const uint8_t *code,
                          struct epilogue *out)
{
    return x86_decode_epilogue(code, out) && (out->pop_count || !out->is_direct_jump ||
                                              is_tail_call(file, next + (uint64_t)out->target));
}

static bool pop(struct snapshot *snapshot, struct registers *registers, unsigned number)
{
    registers->values[X86_RSP] += 8;
    return register_load(registers, number, snapshot, registers->values[X86_RSP] - 8);
}

/* Leaves the stack pointer at the return address. `function` is NULL for a leaf. */
static bool leave_function(const struct pe_file *file, const struct pe_function *function,
                           uint32_t next, struct snapshot *snapshot, const struct cursor *cursor,
                           struct cursor *caller)
{
    /* Straight after a call the frame is still whole, even if an epilogue comes next. */
    if (function && !cursor->interrupted)
        return unwind_codes_apply(file, *function, next, snapshot, caller);

    uint8_t code[EPILOGUE_MAX_BYTES];
    struct epilogue epilogue;
    if (!snapshot_read_code(snapshot, cursor->registers.values[X86_RIP], code, sizeof code))
        return false;
    /* A leaf calls nothing. Wine's system call stubs do, and then return at once. */
    if (!function)
        return cursor->interrupted || code[0] == X86_RET;
    if (!find_epilogue(file, next, code, &epilogue))
        return unwind_codes_apply(file, *function, next, snapshot, caller);
    for (size_t i = 0; i < epilogue.pop_count; i++)
        pop(snapshot, &caller->registers, epilogue.pops[i]);
    return true;
}

/* A word that follows no call is no return address: the tables are wrong, or the stack is. */
static bool take_return_address(struct snapshot *snapshot, struct cursor *caller, struct call *call)
{
    uint8_t code[CALL_MAX_BYTES];
    return pop(snapshot, &caller->registers, X86_RIP) &&
           snapshot_read_code(snapshot, caller->registers.values[X86_RIP] - sizeof code, code,
                              sizeof code) &&
           x86_decode_call(code, call);
}

/*
 * The table does not say where a leaf starts, but its samples must agree on that. `called` is the
 * target of its caller's call. If that is elsewhere, the padding between functions tells.
 */
static uint64_t find_leaf_start(const struct pe_file *file, uint64_t gap_start, uint64_t address,
                                uint64_t called)
{
    uint64_t lowest = max_u64(gap_start, pe_find_section(file, address)->address);
    if (lowest <= called && called <= address)
        lowest = called;
    uint64_t start = address - address % FUNCTION_ALIGNMENT;
    for (uint8_t before; start > lowest; start -= FUNCTION_ALIGNMENT)
        if (start % MAX_LEAF_BYTES == 0 || !pe_read(file, start - 1, &before, 1) ||
            before == X86_INT3)
            return start;
    return lowest;
}

static bool step(void *file, struct stack_frame *frame, struct snapshot *snapshot,
                 struct cursor *cursor)
{
    struct pe_function function;
    enum pe_search search = pe_find_function(file, (uint32_t)frame->address, &function);
    if (search == PE_NO_TABLE || snapshot->architecture->elf_machine != EM_X86_64)
        return false;
    if (search == PE_FOUND) {
        /* A linker may put the cold part of a function before its start. */
        uint32_t start = unwind_codes_function_start(file, function);
        frame->function = start <= frame->address ? start : function.start;
    }

    uint32_t next = (uint32_t)frame->address + !cursor->interrupted;
    struct cursor caller = {cursor->registers, .interrupted = false};
    struct call call = {0};
    bool has_caller = leave_function(file, search == PE_FOUND ? &function : NULL, next, snapshot,
                                     cursor, &caller) &&
                      (caller.interrupted || take_return_address(snapshot, &caller, &call)) &&
                      caller.registers.values[X86_RSP] > cursor->registers.values[X86_RSP];
    if (search == PE_BETWEEN) {
        uint64_t base = cursor->registers.values[X86_RIP] - next;
        uint64_t called = caller.registers.values[X86_RIP] + (uint64_t)call.target - base;
        frame->function = find_leaf_start(file, function.start, frame->address,
                                          has_caller && call.is_direct ? called : 0);
    }
    if (!has_caller)
        return false;
    caller.registers.known &= X86_WINDOWS_KEPT;
    *cursor = caller;
    return true;
}

const struct module_format pe_format = {open_pe, free, address_of, read_code, step};
