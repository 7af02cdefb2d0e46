/* What a symbol table says about addresses, in any format of file. */
#ifndef COMMON_SYMBOLS_SYMBOL_TABLE_H
#define COMMON_SYMBOLS_SYMBOL_TABLE_H

#include "common/symbols/symbol.h"

/* The function that covers an address. */
struct table_function {
    const char *name; /* NULL if there is none; it points into the table */
    uint64_t start;
};

/* Keeps whichever starts later. Of two names for the same code, it prefers "read" to "__read". */
void table_function_offer(struct table_function *best, struct table_function other);

/* Names those of the request's addresses that have no symbol yet. */
void table_functions_fill(const struct table_function *functions,
                          const struct symbol_request *request);

/* The function that a symbol belongs to: "load" for "load.constprop.0" and for "load@@V2". */
ALLOCATES char *function_of_symbol(const char *name);

#endif
