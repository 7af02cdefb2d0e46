#include "server/store/sqlite/sqlite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/store/sqlite/rollup.h"

/* `import` and `key` write from processes of their own. */
#define BUSY_TIMEOUT_MS 10000
/* Events wait meanwhile. */
#define CHECKPOINT_TIMEOUT_MS 1000

/*
 * The game whose write takes the file past a multiple of this is charged for as many pages. That
 * is fair on average, and saves most commits a page.
 */
#define CHARGE_PAGES 16

struct reader {
    struct list link;
    struct db db;
};

static void connect_to(struct db *db, const char *path, const char *pragmas)
{
    if (db->connection)
        return;
    db_open(db, path, "mode=rw");
    if (!db->error)
        sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
    db_script(db, pragmas);
    if (db->error)
        db_close(db, false);
}

/* Ends the transaction, and leaves the connection ready for the next. */
static int finish(struct sqlite_store *self, struct db *db, const char *verb)
{
    int error = db->error;
    db_abandon(db);
    if (error)
        log_error("cannot %s %s: %s", verb, self->path, db->cause);
    db->error = 0;
    return error;
}

struct db *sqlite_begin_read(struct store *store)
{
    struct sqlite_store *self = sqlite_store_of(store);
    struct reader *reader = NULL;
    pthread_mutex_lock(&self->list_lock);
    if (!list_empty(&self->idle_readers)) {
        reader = CONTAINER_OF(self->idle_readers.previous, struct reader, link);
        list_remove(&reader->link);
    }
    pthread_mutex_unlock(&self->list_lock);

    if (!reader)
        reader = xcalloc(1, sizeof *reader);
    connect_to(&reader->db, self->path, "PRAGMA query_only = ON");
    db_change(&reader->db, "BEGIN");
    return &reader->db;
}

int sqlite_end_read(struct store *store, struct db *db)
{
    struct sqlite_store *self = sqlite_store_of(store);
    int error = finish(self, db, "read");
    pthread_mutex_lock(&self->list_lock);
    list_append(&self->idle_readers, &CONTAINER_OF(db, struct reader, db)->link);
    pthread_mutex_unlock(&self->list_lock);
    return error;
}

struct db *sqlite_begin_write(struct store *store)
{
    struct sqlite_store *self = sqlite_store_of(store);
    pthread_mutex_lock(&self->write_lock);
    connect_to(&self->writer, self->path,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
               "PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 67108864;"
               "PRAGMA secure_delete = ON");
    db_change(&self->writer, "BEGIN IMMEDIATE");
    return &self->writer;
}

int sqlite_end_write(struct store *store, struct db *db)
{
    struct sqlite_store *self = sqlite_store_of(store);
    db_commit(db);
    int error = finish(self, db, "write");
    pthread_mutex_unlock(&self->write_lock);
    return error;
}

int64_t sqlite_find_app(struct db *db, const char *name)
{
    return db_number(db, "SELECT id FROM apps WHERE name = ?1", DB_TEXT(name));
}

int64_t sqlite_add_app(struct db *db, const char *name)
{
    int64_t id = sqlite_find_app(db, name);
    return id ? id
              : db_number(db, "INSERT INTO apps (name) VALUES (?1) RETURNING id", DB_TEXT(name));
}

void sqlite_charge(struct db *db, int64_t app, int64_t pages)
{
    int64_t grown = (db_used_pages(db) / CHARGE_PAGES - pages / CHARGE_PAGES) * CHARGE_PAGES;
    if (grown)
        db_change(db, "UPDATE apps SET pages = max(0, pages + ?2) WHERE id = ?1", DB_INT(app),
                  DB_INT(grown));
}

static int measure(struct store *store, const char *app, struct store_usage *usage)
{
    struct db *db = sqlite_begin_read(store);
    int64_t page_bytes = db_number(db, "PRAGMA page_size");
    int64_t pages = db_number(db, "SELECT pages FROM apps WHERE name = ?1", DB_TEXT(app));
    *usage = (struct store_usage){
        .game_bytes = (uint64_t)(pages * page_bytes),
        .free_bytes = (uint64_t)(db_number(db, "PRAGMA freelist_count") * page_bytes),
    };
    struct statvfs disk;
    if (statvfs(sqlite_store_of(store)->path, &disk) == 0)
        usage->free_bytes += (uint64_t)disk.f_bavail * disk.f_frsize;
    else
        db_fail(db, -errno, "%s", strerror(errno));
    return sqlite_end_read(store, db);
}

void sqlite_empty_log(struct store *store)
{
    struct sqlite_store *self = sqlite_store_of(store);
    pthread_mutex_lock(&self->write_lock);
    sqlite3_busy_timeout(self->writer.connection, CHECKPOINT_TIMEOUT_MS);
    sqlite3_wal_checkpoint_v2(self->writer.connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                              NULL);
    sqlite3_busy_timeout(self->writer.connection, BUSY_TIMEOUT_MS);
    pthread_mutex_unlock(&self->write_lock);
}

static int back_up(struct store *store, const char *folder)
{
    struct sqlite_store *self = sqlite_store_of(store);
    char *copy = xprintf("%s/" SQLITE_STORE_FILE, folder);
    struct db db = {0};
    connect_to(&db, self->path, "PRAGMA synchronous = FULL");
    db_change(&db, "VACUUM INTO ?1", DB_TEXT(copy));
    int error = finish(self, &db, "copy");
    db_close(&db, false);
    if (!error && chmod(copy, 0600) != 0)
        error = -errno;
    free(copy);
    return error;
}

static void close_store(struct store *store)
{
    struct sqlite_store *self = sqlite_store_of(store);
    LIST_EACH (struct reader, reader, &self->idle_readers) {
        db_close(&reader->db, false);
        free(reader);
    }
    db_close(&self->writer, true);
    free(self->path);
    free(self);
}

static const struct store_ops ops = {
    .close = close_store,
    .add_batch = sqlite_add_batch,
    .list_refusals = sqlite_list_refusals,
    .delete_player = sqlite_delete_player,
    .measure = measure,
    .add_key = sqlite_add_key,
    .find_key = sqlite_find_key,
    .remove_key = sqlite_remove_key,
    .list_keys = sqlite_list_keys,
    .expire = sqlite_expire,
    .roll_up = sqlite_roll_up,
    .back_up = back_up,
};

/* SQLite would make the file readable by all. Its WAL gets the file's mode. */
static bool create_file(const char *folder, const char *path)
{
    if (mkdir(folder, 0700) != 0 && errno != EEXIST) {
        log_error("cannot create %s: %s", folder, strerror(errno));
        return false;
    }
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return true;
    if (fd < 0) {
        log_error("cannot open %s: %s", path, strerror(errno));
        return false;
    }
    /* The service must be able to open a store that `sudo hiccup-server key add` has made. */
    struct stat owner;
    if (geteuid() == 0 && stat(folder, &owner) == 0 && owner.st_uid != 0 &&
        fchown(fd, owner.st_uid, owner.st_gid) != 0)
        log_warning("cannot give %s to the folder's owner: %s", path, strerror(errno));
    close(fd);
    return true;
}

struct store *sqlite_store_open(const struct settings *settings)
{
    struct sqlite_store *self = xcalloc(1, sizeof *self);
    *self = (struct sqlite_store){
        .store = {.ops = &ops,
                  .queries = &sqlite_queries,
                  .documents = &sqlite_documents,
                  .settings = settings},
        .path = xprintf("%s/" SQLITE_STORE_FILE, settings->data_dir),
        .batch_lock = PTHREAD_MUTEX_INITIALIZER,
        .write_lock = PTHREAD_MUTEX_INITIALIZER,
        .list_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    list_init(&self->idle_readers);
    list_init(&self->waiting_batches);
    if (create_file(settings->data_dir, self->path)) {
        struct db *db = sqlite_begin_write(&self->store);
        sqlite_update_schema(db);
        if (sqlite_end_write(&self->store, db) == 0)
            return &self->store;
    }
    close_store(&self->store);
    return NULL;
}
