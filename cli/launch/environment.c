#include "cli/launch/environment.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "common/base/files.h"
#include "libdir.h"
#include "proto/layer.h"

#define MANIFEST "vulkan/implicit_layer.d/hiccup_64.json"
#define MANIFEST_32 "vulkan/implicit_layer.d/hiccup_32.json"
#define STEAM_SHARED_PATHS "PRESSURE_VESSEL_FILESYSTEMS_RW"
#define DEFAULT_DATA_DIRS "/usr/local/share:/usr/share"
#define DEFAULT_EGL_VENDOR_DIRS "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"

static bool is_in(const char *folder, const char *name)
{
    char *path = xprintf("%s/%s", folder, name);
    bool found = access(path, R_OK) == 0;
    free(path);
    return found;
}

/* Only recent loaders have a variable for implicit layers. All of them search XDG_DATA_DIRS. */
static void search_first(const char *folder)
{
    const char *folders = getenv("XDG_DATA_DIRS");
    if (!folders || !*folders)
        folders = DEFAULT_DATA_DIRS;
    char *all = xprintf(":%s:", folders), *ours = xprintf(":%s:", folder);
    char *more = xprintf("%s:%s", folder, folders);
    if (!strstr(all, ours))
        setenv("XDG_DATA_DIRS", more, 1);
    free(more);
    free(ours);
    free(all);
}

bool environment_enable_layer(void)
{
    char *prefix = program_prefix(), *share = xprintf("%s/share", prefix ? prefix : "/usr");
    bool found = false;
    if (!is_in(share, MANIFEST) && !is_in(share, MANIFEST_32))
        cli_note("no layer at %s/" MANIFEST ": building it needs Vulkan's headers", share);
    else if (strchr(share, ':'))
        cli_note("the Vulkan loader cannot search %s, because of its colon", share);
    else
        found = true;
    if (found)
        search_first(share);
    setenv("HICCUP", "1", 1);
    free(share);
    free(prefix);
    return found;
}

void environment_disable_layer(void)
{
    unsetenv("HICCUP");
}

static void prepend(const char *variable, const char *item)
{
    const char *items = getenv(variable);
    char *more = items && *items ? xprintf("%s:%s", item, items) : xstrdup(item);
    setenv(variable, more, 1);
    free(more);
}

/* The folder above that platform's interposer, or NULL. The caller frees it. */
static char *find_interposer(const char *platform)
{
    /* The build tree and the bundle have a plain lib/, whatever LIBDIR is. */
    static const char *const libdirs[] = {RELATIVE_LIBDIR, "lib"};
    char *prefix = program_prefix(), *folder = NULL;
    char *name = xprintf("%s/" PROTO_LAYER_OPENGL_LIBRARY, platform);
    for (size_t i = 0; i < COUNT_OF(libdirs) && !folder; i++) {
        folder = xprintf("%s/%s/hiccup", prefix ? prefix : "/usr", libdirs[i]);
        if (!is_in(folder, name)) {
            free(folder);
            folder = NULL;
        }
    }
    free(name);
    free(prefix);
    return folder;
}

/* ld.so expands $PLATFORM for each program, so 32-bit and 64-bit games get their own library. */
static void preload_from(const char *folder)
{
    /* A space ends an entry of LD_PRELOAD, so such a folder can only be searched. */
    bool searched = strchr(folder, ' ');
    char *path = xprintf("%s/$PLATFORM%s", folder, searched ? "" : "/" PROTO_LAYER_OPENGL_LIBRARY);
    if (searched)
        prepend("LD_LIBRARY_PATH", path);
    prepend("LD_PRELOAD", searched ? PROTO_LAYER_OPENGL_LIBRARY : path);
    /* A game built with AddressSanitizer would refuse to start behind any preloaded library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    free(path);
}

bool environment_preload_interposer(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    char *folder = platform ? find_interposer(platform) : NULL;
    bool usable = folder && !strpbrk(folder, ":;$");
    if (usable)
        preload_from(folder);
    else if (folder)
        cli_note("a library cannot be preloaded from %s, because of its ':', ';' or '$'", folder);
    else
        cli_note("this hiccup has no " PROTO_LAYER_OPENGL_LIBRARY ", which --opengl needs");
    free(folder);
    return usable;
}

bool environment_serves_32_bit(void)
{
    char *folder = find_interposer("i686");
    bool found = folder;
    free(folder);
    return found;
}

/*
 * The container has a /run of its own, and shares the network namespace. A user's daemon is
 * therefore found at its abstract address, which unlike a mounted socket outlives a restart.
 */
void environment_share_socket(const struct proto_address *address)
{
    const char *path = address->name, *only = getenv("HICCUP_SOCKET");
    bool has_abstract_address = !(only && *only) && strcmp(path, PROTO_SYSTEM_SOCKET) != 0;
    if (*path != '/' || has_abstract_address || strchr(path, ':'))
        return;
    const char *paths = getenv(STEAM_SHARED_PATHS);
    char *more = paths && *paths ? xprintf("%s:%s", paths, path) : xstrdup(path);
    setenv(STEAM_SHARED_PATHS, more, 1);
    free(more);
}

static bool has_gpu(void)
{
    glob_t nodes;
    bool found = glob("/dev/{dri/renderD*,nvidiactl,dxg}", GLOB_BRACE, NULL, &nodes) == 0;
    globfree(&nodes);
    return found;
}

/* libglvnd tries EGL's vendors in the order of their files' names, and NVIDIA's comes first. */
static void choose_mesa_for_egl(void)
{
    const char *folders = getenv("__EGL_VENDOR_LIBRARY_DIRS");
    char *list = xstrdup(folders ? folders : DEFAULT_EGL_VENDOR_DIRS), *rest = list;
    struct buffer files = {0};
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *pattern = xprintf("%s/*mesa*.json", folder);
        glob_t found = {0};
        if (*folder)
            glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            buffer_printf(&files, "%s%s", files.size ? ":" : "", found.gl_pathv[i]);
        globfree(&found);
        free(pattern);
    }
    if (files.size)
        setenv("__EGL_VENDOR_LIBRARY_FILENAMES", buffer_text(&files), 1);
    buffer_free(&files);
    free(list);
}

void environment_use_zink(void)
{
    choose_mesa_for_egl();
    setenv("__GLX_VENDOR_LIBRARY_NAME", "mesa", 1);
    setenv("MESA_LOADER_DRIVER_OVERRIDE", "zink", 1);
    setenv("GALLIUM_DRIVER", "zink", 1);
    /* Zink uses a software Vulkan driver only if this is set, and then it uses no other. */
    if (!has_gpu())
        setenv("LIBGL_ALWAYS_SOFTWARE", "1", 0);
}
