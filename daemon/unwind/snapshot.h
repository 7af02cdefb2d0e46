/* A thread's registers and the top of its stack, copied at one moment. */
#ifndef DAEMON_UNWIND_SNAPSHOT_H
#define DAEMON_UNWIND_SNAPSHOT_H

#include "common/base/base.h"

#define MAX_REGISTERS 33

/* Registers have their DWARF numbers throughout. */
struct architecture {
    uint16_t elf_machine;
    unsigned word_bytes;
    unsigned sp;
    unsigned pc;           /* the highest register that we use */
    uint64_t callee_saved; /* a bit for each register */
    uint64_t address_mask; /* removes the signature from a return address */
};

/* NULL for any but x86-64, i386 and AArch64. */
const struct architecture *architecture_find(unsigned elf_machine);

struct registers {
    uint64_t known; /* a bit for each register */
    uint64_t values[MAX_REGISTERS];
};

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline bool register_get(const struct registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

/* `read` fails where there is no code, and fills in zeros past the end of it. */
struct code_reader {
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
    void *context;
};

struct snapshot {
    const struct architecture *architecture;
    struct registers registers; /* sp and pc at least */
    const uint8_t *stack;       /* from sp upwards */
    size_t stack_bytes;
    bool overrun;            /* set by a read above the copy: a longer one would give more frames */
    struct code_reader code; /* set by address_space_unwind() */
};

/* These read the stack, and return false for an address outside the copy. */
bool snapshot_read(struct snapshot *snapshot, uint64_t address, uint64_t *word);
bool snapshot_read_bytes(struct snapshot *snapshot, uint64_t address, void *out, size_t size);

/* Sets a register to the word at that address. If that fails, the register becomes unknown. */
bool register_load(struct registers *registers, unsigned number, struct snapshot *snapshot,
                   uint64_t address);

static inline bool snapshot_read_code(const struct snapshot *snapshot, uint64_t address, void *out,
                                      size_t size)
{
    return snapshot->code.read(snapshot->code.context, address, out, size);
}

#endif
