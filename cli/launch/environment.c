#include "cli/launch/environment.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "common/base/files.h"

#define MANIFEST "vulkan/implicit_layer.d/hiccup_64.json"
#define MANIFEST_32 "vulkan/implicit_layer.d/hiccup_32.json"
#define STEAM_SHARED_PATHS "PRESSURE_VESSEL_FILESYSTEMS_RW"
#define DEFAULT_DATA_DIRS "/usr/local/share:/usr/share"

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

void environment_use_zink(void)
{
    setenv("__GLX_VENDOR_LIBRARY_NAME", "mesa", 1);
    setenv("MESA_LOADER_DRIVER_OVERRIDE", "zink", 1);
    setenv("GALLIUM_DRIVER", "zink", 1);
    /* Zink uses a software Vulkan driver only if this is set, and then it uses no other. */
    if (!has_gpu())
        setenv("LIBGL_ALWAYS_SOFTWARE", "1", 0);
}
