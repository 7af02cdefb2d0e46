/* From the names in object files to the names in source code. The caller frees the result. */
#ifndef COMMON_SYMBOLS_DEMANGLE_H
#define COMMON_SYMBOLS_DEMANGLE_H

/* A C++ or Rust name, without parameters or Rust's hash. NULL for any other name. */
char *demangle(const char *name);

#endif
