#include "daemon/unwind/unwind_codes.h"

#include "daemon/unwind/x86_64.h"

#define MAX_CHAIN 32
#define FLAG_CHAINED 4
#define WHOLE_PROLOGUE UINT32_MAX

/* From the program counter to the stack pointer, in what an interrupt pushes. */
#define MACHINE_FRAME_SP 24

enum operation {
    PUSH_REGISTER,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_REGISTER,
    SAVE_REGISTER,
    SAVE_REGISTER_FAR,
    DESCRIBE_EPILOGUE, /* only in version 2 */
    SAVE_XMM = 8,
    SAVE_XMM_FAR,
    PUSH_MACHINE_FRAME,
};

struct code {
    uint8_t done_at; /* the offset in the function of the next instruction */
    uint8_t operation;
    uint8_t detail;
    uint32_t operand;
};

/* An UNWIND_INFO. Its codes come in the order in which they are undone. */
struct info {
    unsigned prologue_bytes;
    unsigned frame_register; /* 0 for none */
    unsigned frame_offset;
    bool is_chained;
    struct pe_function parent; /* whose whole prologue ran before this one */
    size_t code_count;
    struct code codes[UINT8_MAX];
};

/* How many slots after a code hold its operand, or -1 for an unknown code. */
static int operand_slots(const struct code *code, unsigned version)
{
    switch (code->operation) {
    case PUSH_REGISTER:
    case ALLOCATE_SMALL:
    case SET_FRAME_REGISTER:
    case PUSH_MACHINE_FRAME:
        return 0;
    case DESCRIBE_EPILOGUE:
        return version == 2 ? 0 : -1;
    case ALLOCATE_LARGE:
        return code->detail ? 2 : 1;
    case SAVE_REGISTER:
    case SAVE_XMM:
        return 1;
    case SAVE_REGISTER_FAR:
    case SAVE_XMM_FAR:
        return 2;
    default:
        return -1;
    }
}

static bool decode_codes(const uint16_t *slots, size_t count, unsigned version, struct info *info)
{
    for (size_t i = 0; i < count; i++) {
        struct code code = {(uint8_t)slots[i], slots[i] >> 8 & 0xf, (uint8_t)(slots[i] >> 12), 0};
        int more = operand_slots(&code, version);
        if (more < 0 || i + (size_t)more >= count)
            return false;
        /* A short operand counts words, and a long one bytes. */
        if (more)
            code.operand =
                more == 1 ? slots[i + 1] * 8U : slots[i + 1] | (uint32_t)slots[i + 2] << 16;
        if (code.operation != DESCRIBE_EPILOGUE)
            info->codes[info->code_count++] = code;
        i += (size_t)more;
    }
    return true;
}

static bool read_info(const struct pe_file *file, uint64_t address, struct info *info)
{
    info->code_count = info->prologue_bytes = info->frame_register = info->frame_offset = 0;
    /* An odd address points at another entry of .pdata instead. */
    info->is_chained = address & 1;
    if (info->is_chained)
        return pe_read(file, address - 1, &info->parent, sizeof info->parent);

    uint8_t head[4];
    uint16_t slots[UINT8_MAX];
    if (!pe_read(file, address, head, sizeof head))
        return false;
    unsigned version = head[0] & 7U, count = head[2];
    info->is_chained = head[0] >> 3 & FLAG_CHAINED;
    info->prologue_bytes = head[1];
    info->frame_register = head[3] & 0xfU;
    info->frame_offset = (head[3] >> 4) * 16U;
    address += sizeof head;
    return (version == 1 || version == 2) &&
           (!count || pe_read(file, address, slots, count * sizeof *slots)) &&
           decode_codes(slots, count, version, info) &&
           (!info->is_chained || pe_read(file, address + (count + count % 2) * sizeof *slots,
                                         &info->parent, sizeof info->parent));
}

static bool has_run(const struct info *info, const struct code *code, uint32_t offset)
{
    return offset >= info->prologue_bytes || offset >= code->done_at;
}

/* Finds what the offsets of saved registers count from. */
static bool find_frame(const struct info *info, uint32_t offset, const struct registers *registers,
                       uint64_t *frame)
{
    bool has_register = info->frame_register;
    for (const struct code *code = info->codes; code < info->codes + info->code_count; code++)
        if (code->operation == SET_FRAME_REGISTER && !has_run(info, code, offset))
            has_register = false;
    if (!has_register)
        return register_get(registers, X86_RSP, frame);
    if (!register_get(registers, x86_dwarf_register(info->frame_register), frame))
        return false;
    *frame -= info->frame_offset;
    return true;
}

static bool undo(const struct code *code, uint64_t frame, struct snapshot *snapshot,
                 struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;
    uint64_t *sp = &registers->values[X86_RSP];
    switch (code->operation) {
    case PUSH_REGISTER:
        *sp += 8;
        register_load(registers, x86_dwarf_register(code->detail), snapshot, *sp - 8);
        return true;
    case ALLOCATE_LARGE:
        *sp += code->operand;
        return true;
    case ALLOCATE_SMALL:
        *sp += code->detail * 8U + 8;
        return true;
    case SET_FRAME_REGISTER:
        *sp = frame;
        return true;
    case SAVE_REGISTER:
    case SAVE_REGISTER_FAR:
        register_load(registers, x86_dwarf_register(code->detail), snapshot, frame + code->operand);
        return true;
    case PUSH_MACHINE_FRAME:
        *sp += code->detail ? 8 : 0; /* an error code */
        cursor->interrupted = true;
        return register_load(registers, X86_RIP, snapshot, *sp) &&
               register_load(registers, X86_RSP, snapshot, *sp + MACHINE_FRAME_SP);
    default:
        return true;
    }
}

bool unwind_codes_apply(const struct pe_file *file, struct pe_function function, uint32_t next,
                        struct snapshot *snapshot, struct cursor *cursor)
{
    struct info info;
    uint64_t frame;
    uint32_t offset = next - function.start;
    for (int depth = 0; depth < MAX_CHAIN; depth++) {
        if (!read_info(file, function.unwind_info, &info) ||
            !find_frame(&info, offset, &cursor->registers, &frame))
            return false;
        for (const struct code *code = info.codes; code < info.codes + info.code_count; code++)
            if (has_run(&info, code, offset) && !undo(code, frame, snapshot, cursor))
                return false;
        if (!info.is_chained)
            return true;
        function = info.parent;
        offset = WHOLE_PROLOGUE;
    }
    return false;
}

uint32_t unwind_codes_function_start(const struct pe_file *file, struct pe_function function)
{
    struct info info;
    for (int depth = 0;
         depth < MAX_CHAIN && read_info(file, function.unwind_info, &info) && info.is_chained;
         depth++)
        function = info.parent;
    return function.start;
}

bool unwind_codes_is_entry_point(const struct pe_file *file, struct pe_function function)
{
    struct info info;
    if (!read_info(file, function.unwind_info, &info) || info.is_chained)
        return false;
    /* GCC does not chain the cold part of a function. It repeats the codes, as already done. */
    for (const struct code *code = info.codes; code < info.codes + info.code_count; code++)
        if (has_run(&info, code, 0))
            return false;
    return true;
}
