/* Just enough of a PDB file to tell which build it belongs to. */
#ifndef COMMON_SYMBOLS_PDB_FILE_H
#define COMMON_SYMBOLS_PDB_FILE_H

#include "common/pe/pe_file.h"

#define PDB_MAGIC "Microsoft C/C++ MSF 7.00\r\n"

struct pdb_identity {
    uint8_t guid[PE_GUID_BYTES];
    uint32_t age;
    bool is_stripped; /* by /PDBSTRIPPED, so that it has neither lines nor the ends of functions */
};

/* Returns 0 or -EBADMSG. */
int pdb_read_identity(int fd, uint64_t size, struct pdb_identity *out);

#endif
