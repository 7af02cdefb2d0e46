/*
 * Keeps the interposer first in LD_PRELOAD. MangoHud calls the driver directly, so a library behind
 * it sees no swap, whereas we forward to whatever is behind us. If a library before us has taken
 * our functions, the program starts again with the order changed.
 *
 * The library is linked with `-z initfirst`, so no code of the game's has run yet. Nor has libc's
 * constructor, which sets `environ`.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "client/layer/opengl/opengl.h"

#define VARIABLE "LD_PRELOAD="
#define SEPARATORS ": "

EXPORTED void glXSwapBuffers(void *display, unsigned long drawable);
EXPORTED unsigned eglSwapBuffers(void *display, void *surface);

static bool is_bypassed(void)
{
    return !is_own_code(dlsym) || !is_own_code(glXSwapBuffers) || !is_own_code(eglSwapBuffers);
}

/* Not so if a loader such as wine-preloader or ld.so was the command: it has changed `argv`. */
static bool kernel_loaded_interpreter(void)
{
    unsigned long entries[64][2];
    int fd = open("/proc/self/auxv", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, entries, sizeof entries);
    close(fd);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof entries[0]; i++)
        if (entries[i][0] == AT_BASE)
            return entries[i][1];
    return false;
}

/* Not so for a script, whose interpreter has other arguments than the command had. */
static bool is_running_program(const char *path)
{
    struct stat named, running;
    return path && stat(path, &named) == 0 && stat("/proc/self/exe", &running) == 0 &&
           named.st_dev == running.st_dev && named.st_ino == running.st_ino;
}

/* Reorders `list` in place. Returns false if our entry is missing, or is the first already. */
static bool move_to_front(char *list)
{
    list += strspn(list, SEPARATORS);
    char *name = strstr(list, PROTO_LAYER_OPENGL_LIBRARY), *entry = name, moved[PATH_MAX];
    if (!name)
        return false;
    while (entry > list && !strchr(SEPARATORS, entry[-1]))
        entry--;
    size_t length = strcspn(entry, SEPARATORS);
    if (entry == list || length > sizeof moved)
        return false;
    memcpy(moved, entry, length);
    memmove(list + length + 1, list, (size_t)(entry - list) - 1);
    memcpy(list, moved, length);
    list[length] = ':';
    return true;
}

__attribute__((constructor)) static void restart_if_bypassed(int argc, char **argv, char **envp)
{
    (void)argc;
    if (!is_bypassed())
        return;
    int error = errno;
    char *list = NULL;
    for (char **variable = envp; *variable; variable++)
        if (!strncmp(*variable, VARIABLE, strlen(VARIABLE)))
            list = *variable + strlen(VARIABLE);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *path = (const char *)getauxval(AT_EXECFN);
    /* Even if this process cannot start again, its children inherit the new order. */
    if (list && move_to_front(list) && kernel_loaded_interpreter() && is_running_program(path))
        execve(path, argv, envp);
    errno = error;
}
