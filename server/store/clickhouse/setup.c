/*
 * Making the tables, and checking them. Each shard has a record of their format and one of its
 * place in `shards`, since servers that disagree about the list would each see a part of the data.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/store/clickhouse/records.h"

#define FORMAT "1"
#define FORMAT_ID ((struct document_id){"", "", "format"})
#define PLACE_ID ((struct document_id){"", "", "place"})

/* The files of config/fleet/, as server/http/embed writes them. */
struct file {
    const char *name;
    const char *hash;
    const unsigned char *bytes;
    size_t size;
};
#include "fleet_files.h"

/* Runs those of its statements that contain `part`. */
static void run_statements(struct link *link, size_t shard, const char *name, const char *part)
{
    for (const struct file *file = files; file < files + COUNT_OF(files); file++) {
        const char *text = strcmp(file->name, name) ? "" : (const char *)file->bytes;
        for (const char *end; (end = strstr(text, ";\n")); text = end + 2)
            if (memmem(text, (size_t)(end - text), part, strlen(part)))
                link_run(link, shard, "%.*s", (int)(end - text), text);
    }
}

static void run_file(struct link *link, size_t shard, const char *name)
{
    run_statements(link, shard, name, "");
}

static bool has_column(struct link *link, size_t shard, const char *database, const char *table,
                       const char *column)
{
    return link_number(link, shard,
                       "SELECT count() FROM system.columns"
                       " WHERE database = '%s' AND table = '%s' AND name = '%s'",
                       database, table, column);
}

static bool has_records(struct link *link, size_t shard)
{
    return has_column(link, shard, "hiccup_server", "records", "space");
}

/* Distributed tables must reach the same shards as the server does. */
static void check_cluster(struct link *link, size_t shard)
{
    uint64_t count = link_number(
        link, shard, "SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = 'hiccup'");
    if (count != link->shard_count)
        link_fail(link, -EINVAL, "the config has %zu shards, but the cluster hiccup of %s has %ju",
                  link->shard_count, link->shards[shard].server, (uintmax_t)count);
}

/* Returns whether the shard is set up for this very list. A longer one needs another setup. */
static bool check_records(struct link *link, size_t shard)
{
    const char *server = link->shards[shard].server;
    bool is_set_up = false;
    struct rows rows = records_select(link, shard, SPACE_SETUP, (struct document_id){0});
    for (struct stored_document record; records_next(&rows, &record);) {
        if (!strcmp(record.id.name, FORMAT_ID.name) && strcmp(record.text, FORMAT) != 0)
            link_fail(link, -EPROTO, "%s has format %.20s, and this version reads format " FORMAT,
                      server, record.text);
        if (strcmp(record.id.name, PLACE_ID.name) != 0)
            continue;
        char *rest;
        size_t index = strtoul(record.text, &rest, 10);
        size_t count = strtoul(rest + (*rest == '/'), NULL, 10);
        if (index != shard + 1 || count > link->shard_count)
            link_fail(link, -EINVAL, "%s is shard %zu of %zu, but the config makes it %zu of %zu",
                      server, index, count, shard + 1, link->shard_count);
        is_set_up = count == link->shard_count;
    }
    rows_free(&rows);
    return is_set_up;
}

static void ask_for_setup(struct link *link, size_t shard)
{
    link_fail(link, -ENODEV, "%s is not set up: run 'hiccup-server setup'",
              link->shards[shard].server);
}

void house_check_place(struct link *link, size_t shard)
{
    if (!check_records(link, shard))
        ask_for_setup(link, shard);
}

void house_check_shards(struct link *link)
{
    for (size_t i = 0; i < link->shard_count; i++) {
        if (!has_records(link, i))
            ask_for_setup(link, i);
        house_check_place(link, i);
        check_cluster(link, i);
    }
}

static void upgrade_shard(struct link *link, size_t shard)
{
    if (!has_column(link, shard, "hiccup", "events_shard", "id"))
        return;
    if (!has_column(link, shard, "hiccup", "events_shard", "frame_parts")) {
        log_info("upgrading the tables of hiccup 0.1.0 on %s", link->shards[shard].server);
        run_file(link, shard, "upgrade_to_2.sql");
    } else if (!has_column(link, shard, "hiccup", "events", "id")) {
        /* An upgrade was cut short, perhaps before its last statement. */
        run_statements(link, shard, "upgrade_to_2.sql", "events_shard UPDATE");
    }
}

static void set_up_shard(struct link *link, size_t shard)
{
    run_file(link, shard, "schema.sql");
    run_file(link, shard, "scene_parts.sql");
    run_file(link, shard, "server.sql");
    /* A URL that is listed twice now has its first place, and is refused. */
    check_records(link, shard);
    char *place = xprintf("%zu/%zu", shard + 1, link->shard_count);
    records_put(link, shard, SPACE_SETUP, FORMAT_ID, FORMAT);
    records_put(link, shard, SPACE_SETUP, PLACE_ID, place);
    free(place);
}

int clickhouse_store_set_up(const struct settings *settings)
{
    struct link *link = link_new(settings->clickhouse_shards, settings->clickhouse_ca_file);
    link->timeout_s = LONG_TIMEOUT_S;
    for (size_t i = 0; i < link->shard_count; i++) {
        check_cluster(link, i);
        if (has_records(link, i))
            check_records(link, i);
    }
    for (size_t i = 0; i < link->shard_count; i++)
        upgrade_shard(link, i);
    for (size_t i = 0; i < link->shard_count; i++)
        set_up_shard(link, i);
    int error = link->error;
    if (error)
        log_error("cannot set up ClickHouse: %s", link->cause);
    link_free(link);
    return error;
}
