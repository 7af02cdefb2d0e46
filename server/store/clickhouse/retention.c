/*
 * The work between requests: rolling up, and deleting old figures a week at a time. The rows of
 * hiccup.events are not the server's alone, so their retention is ClickHouse's own.
 */
#include <stdlib.h>

#include "server/store/clickhouse/rollup.h"

#define EXPIRY_INTERVAL_MS INT64_C(3600000)

int32_t house_first_day(const struct settings *settings, int64_t now_ms)
{
    uint64_t today = (uint64_t)(now_ms / MS_PER_DAY), kept = settings->keep_figures_days;
    return kept && kept < today ? (int32_t)(today - kept) : 0;
}

/* Drops the weeks that end before `day` from the tables, which are string literals. */
static void drop_weeks(struct link *link, const char *tables, int64_t day)
{
    for (size_t i = 0; day > 0 && i < link->shard_count; i++) {
        struct rows rows = link_select(link, i,
                                       "SELECT DISTINCT table, toUInt64OrZero(partition) AS Week"
                                       " FROM system.parts WHERE database = 'hiccup_server'"
                                       " AND table IN (%s) AND active AND Week < %jd",
                                       tables, (intmax_t)(day / DAYS_PER_PARTITION));
        while (rows_next(&rows)) {
            const char *table = rows_text(&rows);
            link_run(link, i, "ALTER TABLE hiccup_server.%s DROP PARTITION %ju", table,
                     (uintmax_t)rows_number(&rows));
        }
        rows_free(&rows);
    }
}

static void delete_old_rows(const struct settings *settings, struct link *link, int64_t now_ms)
{
    int32_t day = house_first_day(settings, now_ms);
    drop_weeks(link, "'entries', 'slices', 'sightings', 'usage', 'names'", day);
    drop_weeks(link, "'known_ids'", day - 1);
    if (settings->keep_events_days)
        drop_weeks(link, "'refusals'", now_ms / MS_PER_DAY - (int64_t)settings->keep_events_days);

    /* If this comes before a merge has replaced a commit's first row, that is only done again. */
    static const char is_old[] = "is_done AND toUInt64(received) < %jd";
    char condition[sizeof is_old + 20];
    snprintf(condition, sizeof condition, is_old, (intmax_t)((now_ms - EXPIRY_INTERVAL_MS) / 1000));
    if (link_number(link, ALL_SHARDS, "SELECT count() FROM hiccup_server.commits WHERE %s",
                    condition))
        link_run(link, ALL_SHARDS, "ALTER TABLE hiccup_server.commits DELETE WHERE %s", condition);
}

int house_expire(struct store *store, int64_t now_ms)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    int more = rollup_in_background(store);
    if (more < 0 || llabs(now_ms - self->expired_ms) < EXPIRY_INTERVAL_MS)
        return more;
    struct link *link = house_begin(store);
    delete_old_rows(store->settings, link, now_ms);
    int error = house_end(store, link);
    if (!error)
        self->expired_ms = now_ms;
    return error ? error : more;
}

int house_measure(struct store *store, const char *app, struct store_usage *usage)
{
    *usage = (struct store_usage){.free_bytes = UINT64_MAX};
    struct link *link = house_begin(store);
    uint64_t own = 0, all = 0;
    struct rows rows = link_select(
        link, ALL_SHARDS, "SELECT sumIf(entries, app = %ju), sum(entries) FROM hiccup_server.usage",
        (uintmax_t)house_app_key(app));
    while (rows_next(&rows)) {
        own += rows_number(&rows);
        all += rows_number(&rows);
    }
    rows_free(&rows);
    uint64_t bytes = link_number(link, ALL_SHARDS,
                                 "SELECT sum(bytes_on_disk) FROM system.parts"
                                 " WHERE database IN ('hiccup', 'hiccup_server') AND active");
    if (own > 0)
        usage->game_bytes = (uint64_t)((double)bytes * (double)own / (double)all);

    if (clickhouse_store_of(store)->has_disks_table) {
        rows = link_select(link, ALL_SHARDS, "SELECT max(free_space) FROM system.disks");
        while (rows_next(&rows))
            usage->free_bytes = min_u64(usage->free_bytes, rows_number(&rows));
        rows_free(&rows);
    }
    return house_end(store, link);
}
