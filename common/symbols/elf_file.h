/* An ELF file that may hold symbols: an executable, a library, or the debug file of either. */
#ifndef COMMON_SYMBOLS_ELF_FILE_H
#define COMMON_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "common/symbols/symbol_file.h"
#include "common/symbols/symbol_table.h"

struct elf_file {
    Elf *elf;
    struct symbol_summary summary;
    uint64_t code_start; /* the lowest address of its code */
};

/* Reads only the headers. `fd` must stay open, and stays the caller's. Returns 0 or -EBADMSG. */
int elf_file_open(struct elf_file *file, int fd, uint64_t size);
void elf_file_close(struct elf_file *file);

/* Writes a build id as events have it, or "" if it is too long for them. */
void elf_format_id(const void *bytes, size_t size, char id[STACK_MODULE_ID_SIZE]);

/* Fills in one for each of the request's addresses. Returns 0 or -EBADMSG. */
int elf_file_find_functions(const struct elf_file *file, const struct symbol_request *request,
                            struct table_function *functions);

#endif
