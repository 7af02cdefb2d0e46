/* Functions, inlined calls and lines from DWARF. */
#ifndef COMMON_SYMBOLS_DWARF_SYMBOLS_H
#define COMMON_SYMBOLS_DWARF_SYMBOLS_H

#include <elfutils/libdw.h>

#include "common/symbols/symbol_table.h"

/*
 * Fills in the symbols of the addresses that the DWARF covers. `functions` is what the file's
 * symbol table says about them. Returns 0, or -EBADMSG if the DWARF is invalid or contradicts that
 * table.
 */
int dwarf_find_symbols(Dwarf *dwarf, uint64_t code_start, const struct table_function *functions,
                       const struct symbol_request *request);

#endif
