/* What an address in a module stands for, and the interface of whatever can find that out. */
#ifndef COMMON_SYMBOLS_SYMBOL_H
#define COMMON_SYMBOLS_SYMBOL_H

#include "common/events/stack.h"

struct code_location {
    char *function; /* demangled, without parameters */
    char *file;     /* or NULL */
    unsigned line;  /* or 0 */
};

/* The functions inlined at an address, innermost first, and then the one that contains them. */
struct symbol {
    size_t count; /* 0 if the address is unknown */
    struct code_location *locations;
};

/* Copies the strings. */
void symbol_add(struct symbol *symbol, const char *function, const char *file, unsigned line);
void symbol_free(struct symbol *symbol);

/* How much a file says about a module, from least to most. */
enum symbol_level {
    SYMBOLS_NONE,
    SYMBOLS_EXPORTS, /* the names that a stripped file still has */
    SYMBOLS_NAMES,
    SYMBOLS_LINES, /* and inlined functions */
    SYMBOL_LEVELS,
};

struct symbol_request {
    const struct stack_module *module;
    size_t count;
    const uint64_t *addresses; /* ascending */
    struct symbol *symbols;    /* one for each address: empty at first, and the caller's to free */
};

/* The index of the request's first address that is at least `address`, or its count. */
size_t symbol_request_find(const struct symbol_request *request, uint64_t address);

/* finder.h is the source for this machine's files. */
struct symbol_source {
    /* Fills in the symbols that it knows, and returns the level of the file that it used. */
    enum symbol_level (*resolve)(void *context, const struct symbol_request *request);
    void *context;
    /* Modules that share an id then come in one request, in which an address may repeat. */
    bool ignores_names;
};

#endif
