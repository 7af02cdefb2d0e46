/*
 * A file that may hold symbols, however damaged it is: an ELF or PE executable or library, the
 * debug file of either, or a PDB.
 */
#ifndef COMMON_SYMBOLS_SYMBOL_FILE_H
#define COMMON_SYMBOLS_SYMBOL_FILE_H

#include "common/symbols/symbol.h"

#define SYMBOL_FILE_TIMEOUT_S 120

enum symbol_format {
    SYMBOL_FORMAT_ELF,
    SYMBOL_FORMAT_PE,
    SYMBOL_FORMAT_PDB,
    SYMBOL_FORMATS, /* none of them */
};

struct symbol_summary {
    enum symbol_format format;
    char id[STACK_MODULE_ID_SIZE]; /* as events have it, or "" */
    bool has[SYMBOL_LEVELS];
};

/* Reads only the first bytes. */
enum symbol_format symbol_file_format(const char *path);

/*
 * Reads only the headers. Returns 0, -ENOEXEC for any other kind of file, -EBADMSG for one that is
 * damaged or cut short, or another -errno.
 */
int symbol_file_summarize(const char *path, struct symbol_summary *summary);

struct symbol_lookup {
    const char *path;
    bool with_lines; /* or else only the symbol table is read */
    /*
     * dwz moves what several debug files share into a supplementary file. If set, this returns the
     * path of the one with that build id, to be freed, or NULL. It is called in the child process.
     */
    char *(*find_supplement)(void *context, const char *id);
    void *context;
};

/*
 * Reads the file in a child process, so that a fault in a library ends only that. Returns 0, or
 * -errno with the symbols left empty: -ESTALE if the file has another id, -ENOLINK if its
 * supplementary file is missing, -ENOPKG for a PDB without llvm-symbolizer, -EBADMSG if it is
 * damaged, or -ETIMEDOUT.
 */
int symbol_file_resolve(const struct symbol_lookup *lookup, const struct symbol_request *request);

#endif
