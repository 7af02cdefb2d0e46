/* What the store knows of each player: the anonymous id and the events of each day. */
#include <stdio.h>

#include "daemon/store/policy.h"
#include "daemon/store/private.h"

#define MS_PER_DAY 86400000

/* Eviction frees only records, so the other tables need limits of their own. */
#define MAX_GAMES_PER_USER 1024
#define DAYS_KEPT 16

int64_t players_day(int64_t unix_ms)
{
    return unix_ms / MS_PER_DAY;
}

static void make_room_for_a_game(struct db *db, uid_t uid)
{
    if (db_number(db, "SELECT count(*) FROM players WHERE uid = ?1", DB_INT(uid)) <
        MAX_GAMES_PER_USER)
        return;
    int64_t spare =
        db_number(db, "SELECT min(id) FROM players WHERE uid = ?1 AND waiting = 0 AND consent = ?2",
                  DB_INT(uid), DB_INT(PROTO_CONSENT_UNSET));
    if (!spare)
        db_fail(db, DB_REFUSED, "user %u has %d games with unsent events or an answer on consent",
                (unsigned)uid, MAX_GAMES_PER_USER);
    records_delete_all(db, spare);
    db_change(db, "DELETE FROM days WHERE player = ?1", DB_INT(spare));
    db_change(db, "DELETE FROM players WHERE id = ?1", DB_INT(spare));
}

int64_t players_find(struct db *db, const struct store_player *player)
{
    int64_t id = db_number(db, "SELECT id FROM players WHERE uid = ?1 AND app = ?2",
                           DB_INT(player->uid), DB_TEXT(player->app));
    if (id)
        return id;
    make_room_for_a_game(db, player->uid);
    db_change(db, "INSERT INTO players (uid, app) VALUES (?1, ?2)", DB_INT(player->uid),
              DB_TEXT(player->app));
    return db->error ? 0 : sqlite3_last_insert_rowid(db->connection);
}

static void get_anonymous_id(struct db *db, int64_t player, char out[PROTO_TEXT_SIZE])
{
    sqlite3_stmt *row =
        db_query(db, "SELECT anonymous_id FROM players WHERE id = ?1", DB_INT(player));
    snprintf(out, PROTO_TEXT_SIZE, "%s", db_next(db, row) ? db_text(row, 0) : "");
    if (*out)
        return;
    uuid_random(out);
    db_change(db, "UPDATE players SET anonymous_id = ?2 WHERE id = ?1", DB_INT(player),
              DB_TEXT(out));
}

/*
 * The days that are kept are those used last, not those with the latest dates. So a clock that
 * is set wrongly and then corrected does not reset the count.
 */
static void count_event(struct db *db, int64_t player, int64_t day, bool is_minor)
{
    int64_t turn =
        1 + db_number(db, "SELECT max(turn) FROM days WHERE player = ?1", DB_INT(player));
    if (db_change(
            db,
            "UPDATE days SET events = events + 1, minor_events = minor_events + ?4, turn = ?3 "
            "WHERE player = ?1 AND day = ?2",
            DB_INT(player), DB_INT(day), DB_INT(turn), DB_INT(is_minor)))
        return;
    db_change(db, "INSERT INTO days VALUES (?1, ?2, 1, ?3, ?4)", DB_INT(player), DB_INT(day),
              DB_INT(turn), DB_INT(is_minor));
    db_change(db,
              "DELETE FROM days WHERE player = ?1 AND turn <= "
              "(SELECT turn FROM days WHERE player = ?1 ORDER BY turn DESC LIMIT 1 OFFSET ?2)",
              DB_INT(player), DB_INT(DAYS_KEPT));
}

static enum store_fate decide(struct db *db, int64_t player,
                              const struct store_candidate *candidate, const char *anonymous_id)
{
    const struct store_rules *rules = &candidate->rules;
    int64_t day = players_day(candidate->unix_ms);
    uint64_t events = (uint64_t)db_number(
        db, "SELECT events FROM days WHERE player = ?1 AND day = ?2", DB_INT(player), DB_INT(day));
    uint64_t minor_events =
        (uint64_t)db_number(db, "SELECT minor_events FROM days WHERE player = ?1 AND day = ?2",
                            DB_INT(player), DB_INT(day));
    bool sampled_out = rules->has_endpoint && !policy_in_sample(anonymous_id, rules->sample_rate);
    bool wanted = rules->has_endpoint && !sampled_out;
    bool capped = wanted && !policy_under_cap(events, rules->max_events_per_day, false);
    db_change(db,
              "UPDATE players SET sampled_out = ?2, capped_day = CASE WHEN ?3 THEN ?4 END "
              "WHERE id = ?1",
              DB_INT(player), DB_INT(sampled_out), DB_INT(capped), DB_INT(day));

    if (!wanted || !policy_under_cap(events, rules->max_events_per_day, candidate->urgent))
        return STORE_HISTORY;
    if (candidate->is_minor && !policy_under_minor_cap(minor_events, rules->max_events_per_day))
        return STORE_HISTORY;
    count_event(db, player, day, candidate->is_minor);
    return STORE_OUTBOX;
}

int store_admit(struct store *store, const struct store_candidate *candidate,
                struct store_admission *out)
{
    *out = (struct store_admission){.fate = STORE_DROP};
    struct db *db = store_begin(store, STORE_WRITES);
    int64_t player = players_find(db, &candidate->player);
    if (!consent_is_denied(store, &candidate->player)) {
        if (candidate->own_anonymous_id && *candidate->own_anonymous_id)
            snprintf(out->anonymous_id, PROTO_TEXT_SIZE, "%s", candidate->own_anonymous_id);
        else
            get_anonymous_id(db, player, out->anonymous_id);
        out->fate = decide(db, player, candidate, out->anonymous_id);
    }
    return store_end(store, NULL);
}
