/*
 * Any file as a Windows binary or a PDB. A crash in libdw ends only a child process of the product,
 * so DWARF is read here only if FUZZ_DWARF is set.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/symbols/symbol_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const uint64_t addresses[] = {0,      0x1000, 0x1008, 0x1008,     0x1020,
                                         0x1100, 0x1400, 0x3350, UINT32_MAX, UINT64_MAX};
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (file_write(fd, bytes, size) != 0)
        abort();
    struct symbol_summary summary = {0};
    pdb_reader.summarize(fd, size, &summary);
    if (pe_reader.summarize(fd, size, &summary) == 0) {
        struct symbol symbols[COUNT_OF(addresses)] = {0};
        struct symbol_lookup lookup = {.with_lines = getenv("FUZZ_DWARF")};
        pe_reader.read(fd, size, &lookup,
                       &(struct symbol_request){NULL, COUNT_OF(addresses), addresses, symbols});
        for (size_t i = 0; i < COUNT_OF(symbols); i++)
            symbol_free(&symbols[i]);
    }
    assert(!summary.id[strspn(summary.id, "0123456789abcdef")]);
    close(fd);
    return 0;
}
