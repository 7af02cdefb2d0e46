#include "cli/query/private_daemons.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "cli/query/stores.h"
#include "common/base/array.h"
#include "common/base/files.h"
#include "common/base/hash.h"

struct proto_address private_daemon_address(const char *state_dir)
{
    /* An abstract socket needs no folder, has no path that can be too long, and leaves no file. */
    struct proto_address address = {.same_user = true};
    snprintf(address.name, sizeof address.name, "@hiccup-%u-%016" PRIx64, geteuid(),
             hash_text(state_dir));
    return address;
}

/* An entry is the store itself, or a link that spells its path as the game's config does. */
static struct proto_address address_of_entry(const char *parent, const char *name)
{
    char *path = xprintf("%s/%s", parent, name), target[PATH_MAX] = "";
    bool is_link = readlink(path, target, sizeof target - 1) > 0;
    struct proto_address address = private_daemon_address(is_link ? target : path);
    free(path);
    return address;
}

size_t private_daemons_find(struct proto_address **addresses)
{
    *addresses = NULL;
    char *own_dir = user_state_dir();
    if (!own_dir)
        return 0;
    char *parent = xprintf("%s/" PRIVATE_STORES, own_dir);
    struct dirent **entries = NULL;
    int entry_count = scandir(parent, &entries, NULL, alphasort);
    size_t count = 0;
    for (int i = 0; i < entry_count; i++) {
        if (entries[i]->d_name[0] != '.') {
            *addresses = array_grow(*addresses, count, sizeof **addresses);
            (*addresses)[count++] = address_of_entry(parent, entries[i]->d_name);
        }
        free(entries[i]);
    }
    free(entries);
    free(parent);
    free(own_dir);
    return count;
}
