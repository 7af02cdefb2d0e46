#include "common/symbols/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "common/symbols/demangle.h"

static bool is_better_name(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), others = strspn(other, "_");
    return underscores == others ? strcmp(name, other) < 0 : underscores < others;
}

void table_function_offer(struct table_function *best, struct table_function other)
{
    if (!best->name || other.start > best->start ||
        (other.start == best->start && is_better_name(other.name, best->name)))
        *best = other;
}

void table_functions_fill(const struct table_function *functions,
                          const struct symbol_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        if (request->symbols[i].count > 0 || !functions[i].name)
            continue;
        char *name = function_of_symbol(functions[i].name);
        symbol_add(&request->symbols[i], name, NULL, 0);
        free(name);
    }
}

char *function_of_symbol(const char *name)
{
    /* In Microsoft's mangling, the class follows an '@'. Without it, two methods would be one. */
    if (*name == '?')
        return xstrdup(name);
    char *bare = xprintf("%.*s", (int)strcspn(name, "@"), name);
    char *plain = demangle(bare);
    if (plain) {
        free(bare);
        return plain;
    }
    /* Compilers name their copies and parts of a function this way. Go has dots in its names. */
    static const char *const suffixes[] = {".cold", ".constprop", ".isra",      ".llvm.",
                                           ".part", ".lto_priv",  ".localalias"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(bare, suffixes[i]);
        if (suffix && suffix != bare && strchr(".0123456789", suffix[strlen(suffixes[i])]))
            *suffix = '\0';
    }
    return bare;
}
