/* What symbol_file.c needs of each format. */
#ifndef COMMON_SYMBOLS_SYMBOL_READER_H
#define COMMON_SYMBOLS_SYMBOL_READER_H

#include "common/symbols/symbol_file.h"

/* Both functions take an open regular file that starts with `magic`, and return 0 or -errno. */
struct symbol_reader {
    const char *magic;
    int (*summarize)(int fd, uint64_t size, struct symbol_summary *summary);
    int (*read)(int fd, uint64_t size, const struct symbol_lookup *lookup,
                const struct symbol_request *request);
};

/* Returns a descriptor, -ENOEXEC for what is not a regular file, or another -errno. */
int symbol_file_open(const char *path, uint64_t *size);

extern const struct symbol_reader elf_reader, pe_reader, pdb_reader;

#endif
