#include "common/symbols/symbol.h"

#include <stdlib.h>

#include "common/base/array.h"

void symbol_add(struct symbol *symbol, const char *function, const char *file, unsigned line)
{
    symbol->locations = array_grow(symbol->locations, symbol->count, sizeof *symbol->locations);
    symbol->locations[symbol->count++] =
        (struct code_location){xstrdup(function), file ? xstrdup(file) : NULL, line};
}

void symbol_free(struct symbol *symbol)
{
    for (size_t i = 0; i < symbol->count; i++) {
        free(symbol->locations[i].function);
        free(symbol->locations[i].file);
    }
    free(symbol->locations);
    *symbol = (struct symbol){0};
}

size_t symbol_request_find(const struct symbol_request *request, uint64_t address)
{
    size_t low = 0, high = request->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (request->addresses[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
