#include "daemon/cli/launch/place.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "daemon/base/files.h"
#include "daemon/config/config.h"

#define LOCK_ATTEMPTS 200

/* FNV-1a. */
static uint64_t hash_of(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* A config with a fault has none; the daemon will say what is wrong. */
static char *configured_state_dir(const char *config_path)
{
    struct buffer errors = {0};
    struct config *config = config_load(config_path, &errors);
    buffer_free(&errors);
    if (!config)
        return NULL;
    char *folder = *config->state_dir ? xstrdup(config->state_dir) : NULL;
    config_free(config);
    return folder;
}

void place_shared(struct place *place, const char *config_path)
{
    *place = (struct place){.config_path = config_path};
    struct proto_address own[2];
    const char *only = getenv("HICCUP_SOCKET");
    if (only && *only)
        proto_address_set(&place->address, only, "");
    else
        place->address = own[proto_user_addresses(own) - 1];
}

static char *private_state_dir(const char *config_path, const char *app, const char *command)
{
    char *folder = config_path ? configured_state_dir(config_path) : NULL;
    char *parent = folder ? NULL : user_state_dir();
    if (!parent)
        return folder;
    char *config = config_path && !app ? realpath(config_path, NULL) : NULL;
    const char *slash = strrchr(command, '/');
    const char *key = app ? app : config ? config : slash ? slash + 1 : command;
    folder = xprintf("%s/private/%016" PRIx64, parent, hash_of(key));
    free(config);
    free(parent);
    return folder;
}

void place_private(struct place *place, const char *config_path, const char *app,
                   const char *command)
{
    *place = (struct place){.private = true, .config_path = config_path};
    place->state_dir = private_state_dir(config_path, app, command);

    /* Abstract, because it needs no folder, has room for any path, and leaves nothing behind. */
    char *name = xprintf("@hiccup-%u-%016" PRIx64, geteuid(),
                         hash_of(place->state_dir ? place->state_dir : command));
    proto_address_set(&place->address, name, "");
    place->address.same_user = true;
    setenv("HICCUP_SOCKET", name, 1);
    free(name);
}

static int listen_on(const struct proto_address *address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    struct sockaddr_un own;
    socklen_t size = proto_sockaddr(address, &own);
    if (bind(fd, (struct sockaddr *)&own, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static bool is_stale(const struct proto_address *address)
{
    struct stat status;
    if (lstat(address->name, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int fd = proto_connect(address);
    if (fd >= 0)
        close(fd);
    return fd == -ECONNREFUSED;
}

int place_listen(const struct place *place)
{
    const struct proto_address *address = &place->address;
    if (!*address->name)
        return -ENAMETOOLONG;
    if (*address->name == '@')
        return listen_on(address);

    /* Two launches must not both find the file stale. Anyone can hold this lock, so give up. */
    struct proto_address copy = *address;
    int folder = open(dirname(copy.name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; folder >= 0 && i < LOCK_ATTEMPTS && flock(folder, LOCK_EX | LOCK_NB) != 0; i++)
        usleep(1000);
    if (is_stale(address))
        unlink(address->name);
    int fd = listen_on(address);
    if (folder >= 0)
        close(folder);
    return fd;
}

void place_free(struct place *place)
{
    free(place->state_dir);
}
