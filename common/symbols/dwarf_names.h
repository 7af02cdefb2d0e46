/* The full names of the functions in DWARF. */
#ifndef COMMON_SYMBOLS_DWARF_NAMES_H
#define COMMON_SYMBOLS_DWARF_NAMES_H

#include <elfutils/libdw.h>

/* An attribute of the DIE or of its declaration, or NULL. */
const char *die_text(Dwarf_Die *die, unsigned attribute);

/* Remembers the names that took a walk over their compilation unit. All zero is empty. */
struct die_names {
    void *tree;
};

/*
 * Of a function or an inlined call, with its namespaces and classes, or NULL. The caller frees it.
 */
char *die_function_name(struct die_names *names, Dwarf_Die *die);

void die_names_free(struct die_names *names);

#endif
