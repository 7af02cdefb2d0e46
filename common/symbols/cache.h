/* Gathers the addresses of many stacks, so that a source opens each module's file once for all. */
#ifndef COMMON_SYMBOLS_CACHE_H
#define COMMON_SYMBOLS_CACHE_H

#include "common/symbols/symbol.h"

struct symbol_cache;

/* A source that is all zero knows no symbol. */
ALLOCATES struct symbol_cache *symbol_cache_new(struct symbol_source source);
void symbol_cache_free(struct symbol_cache *cache);

struct cached_module {
    struct stack_module module;
    enum symbol_level level;
};

/* It lasts as long as the cache. */
struct cached_symbol {
    const struct cached_module *module;
    uint64_t address;
    struct symbol symbol; /* empty until the next symbol_cache_fill() */
};

/* The frame must have a module. */
const struct cached_symbol *symbol_cache_get(struct symbol_cache *cache,
                                             const struct stack_frame *frame);

/* Asks the source for the addresses that are new since the last call. */
void symbol_cache_fill(struct symbol_cache *cache);

/* How many addresses it holds. */
size_t symbol_cache_count(const struct symbol_cache *cache);

#endif
