#include "common/symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Loaded on demand, as libdw does, so that nobody needs it who sets no server. */
#define LIBRARY "libdebuginfod.so.1"

struct library {
    void *(*begin)(void);
    int (*find_debuginfo)(void *client, const char *id, int id_size, char **path);
    void (*end)(void *client);
};

int debuginfod_fetch(const char *id, char **path)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls)
        return -ENOENT;
    void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return -ELIBACC;

    struct library library;
#define LOAD(name) (*(void **)&library.name = dlsym(handle, "debuginfod_" #name))
    void *client = LOAD(begin) && LOAD(find_debuginfo) && LOAD(end) ? library.begin() : NULL;
    /* A size of 0 says that the id is hexadecimal text. */
    int fd = client ? library.find_debuginfo(client, id, 0, path) : -ELIBACC;
    if (fd >= 0)
        close(fd);
    if (client)
        library.end(client);
    dlclose(handle);
    return fd < 0 ? fd : 0;
}
