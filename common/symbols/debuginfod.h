/* Debug files from the servers in $DEBUGINFOD_URLS. */
#ifndef COMMON_SYMBOLS_DEBUGINFOD_H
#define COMMON_SYMBOLS_DEBUGINFOD_H

/*
 * Returns 0 with the path of a file in libdebuginfod's cache, which the caller frees. Otherwise it
 * returns -ENOENT if no server is set or has the file, -ELIBACC if libdebuginfod is not installed,
 * or another -errno. The library does not check the file's build id.
 */
int debuginfod_fetch(const char *id, char **path);

#endif
