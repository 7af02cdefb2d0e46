#include "daemon/unwind/x86_64.h"

#include <string.h>

enum {
    REX = 0x40,
    REX_B = 0x01,
    REX_W = 0x08,
    POP = 0x58,
    RET_AND_FREE = 0xc2,
    CALL_32 = 0xe8,
    JUMP_32 = 0xe9,
    JUMP_8 = 0xeb,
    BND = 0xf2,
    REP = 0xf3,
    INDIRECT = 0xff, /* the middle bits of its ModR/M byte are one of the next two */
    INDIRECT_CALL = 2,
    INDIRECT_JUMP = 4,
    JUMP_THROUGH_GLOBAL = 0x25, /* a whole ModR/M byte */
};

unsigned x86_dwarf_register(unsigned number)
{
    static const uint8_t first_eight[] = {0,       X86_RCX, X86_RDX, X86_RBX,
                                          X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    return number < COUNT_OF(first_eight) ? first_eight[number] : number;
}

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

bool x86_decode_epilogue(const uint8_t code[EPILOGUE_MAX_BYTES], struct epilogue *out)
{
    *out = (struct epilogue){0};
    const uint8_t *at = code;
    unsigned rex;
    for (;; at++) {
        rex = (*at & 0xf0) == REX ? *at++ : 0;
        if ((*at & 0xf8) != POP)
            break;
        if (out->pop_count == EPILOGUE_MAX_POPS)
            return false;
        out->pops[out->pop_count++] = x86_dwarf_register((*at & 7U) + (rex & REX_B ? 8 : 0));
    }
    at += *at == REP || *at == BND;
    switch (*at) {
    case X86_RET:
    case RET_AND_FREE:
        return true;
    case JUMP_8:
        out->target = at + 2 - code + (int8_t)at[1];
        return out->is_direct_jump = true;
    case JUMP_32:
        out->target = at + 5 - code + read_int32(at + 1);
        return out->is_direct_jump = true;
    case INDIRECT:
        /* Compilers put a needless REX.W on a tail call, to tell it from the jump of a switch. */
        return (at[1] >> 3 & 7) == INDIRECT_JUMP &&
               (rex & REX_W || at[1] == JUMP_THROUGH_GLOBAL || out->pop_count);
    default:
        return false;
    }
}

/* The size of a ModR/M byte with what follows it. `size` bytes may be read. */
static size_t operand_bytes(const uint8_t *operand, size_t size)
{
    static const uint8_t displacement_bytes[] = {0, 1, 4};
    unsigned mode = operand[0] >> 6, base = operand[0] & 7;
    if (mode == 3)
        return 1;
    bool has_index = base == 4;
    if (has_index && size > 1)
        base = operand[1] & 7;
    return 1U + has_index + (mode == 0 && base == 5 ? 4U : displacement_bytes[mode]);
}

bool x86_decode_call(const uint8_t code[CALL_MAX_BYTES], struct call *out)
{
    const uint8_t *end = code + CALL_MAX_BYTES;
    *out = (struct call){end[-5] == CALL_32, read_int32(end - 4)};
    for (const uint8_t *operand = code + 1; operand < end; operand++)
        if (operand[-1] == INDIRECT && (*operand >> 3 & 7) == INDIRECT_CALL &&
            operand + operand_bytes(operand, (size_t)(end - operand)) == end)
            return true;
    return out->is_direct;
}
