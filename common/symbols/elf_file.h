/* An ELF file that may hold symbols: an executable, a library, or the debug file of either. */
#ifndef COMMON_SYMBOLS_ELF_FILE_H
#define COMMON_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "common/symbols/symbol.h"

struct elf_summary {
    char id[STACK_MODULE_ID_SIZE]; /* the build id, or "" */
    bool has[SYMBOL_LEVELS];
};

struct elf_file {
    int fd;
    Elf *elf;
    struct elf_summary summary;
    uint64_t code_start; /* the lowest address of its code */
};

/*
 * Reads only the headers. Returns 0, -ENOEXEC for what is not an ELF file, -EBADMSG for one that is
 * damaged or cut short, or another -errno.
 */
int elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* Opens and closes the file. */
int elf_summarize(const char *path, struct elf_summary *summary);

/* Writes a build id as events have it, or "" if it is too long for them. */
void elf_format_id(const void *bytes, size_t size, char id[STACK_MODULE_ID_SIZE]);

/* The function that covers an address, according to a symbol table. */
struct elf_function {
    const char *name; /* NULL if there is none; valid until the file is closed */
    uint64_t start;
};

/* Fills in one for each of the request's addresses. Returns 0 or -EBADMSG. */
int elf_file_find_functions(const struct elf_file *file, const struct symbol_request *request,
                            struct elf_function *functions);

/* The function that a symbol belongs to: "load" for "load.constprop.0" and for "load@@V2". */
ALLOCATES char *function_of_symbol(const char *name);

#endif
