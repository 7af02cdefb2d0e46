/*
 * Any file as a module's debug file. The tools read it in a child process, and this does the same
 * here, so that a fault shows. build.mk compiles the seeds.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/symbols/symbol_reader.h"

/* These cover the code of the seeds. */
#define FIRST_ADDRESS 0x1000
#define ADDRESSES 256
#define ADDRESS_STEP 11

#define MUTATED_BYTES 16

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

/* Moves no byte: a file whose offsets are all wrong is refused before its DWARF is read. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    if (size <= MUTATED_BYTES || size > max_size)
        return LLVMFuzzerMutate(bytes, size, max_size);
    LLVMFuzzerMutate(bytes + seed % (size - MUTATED_BYTES + 1), MUTATED_BYTES, MUTATED_BYTES);
    return size;
}

static void read_symbols(const struct symbol_reader *reader, int fd, size_t size)
{
    struct symbol_summary summary = {0};
    if (reader->summarize(fd, size, &summary) != 0)
        return;
    struct stack_module module = {0};
    memcpy(module.id, summary.id, sizeof module.id);
    uint64_t addresses[ADDRESSES];
    for (size_t i = 0; i < ADDRESSES; i++)
        addresses[i] = FIRST_ADDRESS + i * ADDRESS_STEP;
    struct symbol symbols[ADDRESSES] = {0};
    reader->read(fd, size, &(struct symbol_lookup){.path = "", .with_lines = true},
                 &(struct symbol_request){&module, ADDRESSES, addresses, symbols});
    for (size_t i = 0; i < ADDRESSES; i++) {
        for (size_t k = 0; k < symbols[i].count; k++)
            assert(symbols[i].locations[k].file || !symbols[i].locations[k].line);
        symbol_free(&symbols[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* llvm-symbolizer reads the symbols of a PDB. */
    static const struct symbol_reader *const readers[] = {&elf_reader, &pe_reader};
    int fd = memfd_create("symbols", MFD_CLOEXEC);
    if (fd < 0 || file_write(fd, bytes, size) != 0)
        abort();
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        size_t length = strlen(readers[i]->magic);
        if (size >= length && !memcmp(bytes, readers[i]->magic, length))
            read_symbols(readers[i], fd, size);
    }
    close(fd);
    return 0;
}
