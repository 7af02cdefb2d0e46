/* A backup is a data folder. It gets its name only once it is whole. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/commands/command.h"
#include "server/symbols/folder.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int publish(const char *partial, const char *folder)
{
    int fd = open(partial, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error =
        fd < 0 || syncfs(fd) != 0 || rename(partial, folder) != 0 || syncfs(fd) != 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    return error;
}

static int back_up(struct store *store, const char *folder)
{
    if (access(folder, F_OK) == 0)
        return -EEXIST;
    char *partial = xprintf("%s.partial-XXXXXX", folder);
    if (!mkdtemp(partial)) {
        int error = -errno;
        free(partial);
        return error;
    }
    int error = store->ops->back_up(store, partial);
    if (!error)
        error = symbols_back_up(store->settings, partial);
    if (!error)
        error = publish(partial, folder);
    if (error)
        nftw(partial, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(partial);
    return error;
}

int command_backup(const struct settings *settings, const struct arguments *arguments)
{
    struct store *store = command_open_store(settings, false);
    if (!store)
        return EXIT_FAILURE;
    char *folder = arguments->operands[0];
    for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
        folder[--length] = '\0';
    int error = back_up(store, folder);
    if (error)
        log_error("cannot make the backup %s: %s", folder, strerror(-error));
    store->ops->close(store);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
