/*
 * Reads uploaded debug files in a process of its own, which is this program started anew. It has
 * none of the server's memory or descriptors, a limit on memory and time, and where the kernel has
 * Landlock it can read only the folder that the file is in, and for a PDB the system's programs.
 */
#ifndef SERVER_SYMBOLS_READER_H
#define SERVER_SYMBOLS_READER_H

#include "common/symbols/symbol.h"
#include "server/base/settings.h"

/* The first argument that makes main() call reader_main(). */
#define READER_COMMAND "--read-symbols"

struct debug_file {
    char id[STACK_MODULE_ID_SIZE]; /* "" if it has no build id */
    enum symbol_level level;       /* of what could be read */
};

/*
 * Fills in `file`, and the symbols of `request`, whose count may be 0. Returns 0, -ENOEXEC for what
 * is no ELF, PE or PDB file, -ENOPKG for a PDB without llvm-symbolizer, -EBADMSG for one that is
 * damaged or needs too much, or another -errno.
 */
int reader_run(const struct settings *settings, const char *path,
               const struct symbol_request *request, struct debug_file *file);

int reader_main(int argc, char **argv);

#endif
