#include "cli/launch/place.h"

#include <inttypes.h>

#include "cli/query/source.h"
#include "common/base/files.h"
#include "common/base/hash.h"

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
    char *folder = config_path ? source_configured_dir(config_path) : NULL;
    char *parent = folder ? NULL : user_state_dir();
    if (!parent)
        return folder;
    char *config = config_path && !app ? realpath(config_path, NULL) : NULL;
    const char *slash = strrchr(command, '/');
    const char *key = app ? app : config ? config : slash ? slash + 1 : command;
    folder = xprintf("%s/private/%016" PRIx64, parent, hash_text(key));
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
                         hash_text(place->state_dir ? place->state_dir : command));
    proto_address_set(&place->address, name, "");
    place->address.same_user = true;
    setenv("HICCUP_SOCKET", name, 1);
    free(name);
}

void place_free(struct place *place)
{
    free(place->state_dir);
}
