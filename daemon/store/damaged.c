/* Renames a damaged database, salvages its rows, and deletes it when a player's data must go. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

#define DAMAGED ".damaged-"

/* The suffix of a marker file, which exists until the damaged file has been salvaged. */
#define UNREAD ".unread"

/* The names that the next damaged store will get. */
struct aside {
    char *database;
    char *wal;
    char *mark;
};

static struct aside aside_find(const struct folder *folder)
{
    for (unsigned number = 1;; number++) {
        char *path = xprintf("%s" DAMAGED "%u", folder->files[FOLDER_DATABASE], number);
        if (access(path, F_OK) != 0)
            return (struct aside){path, xprintf("%s-wal", path), xprintf("%s" UNREAD, path)};
        free(path);
    }
}

static void aside_free(struct aside *aside)
{
    free(aside->database);
    free(aside->wal);
    free(aside->mark);
}

static int rename_if_there(const char *from, const char *to)
{
    return rename(from, to) == 0 || errno == ENOENT ? 0 : -errno;
}

int damaged_move_aside(struct store *store)
{
    char *const *files = store->folder.files;
    struct aside aside = aside_find(&store->folder);
    int error = folder_create_file(aside.mark);
    /* The WAL goes first, since SQLite deletes one that it finds beside a new file. */
    if (!error)
        error = rename_if_there(files[FOLDER_WAL], aside.wal);
    if (!error)
        error = rename_if_there(files[FOLDER_DATABASE], aside.database);
    if (!error)
        log_error("the store %s is damaged (%s); moved it to %s and started a new one",
                  files[FOLDER_DATABASE], store->damage, aside.database);
    aside_free(&aside);
    return error;
}

bool damaged_is_half_moved(const struct store *store)
{
    struct aside aside = aside_find(&store->folder);
    bool half_moved = access(aside.mark, F_OK) == 0 && access(aside.wal, F_OK) == 0;
    aside_free(&aside);
    return half_moved;
}

static void salvage_marked(void *context, const char *mark)
{
    struct store *store = context;
    if (store->db.error)
        return;
    char *path = xprintf("%.*s", (int)(strlen(mark) - strlen(UNREAD)), mark);
    salvage_from(store, path);
    /* Retry later only after a disk error. These two errors would just repeat. */
    if (store->db.error == DB_REFUSED || store->db.error == DB_DAMAGED)
        store->db.error = 0;
    int64_t saved = db_number(&store->db, "SELECT count(*) FROM records");
    if (!store->db.error && unlink(mark) != 0)
        db_fail(&store->db, -errno, "%s", strerror(errno));
    if (!store->db.error)
        log_info("%" PRId64 " records could be saved from %s", saved, path);
    free(path);
}

void damaged_salvage(struct store *store)
{
    folder_each(&store->folder, FOLDER_DATABASE_NAME DAMAGED "*" UNREAD, salvage_marked, store);
}

static void delete_file(void *context, const char *path)
{
    (void)context;
    if (unlink(path) == 0)
        log_info("deleted %s, which may have held the player's data", path);
    else
        log_error("cannot delete %s, which may hold the player's data: %s", path, strerror(errno));
}

void damaged_delete_all(struct store *store)
{
    folder_each(&store->folder, FOLDER_DATABASE_NAME DAMAGED "*", delete_file, NULL);
}
