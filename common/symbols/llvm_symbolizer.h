/* Runs llvm-symbolizer, version 13 or later, on a PDB file. */
#ifndef COMMON_SYMBOLS_LLVM_SYMBOLIZER_H
#define COMMON_SYMBOLS_LLVM_SYMBOLIZER_H

#include "common/base/buffer.h"
#include "common/symbols/pdb_file.h"
#include "common/symbols/symbol.h"

/* Its path, or NULL. The caller frees it. Of those with a version in the name, it is the newest. */
char *llvm_symbolizer_find(void);

struct llvm_answer {
    struct buffer json;     /* a line for each of the request's addresses */
    bool has_inlined_lines; /* before version 15, an inlined function's line may be the next one */
};

/*
 * The caller frees the buffer. Returns 0, -ENOPKG if the program is missing or cannot start,
 * -EBADMSG if it fails, or another -errno.
 */
int llvm_symbolizer_run(int pdb_fd, const struct pdb_identity *identity,
                        const struct symbol_request *request, struct llvm_answer *answer);

#endif
