#include "daemon/store/schema.h"

#include <stdlib.h>

#define APPLICATION_ID 0x68696363 /* "hicc" */

/* Triggers keep each player's totals, so that no one has to count records. */
/* clang-format off */
#define ROW_BYTES(row) "(length(" row ".body) + 128)"
#define UPDATE_TOTALS(row, sign)                                                                     \
    "UPDATE players SET"                                                                     \
    "  waiting = waiting " sign " (" row ".state = " WAITING "),"                            \
    "  delivered = delivered " sign " (" row ".state = " DELIVERED "),"                      \
    "  rejected = rejected " sign " (" row ".state = " REJECTED "),"                         \
    "  local = local " sign " (" row ".state = " LOCAL " AND NOT " row ".is_trace),"         \
    "  bytes = bytes " sign " " ROW_BYTES(row) ","                                           \
    "  trace_bytes = trace_bytes " sign " " row ".is_trace * " ROW_BYTES(row) " "            \
    "WHERE id = " row ".player;"

static const char format_1[] =
    "CREATE TABLE players ("
    "  id INTEGER PRIMARY KEY,"
    "  uid INTEGER NOT NULL,"
    "  app TEXT NOT NULL,"
    "  consent INTEGER NOT NULL DEFAULT 0,"
    "  anonymous_id TEXT,"
    "  sampled_out INTEGER NOT NULL DEFAULT 0,"
    "  capped_day INTEGER,"
    "  evicted_unsent INTEGER NOT NULL DEFAULT 0,"
    "  waiting INTEGER NOT NULL DEFAULT 0,"
    "  delivered INTEGER NOT NULL DEFAULT 0,"
    "  rejected INTEGER NOT NULL DEFAULT 0,"
    "  local INTEGER NOT NULL DEFAULT 0,"
    "  bytes INTEGER NOT NULL DEFAULT 0,"
    "  trace_bytes INTEGER NOT NULL DEFAULT 0,"
    "  UNIQUE (uid, app));"

    "CREATE TABLE days ("
    "  player INTEGER NOT NULL,"
    "  day INTEGER NOT NULL,"
    "  events INTEGER NOT NULL,"
    "  turn INTEGER NOT NULL,"
    "  PRIMARY KEY (player, day)) WITHOUT ROWID;"

    "CREATE TABLE records ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  player INTEGER NOT NULL,"
    "  state INTEGER NOT NULL,"
    "  is_trace INTEGER NOT NULL,"
    "  name TEXT,"
    "  app_version TEXT,"
    "  session_id TEXT,"
    "  unix_ms INTEGER NOT NULL,"
    "  size INTEGER NOT NULL,"
    "  body BLOB NOT NULL);"
    "CREATE INDEX outbox ON records (player, id) WHERE state = " WAITING ";"
    "CREATE INDEX history ON records (player, id) WHERE state <> " WAITING ";"
    "CREATE INDEX traces ON records (player, id) WHERE is_trace;"
    "CREATE TRIGGER added AFTER INSERT ON records BEGIN " UPDATE_TOTALS("new", "+") " END;"
    "CREATE TRIGGER deleted AFTER DELETE ON records BEGIN " UPDATE_TOTALS("old", "-") " END;"
    "CREATE TRIGGER marked AFTER UPDATE ON records BEGIN "
        UPDATE_TOTALS("old", "-") UPDATE_TOTALS("new", "+") " END;"

    "CREATE TABLE checkpoints ("
    "  uid INTEGER NOT NULL,"
    "  session_id TEXT NOT NULL,"
    "  json TEXT NOT NULL,"
    "  frames BLOB,"
    "  PRIMARY KEY (uid, session_id));";

static const char format_2[] =
    "ALTER TABLE days ADD COLUMN minor_events INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX minor_outbox ON records (player, name, id)"
    "  WHERE state = " WAITING " AND (name = 'hiccup' OR name = 'cut_report');";
/* clang-format on */

/*
 * Entry N turns format N into N + 1. An entry that was released never changes. A new column goes at
 * the end of its table and into salvage.c, which reads every format by the columns' positions.
 */
static const char *const migrations[] = {format_1, format_2};
#define CURRENT_FORMAT ((int)COUNT_OF(migrations))

int schema_check(struct db *db)
{
    int64_t application = db_number(db, "PRAGMA application_id");
    int format = (int)db_number(db, "PRAGMA user_version");
    if (application == APPLICATION_ID && format > CURRENT_FORMAT)
        db_fail(db, DB_TOO_NEW,
                "it has format %d, from a newer hiccup, and this one knows up to format %d; "
                "upgrade hiccup or use another state directory",
                format, CURRENT_FORMAT);

    int64_t tables = db_number(db, "SELECT count(*) FROM sqlite_master");
    if (!application && !format && !tables)
        return 0;
    if (application != APPLICATION_ID || format < 1)
        db_fail(db, DB_DAMAGED, "it is not a hiccup store");
    db_script(db, "SELECT 1 FROM players, days, records, checkpoints LIMIT 0");
    if (db->error == DB_REFUSED)
        db->error = DB_DAMAGED;
    return format;
}

void schema_migrate(struct db *db, int format)
{
    if (format == 0) {
        char *layout = xprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = FULL;"
                               "PRAGMA journal_mode = WAL",
                               SCHEMA_PAGE_BYTES);
        db_script(db, layout);
        free(layout);
    }
    if (format == CURRENT_FORMAT || db->error)
        return;

    db_script(db, "BEGIN IMMEDIATE");
    for (; format < CURRENT_FORMAT; format++)
        db_script(db, migrations[format]);
    char *stamp =
        xprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, format);
    db_script(db, stamp);
    free(stamp);
    db_commit(db);
}

/* SQLite has no checksums, and one corrupt byte in the schema would make queries fail forever. */
void schema_verify(struct db *db)
{
    struct db model = {0};
    db_open(&model, "", "mode=memory");
    int format = schema_check(db);
    for (int i = 0; i < format && i < CURRENT_FORMAT; i++)
        db_script(&model, migrations[i]);
    sqlite3_stmt *parts = db_query(&model, "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL");
    while (db_next(&model, parts))
        if (!db_number(db, "SELECT 1 FROM sqlite_master WHERE sql = ?1",
                       DB_TEXT(db_text(parts, 0))))
            db_fail(db, DB_DAMAGED, "its schema has changed");
    db_close(&model, false);
}

int64_t schema_last_record_id(struct db *db)
{
    return db_number(db, "SELECT seq FROM sqlite_sequence WHERE name = 'records'");
}
