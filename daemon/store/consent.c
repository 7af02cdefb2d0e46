/*
 * Keeps each player's answer for daemon/consent/. A denial that the database could not take is
 * noted beside it as a symbolic link to "UID APP", because a short link needs no block of a full
 * disk.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

#define NOTE ".denied-"

static void set_consent(struct store *store, const struct store_player *player,
                        enum proto_consent consent)
{
    int64_t id = players_find(&store->db, player);
    /* Games repeat their answer at each launch, and nothing was stored since the first denial. */
    if (db_change(&store->db, "UPDATE players SET consent = ?2 WHERE id = ?1 AND consent <> ?2",
                  DB_INT(id), DB_INT(consent)) &&
        consent == PROTO_CONSENT_DENIED)
        forget_players(store, player->uid, player->app);
}

int store_set_consent(struct store *store, const struct store_player *player,
                      enum proto_consent consent)
{
    /* A game that has not answered yet leaves the earlier answer standing. */
    if (consent != PROTO_CONSENT_GRANTED && consent != PROTO_CONSENT_DENIED)
        return 0;
    store_begin(store, STORE_WRITES);
    set_consent(store, player, consent);
    return store_end(store, NULL);
}

void store_note_denial(struct store *store, const struct store_player *player)
{
    char *text = xprintf("%u %s", (unsigned)player->uid, player->app);
    int error = EEXIST;
    for (unsigned number = 1; error == EEXIST; number++) {
        char *path = xprintf("%s" NOTE "%u", store->folder.files[FOLDER_DATABASE], number);
        error = symlink(text, path) == 0 ? 0 : errno;
        free(path);
    }
    if (error)
        log_error("%s: a denial of consent could not be stored: %s", player->app, strerror(error));
    free(text);
}

struct note {
    char text[sizeof "4294967295 " + PROTO_NAME_SIZE];
    struct store_player player;
};

static bool read_note(const char *path, struct note *note)
{
    *note = (struct note){0};
    if (readlink(path, note->text, sizeof note->text - 1) < 0)
        return false;
    char *space;
    note->player.uid = (uid_t)strtoul(note->text, &space, 10);
    note->player.app = space + 1;
    return *space == ' ';
}

static void each_note(const struct store *store, void (*visit)(void *context, const char *path),
                      void *context)
{
    folder_each(&store->folder, FOLDER_DATABASE_NAME NOTE "*", visit, context);
}

static void store_denial(struct store *store, const struct store_player *player)
{
    db_script(&store->db, "BEGIN IMMEDIATE");
    set_consent(store, player, PROTO_CONSENT_DENIED);
    space_commit(store);
}

static void apply_note(void *context, const char *path)
{
    struct store *store = context;
    struct db *db = &store->db;
    struct note note;
    if (db->error || !read_note(path, &note))
        return;
    store_denial(store, &note.player);
    if (space_is_full_error(db->error)) {
        space_make_room(store);
        db->error = 0;
        store_denial(store, &note.player);
    }
    /* The store refuses only a new game past the user's limit, which has no events to delete. */
    if (db->error == DB_REFUSED)
        db->error = 0;
    if (!db->error) {
        unlink(path);
        wal_empty_if_due(store);
    }
}

void consent_apply_notes(struct store *store)
{
    each_note(store, apply_note, store);
}

struct visitor {
    void (*visit)(void *context, const struct store_player *player);
    void *context;
};

static void visit_note(void *context, const char *path)
{
    const struct visitor *visitor = context;
    struct note note;
    if (read_note(path, &note))
        visitor->visit(visitor->context, &note.player);
}

int store_each_player(struct store *store, enum proto_consent answer,
                      void (*visit)(void *context, const struct store_player *player),
                      void *context)
{
    struct db *db = store_begin(store, STORE_READS);
    sqlite3_stmt *rows =
        db_query(db, "SELECT uid, app FROM players WHERE consent = ?1", DB_INT(answer));
    while (db_next(db, rows))
        visit(context,
              &(struct store_player){(uid_t)sqlite3_column_int64(rows, 0), db_text(rows, 1)});
    if (answer == PROTO_CONSENT_DENIED)
        each_note(store, visit_note, &(struct visitor){visit, context});
    return store_end(store, NULL);
}

struct search {
    const struct store_player *player;
    bool found;
};

static void match_note(void *context, const char *path)
{
    struct search *search = context;
    struct note note;
    search->found |= read_note(path, &note) && note.player.uid == search->player->uid &&
                     strcmp(note.player.app, search->player->app) == 0;
}

bool consent_is_denied(struct store *store, const struct store_player *player)
{
    struct search search = {player, false};
    /* A connection that can write has applied the notes. */
    if (!store->can_write)
        each_note(store, match_note, &search);
    return search.found ||
           db_number(&store->db, "SELECT consent FROM players WHERE uid = ?1 AND app = ?2",
                     DB_INT(player->uid), DB_TEXT(player->app)) == PROTO_CONSENT_DENIED;
}
