/* From the names in object files to the names in source code. The caller frees each result. */
#ifndef COMMON_SYMBOLS_DEMANGLE_H
#define COMMON_SYMBOLS_DEMANGLE_H

#include "common/base/base.h"

/* A C++ or Rust name, without parameters or Rust's hash. NULL for any other name. */
char *demangle(const char *name);

/* The function that a symbol belongs to: "load" for "load.constprop.0" and for "load@@V2". */
ALLOCATES char *function_of_symbol(const char *name);

#endif
