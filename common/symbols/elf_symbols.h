/* Answers a request for symbols from one ELF file, however damaged that file is. */
#ifndef COMMON_SYMBOLS_ELF_SYMBOLS_H
#define COMMON_SYMBOLS_ELF_SYMBOLS_H

#include "common/symbols/symbol.h"

#define ELF_SYMBOLS_TIMEOUT_S 120

struct elf_lookup {
    const char *path;
    bool with_dwarf; /* or else only the symbol table */
    /*
     * dwz moves what several debug files share into a supplementary file. If set, this returns the
     * path of the one with that build id, to be freed, or NULL. It is called in the child process.
     */
    char *(*find_supplement)(void *context, const char *id);
    void *context;
};

/*
 * Reads the file in a child process, so that a fault in libdw or the demangler ends only that.
 * Returns 0, or -errno with the symbols left empty: -ESTALE if the file has another build id,
 * -ENOLINK if its supplementary file is missing, -EBADMSG if it is damaged, or -ETIMEDOUT.
 */
int elf_symbols_resolve(const struct elf_lookup *lookup, const struct symbol_request *request);

#endif
