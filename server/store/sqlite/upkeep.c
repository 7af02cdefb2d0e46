/* The upkeep of blocks. Games take turns, so that one game's backlog delays no other's. */
#include "server/store/sqlite/blocks.h"
#include "server/store/sqlite/gather.h"

/* A block that is being built from a snapshot, while events go on being stored. */
struct building {
    struct store *store;
    int64_t id;
    int64_t app;
    int64_t sessions; /* fewer after each change, since a session that changes leaves */
    struct block_builder *builder;
};

static void build_from_session(struct scan *scan, const struct session_info *session, void *context)
{
    struct block_builder *builder = context;
    enum scan_flags flags = SCAN_HISTOGRAMS | SCAN_ALL_NAMES;
    block_builder_add_session(builder, session);
    scan_slices(scan, session, flags, block_builder_add_whole, builder);
    scan_slices(scan, session, flags | SCAN_SCENES, block_builder_add_split, builder);
    scan_hiccup_slices(scan, session, block_builder_add_hiccups, builder);
}

/* Reads the sessions of the first in the game's queue of stale blocks, if there is one. */
static bool read_stale_block(struct db *db, struct building *building)
{
    sqlite3_stmt *row = db_query(
        db, "SELECT id, sessions FROM blocks WHERE app = ?1 AND stale ORDER BY stale LIMIT 1",
        DB_INT(building->app));
    if (!db_next(db, row))
        return false;
    building->id = sqlite3_column_int64(row, 0);
    building->sessions = sqlite3_column_int64(row, 1);
    building->builder = block_builder_new();
    blocks_each_member(db, building->app, building->id,
                       (struct session_visitor){build_from_session, building->builder});
    return true;
}

/* Returns -ESTALE, and writes nothing, if a session of the block has changed meanwhile. */
static int write_parts(const struct building *building, struct buffer parts[BLOCK_PARTS],
                       bool are_last)
{
    struct db *db = sqlite_begin_write(building->store);
    int64_t pages = db_used_pages(db);
    bool is_current =
        db_change(db, "UPDATE blocks SET stale = iif(?3, 0, stale) WHERE id = ?1 AND sessions = ?2",
                  DB_INT(building->id), DB_INT(building->sessions), DB_INT(are_last));
    for (unsigned i = 0; i < BLOCK_PARTS; i++) {
        if (is_current && parts[i].data)
            blocks_write_part(db, building->id, i, &parts[i]);
        buffer_free(&parts[i]);
    }
    sqlite_charge(db, building->app, pages);
    int error = sqlite_end_write(building->store, db);
    return error ? error : is_current ? 0 : -ESTALE;
}

/* Writes a few parts at a time, which bounds the memory and how long events wait. */
static int write_block(const struct building *building)
{
    struct buffer parts[BLOCK_PARTS] = {0};
    int error = 0;
    for (bool more = true; more && !error;) {
        more = block_builder_make(building->builder, parts, MIB);
        error = write_parts(building, parts, !more);
    }
    return error == -ESTALE ? 0 : error;
}

/* This and the next return as gather_block() does. */
static int build_block(struct store *store, int64_t app)
{
    struct building building = {.store = store, .app = app};
    struct db *db = sqlite_begin_read(store);
    bool has_work = read_stale_block(db, &building);
    int error = sqlite_end_read(store, db);
    if (!error && has_work)
        error = write_block(&building);
    block_builder_free(building.builder);
    return error ? error : has_work;
}

static int take_turn(struct store *store, int64_t app, int64_t now_ms)
{
    int gathered = gather_block(store, app, now_ms);
    int built = gathered < 0 ? 0 : build_block(store, app);
    return built ? built : gathered;
}

int sqlite_roll_up(struct store *store, int64_t now_ms)
{
    struct sqlite_store *self = sqlite_store_of(store);
    struct db *db = sqlite_begin_read(store);
    int64_t games = db_number(db, "SELECT max(id) FROM apps");
    int result = sqlite_end_read(store, db);
    for (int64_t i = 0; i < games && result == 0; i++)
        result = take_turn(store, 1 + self->turns++ % games, now_ms);
    return result;
}
