/* The names of a PE file's functions, from its COFF symbol table or else from its exports. */
#ifndef COMMON_SYMBOLS_PE_NAMES_H
#define COMMON_SYMBOLS_PE_NAMES_H

#include "common/pe/pe_file.h"
#include "common/symbols/symbol_table.h"

/* Copies the start of a section's name, which may be among the symbol table's strings. */
void pe_section_name(const struct pe_file *file, const struct pe_section *section, char *out,
                     size_t size);

/*
 * Fills in one function for each of the request's addresses. Their names point into `*storage`,
 * which the caller frees. Returns 0 or -EBADMSG.
 */
int pe_find_names(const struct pe_file *file, const struct symbol_request *request,
                  struct table_function *functions, char **storage);

#endif
