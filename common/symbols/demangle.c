#include "common/symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1 /* or the header declares it again */
#include <libiberty/demangle.h>

char *demangle(const char *name)
{
    /* Rust's older scheme is also valid as C++, which would keep the hash. */
    char *plain = rust_demangle(name, DMGL_NO_OPTS);
    return plain ? plain : cplus_demangle_v3(name, DMGL_ANSI);
}
#else
char *demangle(const char *name)
{
    (void)name;
    return NULL;
}
#endif

char *function_of_symbol(const char *name)
{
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
