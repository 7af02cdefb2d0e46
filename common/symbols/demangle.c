#include "common/symbols/demangle.h"

#include <stddef.h>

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
