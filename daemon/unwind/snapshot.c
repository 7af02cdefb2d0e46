#include "daemon/unwind/snapshot.h"

#include <elf.h>
#include <string.h>

#define BITS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))

static const struct architecture architectures[] = {
    {EM_X86_64, 8, 7, 16, BITS(3, 3) | BITS(6, 6) | BITS(12, 15), UINT64_MAX},
    {EM_386, 4, 4, 8, BITS(3, 3) | BITS(5, 7), UINT32_MAX},
    {EM_AARCH64, 8, 31, 32, BITS(19, 29), BITS(0, 47)},
};

const struct architecture *architecture_find(unsigned elf_machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].elf_machine == elf_machine)
            return &architectures[i];
    return NULL;
}

bool snapshot_read_bytes(struct snapshot *snapshot, uint64_t address, void *out, size_t size)
{
    uint64_t start = snapshot->registers.values[snapshot->architecture->sp];
    if (address < start)
        return false;
    if (snapshot->stack_bytes < size || address - start > snapshot->stack_bytes - size) {
        snapshot->overrun = true;
        return false;
    }
    memcpy(out, snapshot->stack + (address - start), size);
    return true;
}

bool snapshot_read(struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    /* All three architectures are little-endian. */
    *word = 0;
    return snapshot_read_bytes(snapshot, address, word, snapshot->architecture->word_bytes);
}

bool register_load(struct registers *registers, unsigned number, struct snapshot *snapshot,
                   uint64_t address)
{
    uint64_t word;
    bool found = snapshot_read(snapshot, address, &word);
    if (found)
        register_set(registers, number, word);
    else
        registers->known &= ~(UINT64_C(1) << number);
    return found;
}
