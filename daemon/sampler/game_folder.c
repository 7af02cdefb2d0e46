#include "daemon/sampler/game_folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/unwind/wine.h"
#include "proto/runtimes.h"

/* Each of these is a home folder, or holds some. */
static const char *const home_folders[] = {"/home", "/home/*", "/root", "/var/home", "/var/home/*"};

/* The same in a Wine prefix, from its drive on. */
#define WINDOWS_DRIVE "/drive_c"
static const char *const windows_home_folders[] = {WINDOWS_DRIVE, WINDOWS_DRIVE "/users",
                                                   WINDOWS_DRIVE "/users/*"};

/* Of the system, and of the runtimes of Steam, Flatpak, Snap and Nix. */
static const char *const system_paths[] = {
    "/usr/*",
    "/lib/*",
    "/lib[36][24]/*",
    "/run/host/*",
    "/overrides/*",
    "/nix/store/*",
    "/gnu/store/*",
    "/snap/core*",
    "/run/opengl-driver*",
    "*/steam-runtime*",
    "*/SteamLinuxRuntime*",
    "*/pressure-vessel/*",
    "*/ubuntu12_[36][24]/*",
    "\\[vdso]",
};

/* Even where a game brings its own copy. */
static const char *const system_names[] = {
    "ld-linux*",     "libc.so*",   "libm.so*",   "libpthread.so*", "libgcc_s.so*",
    "libstdc++.so*", "libc++.so*", "libhiccup*", "libVkLayer_*",
};

/* Under Wine, where case does not count: Wine's and Proton's own DLLs. */
static const char *const wine_paths[] = {
    "*/x86_64-windows/*", "*/lib/wine/*",    "*/lib64/wine/*",
    "*/lib/vkd3d/*",      "*/lib64/vkd3d/*", "*/drive_c/windows/*",
};

/* Every Linux library. Even in the game's folder: hiccup, the C and C++ runtimes, and Direct3D. */
static const char *const wine_names[] = {
    "*.so",
    "*.so.[0-9]*",
    "hiccup.dll",
    "ucrtbase.dll",
    "vcruntime[0-9]*",
    "msvc[pr][0-9]*",
    "libstdc++-6.dll",
    "libgcc_s_seh-1.dll",
    "libwinpthread-1.dll",
    "libc++.dll",
    "d3d[0-9]*",
    "dxgi.dll",
};

static bool matches(const char *text, const char *const *patterns, size_t count, int flags)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, flags) == 0)
            return true;
    return false;
}

static const char *within(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1
                                                                           : NULL;
}

static bool is_windows_home(const char *path)
{
    for (const char *drive = path; (drive = strstr(drive, WINDOWS_DRIVE)); drive++)
        if (matches(drive, windows_home_folders, COUNT_OF(windows_home_folders), FNM_PATHNAME))
            return true;
    return false;
}

void game_folder_set(struct game_folder *folder, const char *file, const char *home)
{
    const char *slash = strrchr(file, '/');
    snprintf(folder->path, sizeof folder->path, "%.*s", slash ? (int)(slash - file) : 0, file);
    if (!strcmp(folder->path, home) || within(folder->path, home) ||
        matches(folder->path, home_folders, COUNT_OF(home_folders), FNM_PATHNAME) ||
        is_windows_home(folder->path))
        folder->path[0] = '\0';
}

static void read_link(const char *link, char out[PATH_MAX])
{
    ssize_t length = readlink(link, out, PATH_MAX);
    out[length > 0 && length < PATH_MAX ? length : 0] = '\0';
    path_strip_deleted(out);
}

/* `arguments` is as in /proc/PID/cmdline, and ends with a NUL. NULL for any other program. */
static const char *hosted_file(const char *arguments, size_t size)
{
    const char *slash = strrchr(arguments, '/'), *program = slash ? slash + 1 : arguments;
    for (size_t i = 0; i < COUNT_OF(proto_runtimes); i++) {
        if (strncmp(program, proto_runtimes[i].prefix, strlen(proto_runtimes[i].prefix)) != 0)
            continue;
        size_t suffix = strlen(proto_runtimes[i].suffix);
        for (const char *at = arguments; at < arguments + size; at += strlen(at) + 1)
            if (strlen(at) > suffix &&
                !strcasecmp(at + strlen(at) - suffix, proto_runtimes[i].suffix))
                return at;
    }
    return NULL;
}

/* The kernel resolves the argument's links and dots, from the game's root or working directory. */
static void resolve(pid_t pid, const char *argument, char out[PATH_MAX])
{
    char *path = xprintf("/proc/%d/%s/%s", pid, *argument == '/' ? "root" : "cwd", argument);
    int fd = open(path, O_PATH | O_CLOEXEC);
    free(path);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    read_link(link, out);
    if (fd >= 0)
        close(fd);
}

/*
 * Wine replaces its arguments with the game's, so `program` is a Windows path or a bare name. This
 * takes the mapped executable of that name, or else the first.
 */
static void find_windows_executable(const struct maps *maps, const char *program,
                                    char out[PATH_MAX])
{
    for (const char *separator; (separator = strpbrk(program, "/\\"));)
        program = separator + 1;
    *out = '\0';
    for (size_t i = 0; i < maps->images.count; i++) {
        const char *path = maps->images.items[i].path, *name = basename(path);
        if (fnmatch("*.exe", name, FNM_CASEFOLD) == 0 && (!*out || !strcasecmp(name, program)))
            snprintf(out, PATH_MAX, "%s", path);
    }
}

void game_folder_read(struct game_folder *folder, pid_t pid, const char *home)
{
    char path[32], arguments[8 * KIB], hosted[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    read_link(path, folder->executable);

    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, arguments, sizeof arguments - 1);
    if (fd >= 0)
        close(fd);
    arguments[size > 0 ? size : 0] = '\0';

    struct maps maps;
    maps_read(&maps, pid);
    folder->under_wine = wine_is_loaded(&maps);
    if (folder->under_wine)
        find_windows_executable(&maps, arguments, folder->executable);
    maps_free(&maps);
    const char *argument =
        size > 0 && !folder->under_wine ? hosted_file(arguments, (size_t)size) : NULL;
    if (argument)
        resolve(pid, argument, hosted);
    game_folder_set(folder, argument ? hosted : folder->executable, home);
}

const char *game_folder_relative(const struct game_folder *folder, const char *path)
{
    return within(folder->path, path);
}

bool game_folder_owns_module(const struct game_folder *folder, const char *path)
{
    const char *name = basename(path);
    if (!strcmp(path, folder->executable))
        return true;
    if (folder->under_wine && (matches(path, wine_paths, COUNT_OF(wine_paths), FNM_CASEFOLD) ||
                               matches(name, wine_names, COUNT_OF(wine_names), FNM_CASEFOLD)))
        return false;
    if (matches(name, system_names, COUNT_OF(system_names), 0))
        return false;
    return game_folder_relative(folder, path) ||
           !matches(path, system_paths, COUNT_OF(system_paths), 0);
}
