/* The few x86-64 instructions that a walk through Windows code must recognize. */
#ifndef DAEMON_UNWIND_X86_64_H
#define DAEMON_UNWIND_X86_64_H

#include "common/base/base.h"

/* DWARF's numbers. */
enum {
    X86_RDX = 1,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R12 = 12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RIP,
};

/* A bit for each register that a caller on Windows gets back. */
#define X86_WINDOWS_KEPT (0x1fU << X86_RBX | 0x1fU << X86_R12)

#define X86_RET 0xc3
#define X86_INT3 0xcc

/* From the number that instructions and unwind codes use, which is below 16. */
unsigned x86_dwarf_register(unsigned number);

#define EPILOGUE_MAX_POPS 12
#define EPILOGUE_MAX_BYTES (2 * EPILOGUE_MAX_POPS + 8)

/* What is left of an epilogue once it has freed the locals: pops, and then a return or a jump. */
struct epilogue {
    size_t pop_count;
    unsigned pops[EPILOGUE_MAX_POPS];
    bool is_direct_jump; /* without pops, this may be a jump within the function instead */
    int64_t target;      /* of that jump, relative to the start of `code` */
};

bool x86_decode_epilogue(const uint8_t code[EPILOGUE_MAX_BYTES], struct epilogue *out);

/* The longest call, not counting prefixes. */
#define CALL_MAX_BYTES 7

struct call {
    bool is_direct;
    int32_t target; /* of a direct call, relative to its end */
};

/* Whether these bytes end in a call, as the bytes before every return address do. */
bool x86_decode_call(const uint8_t code[CALL_MAX_BYTES], struct call *out);

#endif
