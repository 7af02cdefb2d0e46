#include "cli/launch/daemon_location.h"

#include <inttypes.h>

#include "cli/base/cli.h"
#include "cli/query/private_daemons.h"
#include "cli/query/stores.h"
#include "common/base/files.h"
#include "common/base/hash.h"

void daemon_location_shared(struct daemon_location *location, const char *config_path)
{
    *location = (struct daemon_location){.config_path = config_path};
    struct proto_address own[2];
    const char *only = getenv("HICCUP_SOCKET");
    if (only && *only)
        proto_address_set(&location->address, only, "");
    else
        location->address = own[proto_user_addresses(own) - 1];
}

/* NULL without a config, or if it has a fault: the daemon then reports that. */
static char *state_dir_of(const char *config_path)
{
    struct buffer ignored = {0};
    char *folder = NULL;
    if (config_path)
        stores_configured_dir(config_path, &folder, &ignored);
    buffer_free(&ignored);
    return folder;
}

static char *private_state_dir(const char *config_path, const char *app, const char *command)
{
    char *folder = state_dir_of(config_path);
    char *parent = folder ? NULL : user_state_dir();
    if (!parent)
        return folder;
    char *config = config_path && !app ? realpath(config_path, NULL) : NULL;
    const char *slash = strrchr(command, '/');
    const char *key = app ? app : config ? config : slash ? slash + 1 : command;
    folder = xprintf("%s/" PRIVATE_STORES "/%016" PRIx64, parent, hash_text(key));
    free(config);
    free(parent);
    return folder;
}

void daemon_location_private(struct daemon_location *location, const char *config_path,
                             const char *app, const char *command)
{
    *location = (struct daemon_location){.private = true, .config_path = config_path};
    location->state_dir = private_state_dir(config_path, app, command);
    location->address = private_daemon_address(location->state_dir ? location->state_dir : command);
    setenv("HICCUP_SOCKET", location->address.name, 1);
}

void daemon_location_record(const struct daemon_location *location)
{
    char *folder = state_dir_of(location->config_path);
    int error = folder ? stores_record(folder) : 0;
    if (error)
        cli_note("cannot record the store in %s (%s), so other commands need --state-dir for it",
                 folder, strerror(-error));
    free(folder);
}

void daemon_location_free(struct daemon_location *location)
{
    free(location->state_dir);
}
