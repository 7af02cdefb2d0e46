#include "server/store/clickhouse/records.h"

#include <errno.h>
#include <stdlib.h>

void records_add(struct buffer *rows, const char *space, const struct stored_document *record)
{
    const char *texts[] = {space, record->id.app, record->id.kind, record->id.name,
                           record->text ? record->text : ""};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        row_add_text(rows, texts[i]);
    row_add_number(rows, (uint64_t)record->updated_ms);
    row_add_number(rows, !record->text);
    row_end(rows);
}

void records_add_key(struct buffer *rows, const struct key *key, bool exists)
{
    char role[16];
    snprintf(role, sizeof role, "%d", key->role);
    if (*key->app)
        records_add(rows, SPACE_APP, &(struct stored_document){{key->app, "", ""}, "", unix_ms()});
    records_add(rows, SPACE_KEY,
                &(struct stored_document){
                    {key->app, role, key->hash}, exists ? "" : NULL, key->created_ms});
}

void records_write(struct link *link, size_t shard, struct buffer *rows)
{
    link_insert(link, shard, "records", rows);
    buffer_free(rows);
}

void records_put(struct link *link, size_t shard, const char *space, struct document_id id,
                 const char *text)
{
    struct buffer rows = {0};
    records_add(&rows, space, &(struct stored_document){id, text, unix_ms()});
    records_write(link, shard, &rows);
}

static struct rows select_in_order(struct link *link, size_t shard, const char *space,
                                   struct document_id wanted, const char *order)
{
    const char *pairs[][2] = {
        {"space", space}, {"app", wanted.app}, {"kind", wanted.kind}, {"name", wanted.name}};
    struct buffer where = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][1]) {
            buffer_printf(&where, " AND %s = ", pairs[i][0]);
            clickhouse_quote(&where, pairs[i][1]);
        }
    }
    struct rows rows = link_select(link, shard,
                                   "SELECT app, kind, name, text, updated_ms"
                                   " FROM hiccup_server.records FINAL WHERE NOT is_deleted%s"
                                   " ORDER BY %s",
                                   buffer_text(&where), order);
    buffer_free(&where);
    return rows;
}

struct rows records_select(struct link *link, size_t shard, const char *space,
                           struct document_id wanted)
{
    return select_in_order(link, shard, space, wanted, "app, name, kind");
}

struct rows records_select_by_age(struct link *link, const char *space, struct document_id wanted)
{
    return select_in_order(link, FIRST_SHARD, space, wanted, "updated_ms, name");
}

bool records_next(struct rows *rows, struct stored_document *record)
{
    if (!rows_next(rows))
        return false;
    record->id.app = rows_text(rows);
    record->id.kind = rows_text(rows);
    record->id.name = rows_text(rows);
    record->text = rows_text(rows);
    record->updated_ms = (int64_t)rows_number(rows);
    return !rows->link->error;
}

char *records_get(struct link *link, size_t shard, const char *space, struct document_id id)
{
    struct rows rows = records_select(link, shard, space, id);
    struct stored_document record;
    char *text = records_next(&rows, &record) ? xstrdup(record.text) : NULL;
    rows_free(&rows);
    return text;
}

static int get_document(struct store *store, struct document_id id, char **text)
{
    struct link *link = house_begin(store);
    *text = records_get(link, FIRST_SHARD, SPACE_DOCUMENT, id);
    int error = house_end(store, link);
    return error || *text ? error : -ENOENT;
}

static int put_document(struct store *store, struct document_id id, const char *text)
{
    struct link *link = house_begin(store);
    records_put(link, FIRST_SHARD, SPACE_DOCUMENT, id, text);
    return house_end(store, link);
}

static int remove_document(struct store *store, struct document_id id)
{
    return put_document(store, id, NULL);
}

static int each_document(struct store *store, const char *app, const char *kind,
                         void (*take)(void *, const struct stored_document *), void *context)
{
    struct link *link = house_begin(store);
    struct rows rows =
        records_select(link, FIRST_SHARD, SPACE_DOCUMENT, (struct document_id){app, kind, NULL});
    for (struct stored_document document; records_next(&rows, &document);)
        take(context, &document);
    rows_free(&rows);
    return house_end(store, link);
}

const struct document_ops house_documents = {get_document, put_document, remove_document,
                                             each_document};
