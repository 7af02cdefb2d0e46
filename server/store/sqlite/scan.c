#include "server/store/sqlite/scan.h"

#include <stdlib.h>
#include <string.h>

#include "server/rollups/share.h"
#include "server/store/sqlite/names.h"

/* Past this, the names that were read are forgotten. Anyone can make up more. */
#define MAX_TEXT_BYTES ((size_t)MIB)
#define BYTES_PER_TEXT 64 /* beside the text itself, roughly */

static int64_t wanted_id(const struct scan *scan, enum dimension dimension, const char *text)
{
    if (!text)
        return 0;
    int64_t id = names_find(scan->db, scan->app, dimension, text);
    return id ? id : -1;
}

struct scan scan_begin(struct db *db, int64_t app, const struct filter *filter, bool with_texts)
{
    struct scan scan = {.db = db, .app = app, .filter = filter, .with_texts = with_texts};
    scan.version = wanted_id(&scan, DIMENSION_VERSION, filter->version);
    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        scan.names[i] = wanted_id(&scan, i, filter->names[i]);
    return scan;
}

void scan_end(struct scan *scan)
{
    id_map_free(&scan->texts, free);
    scan->text_bytes = 0;
}

static uint64_t number_at(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

static const char *cached_text(struct scan *scan, uint64_t id)
{
    const char *text = id_map_get(&scan->texts, id);
    if (!text) {
        text = id_map_put(&scan->texts, id, xstrdup(names_text(scan->db, id)));
        scan->text_bytes += strlen(text) + BYTES_PER_TEXT;
    }
    return text;
}

const char *scan_text(struct scan *scan, uint64_t id)
{
    if (scan->text_bytes > MAX_TEXT_BYTES)
        scan_end(scan);
    return cached_text(scan, id);
}

static struct name name_at(struct scan *scan, sqlite3_stmt *row, int column)
{
    uint64_t id = number_at(row, column);
    return (struct name){id, id && scan->with_texts ? cached_text(scan, id) : ""};
}

/* Moves to the next slice. No text of the one before is in use any more. */
static bool next_slice(struct scan *scan, sqlite3_stmt *rows)
{
    if (scan->text_bytes > MAX_TEXT_BYTES)
        scan_end(scan);
    return db_next(scan->db, rows);
}

#define SELECT_SESSIONS                                                      \
    "SELECT id, uuid, player, end_reason, sample_rate, started_ms, version," \
    " iif(?1, (SELECT text FROM names WHERE id = version), '') FROM sessions"

#define IN_FILTER " app = ?2 AND last_day >= ?3 AND first_day <= ?4 AND ?5 IN (0, version)"

static void visit_sessions(struct scan *scan, sqlite3_stmt *rows, struct session_visitor visitor)
{
    while (db_next(scan->db, rows)) {
        if (scan->filter->pools && session_pool(db_text(rows, 1)) >= scan->filter->pools)
            continue;
        struct session_info session = {
            .key = number_at(rows, 0),
            .id = db_text(rows, 1),
            .player = db_text(rows, 2),
            .end_reason = db_text(rows, 3),
            .sample_rate = sqlite3_column_double(rows, 4),
            .started_ms = sqlite3_column_int64(rows, 5),
            .version = {number_at(rows, 6), db_text(rows, 7)},
        };
        visitor.visit(scan, &session, visitor.context);
    }
}

static void scan_filtered(struct scan *scan, const char *sql, struct session_visitor visitor)
{
    const struct filter *filter = scan->filter;
    visit_sessions(scan,
                   db_query(scan->db, sql, DB_INT(scan->with_texts), DB_INT(scan->app),
                            DB_INT(filter->first_day), DB_INT(filter->last_day),
                            DB_INT(scan->version), DB_TEXT(filter->session_id)),
                   visitor);
}

void scan_sessions(struct scan *scan, struct session_visitor visitor)
{
    scan_filtered(scan,
                  scan->filter->session_id ? SELECT_SESSIONS " WHERE uuid = ?6 AND" IN_FILTER
                                           : SELECT_SESSIONS
                      " INDEXED BY sessions_by_last_day WHERE" IN_FILTER,
                  visitor);
}

void scan_loose_sessions(struct scan *scan, struct session_visitor visitor)
{
    scan_filtered(scan, SELECT_SESSIONS " INDEXED BY loose_sessions WHERE block <= 0 AND" IN_FILTER,
                  visitor);
}

void scan_session(struct scan *scan, uint64_t key, int64_t block, struct session_visitor visitor)
{
    visit_sessions(
        scan,
        db_query(scan->db,
                 SELECT_SESSIONS " WHERE id = ?2 AND ?3 IN (0, block) AND ?4 IN (0, version)",
                 DB_INT(scan->with_texts), DB_INT(key), DB_INT(block), DB_INT(scan->version)),
        visitor);
}

#define WHERE_SLICES                                                           \
    " WHERE session = ?1 AND day BETWEEN ?2 AND ?3 AND (?4 = 0 OR scene = ?4)" \
    " AND (?5 = 0 OR device = ?5) AND (?6 = 0 OR gpu = ?6)"

static sqlite3_stmt *select_slices(const struct scan *scan, const char *sql,
                                   const struct session_info *session, bool split)
{
    return db_query(scan->db, sql, DB_INT(session->key), DB_INT(scan->filter->first_day),
                    DB_INT(scan->filter->last_day), DB_INT(scan->names[DIMENSION_SCENE]),
                    DB_INT(scan->names[DIMENSION_DEVICE]), DB_INT(scan->names[DIMENSION_GPU]),
                    DB_INT(split));
}

void scan_slices(struct scan *scan, const struct session_info *session, enum scan_flags flags,
                 void (*take)(void *, const struct slice *), void *context)
{
    static const char few_names[] =
        "SELECT amounts, day, scene, device, gpu FROM slices" WHERE_SLICES " AND split = ?7";
    static const char all_names[] =
        "SELECT amounts, day, " SLICE_NAMES " FROM slices" WHERE_SLICES " AND split = ?7";
    int name_count = flags & SCAN_ALL_NAMES ? SLICE_DIMENSIONS : HICCUP_DIMENSIONS;
    sqlite3_stmt *rows =
        select_slices(scan, flags & SCAN_ALL_NAMES ? all_names : few_names, session,
                      (flags & SCAN_SCENES) || scan->names[DIMENSION_SCENE]);
    struct slice slice = {.session = session};
    uint64_t histogram[HISTOGRAM_SLOTS], *counts = flags & SCAN_HISTOGRAMS ? histogram : NULL;
    while (next_slice(scan, rows) &&
           rollup_read_amounts(scan->db, rows, 0, &slice.amounts, counts)) {
        slice.day = sqlite3_column_int(rows, 1);
        for (int i = 0; i < name_count; i++)
            slice.names[i] = name_at(scan, rows, 2 + i);
        take(context, &slice);
    }
}

void scan_hiccup_slices(struct scan *scan, const struct session_info *session,
                        void (*take)(void *, const struct hiccup_slice *), void *context)
{
    sqlite3_stmt *rows =
        select_slices(scan,
                      "SELECT scene, device, gpu, file, day, stack, count, lost_ns, worst_ns"
                      " FROM hiccup_slices" WHERE_SLICES,
                      session, true);
    while (next_slice(scan, rows)) {
        struct hiccup_slice slice = {
            .session = session,
            .file = name_at(scan, rows, 3),
            .day = sqlite3_column_int(rows, 4),
            .stack_id = number_at(rows, 5),
            .count = number_at(rows, 6),
            .lost_ns = number_at(rows, 7),
            .worst_ns = number_at(rows, 8),
        };
        for (int i = 0; i < HICCUP_DIMENSIONS; i++)
            slice.names[i] = name_at(scan, rows, i);
        take(context, &slice);
    }
}

static void give_slices(struct scan *scan, const struct session_info *session, void *context)
{
    const struct slice_taker *taker = context;
    if (taker->take_slice)
        scan_slices(scan, session, taker->flags, taker->take_slice, taker->context);
    else
        scan_hiccup_slices(scan, session, taker->take_hiccups, taker->context);
}

struct session_visitor scan_visitor(struct slice_taker *taker)
{
    return (struct session_visitor){give_slices, taker};
}
