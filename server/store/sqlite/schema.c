#include <stdlib.h>

#include "server/store/sqlite/rollup.h"

#define APPLICATION_ID 0x68636373 /* "hccs" */

static const char tables[] =
    "CREATE TABLE apps (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);"
    /* `app` is NULL for all games. */
    "CREATE TABLE keys (hash TEXT PRIMARY KEY, role INTEGER NOT NULL, app INTEGER,"
    " created_ms INTEGER NOT NULL);"

    /* In the order of arrival. `json` is the event's text. */
    "CREATE TABLE events (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, session TEXT NOT NULL,"
    " type TEXT NOT NULL, time_ms INTEGER NOT NULL, received_ms INTEGER NOT NULL,"
    " json TEXT NOT NULL);"

    /* A hash of each game and messageId, for as long as that day's figures are kept. */
    "CREATE TABLE message_ids (high INTEGER, low INTEGER, day INTEGER NOT NULL,"
    " PRIMARY KEY (high, low)) WITHOUT ROWID;"

    "CREATE TABLE refusals (app INTEGER, reason TEXT, count INTEGER NOT NULL,"
    " last_ms INTEGER NOT NULL, PRIMARY KEY (app, reason)) WITHOUT ROWID;"

    "CREATE TABLE documents (kind TEXT, app TEXT, name TEXT, text TEXT NOT NULL,"
    " updated_ms INTEGER NOT NULL, PRIMARY KEY (kind, app, name)) WITHOUT ROWID;"

    /* See names.h. */
    "CREATE TABLE names (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, kind INTEGER NOT NULL,"
    " text TEXT NOT NULL, UNIQUE (app, kind, text));"
    "CREATE TABLE new_names (app INTEGER, kind INTEGER, day INTEGER NOT NULL,"
    " count INTEGER NOT NULL, PRIMARY KEY (app, kind)) WITHOUT ROWID;";

static void make_format_1(struct db *db)
{
    db_script(db, tables);
    db_script(db, rollup_schema);
}

/* Step N turns format N into format N + 1. A step that was released never changes. */
static void (*const steps[])(struct db *db) = {make_format_1};

void sqlite_update_schema(struct db *db)
{
    uint64_t format = (uint64_t)db_number(db, "PRAGMA user_version");
    if (db_number(db, "SELECT count(*) FROM sqlite_schema") &&
        db_number(db, "PRAGMA application_id") != APPLICATION_ID)
        db_fail(db, DB_REFUSED, "it is not a store of hiccup-server");
    if (format > COUNT_OF(steps))
        db_fail(db, DB_TOO_NEW, "it has format %ju, and this version reads up to format %zu",
                (uintmax_t)format, COUNT_OF(steps));
    if (format >= COUNT_OF(steps))
        return;

    for (; format < COUNT_OF(steps); format++)
        steps[format](db);
    char *marks = xprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID,
                          COUNT_OF(steps));
    db_script(db, marks);
    free(marks);
}
