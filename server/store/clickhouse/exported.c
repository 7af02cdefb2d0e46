/* Reading back the rows that `hiccup export` has put into hiccup.events, as events. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/clickhouse/rows.h"
#include "server/store/clickhouse/private.h"

#define SESSIONS_PER_LIST 100000
#define ROWS_PER_PAGE 5000
#define IS_EXPORTED CLICKHOUSE_VIA_SERVER " = 0"
/* The order of the table's key, by which a page is found. */
#define SESSION "context_app_name, context_app_version, session_id"

struct reader {
    struct link *link;
    size_t shard;
    const struct clickhouse *table;
    char *columns;
    int (*take)(void *context, const char *app, const char *json);
    void *context;
};

/* What the figures need of a row, and where an event has it. Any other column is a property. */
static const struct {
    const char *column;
    const char *path[3];
} envelope[] = {
    {"id", {"messageId"}},
    {"event", {"event"}},
    {"anonymous_id", {"anonymousId"}},
    {"user_id", {"userId"}},
    {"context_app_name", {"context", "app", "name"}},
    {"context_app_version", {"context", "app", "version"}},
    {"context_device_model", {"context", "device", "model"}},
    {"context_gpu_name", {"context", "gpu", "name"}},
};

/* The caller frees it. */
static char *list_columns(const struct clickhouse *table)
{
    struct buffer list = {0};
    buffer_add_text(&list, "toUInt32(timestamp) AS Seconds, scene");
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        buffer_printf(&list, ", %s", envelope[i].column);
    for (const struct event_field *field = event_fields; field < event_fields + EVENT_FIELDS;
         field++) {
        bool is_needed = field->type != FIELD_BOOL && field->type != FIELD_ARRAY &&
                         field->name != FIELD(samples) && field->name != FIELD(gpu_samples);
        enum family families = field->per_family ? FAMILIES : FAMILY_CPU + 1;
        for (enum family family = 0; is_needed && family < families; family++) {
            struct field_name name = family_field(family, field->name);
            if (clickhouse_column(table, name.text))
                buffer_printf(&list, ", %s", name.text);
        }
    }
    return list.data;
}

/* Takes over the row. */
static cJSON *event_of(const struct clickhouse *table, cJSON *row)
{
    cJSON *event = cJSON_CreateObject();
    char timestamp[TIMESTAMP_SIZE];
    timestamp_format(1000 * (int64_t)json_get_count(row, "Seconds"), timestamp);
    cJSON_DeleteItemFromObjectCaseSensitive(row, "Seconds");
    json_add_text(event, "timestamp", timestamp);
    for (size_t i = 0; i < COUNT_OF(envelope); i++) {
        const char *const *path = envelope[i].path;
        cJSON *parent = path[1] ? json_child(json_child(event, path[0]), path[1]) : event;
        json_add_text(parent, path[path[1] ? 2 : 0], json_get_text(row, envelope[i].column, NULL));
        cJSON_DeleteItemFromObjectCaseSensitive(row, envelope[i].column);
    }
    for (cJSON *item = row->child, *next; item; item = next) {
        next = item->next;
        const struct column *column = clickhouse_column(table, item->string);
        if (cJSON_IsNull(item))
            cJSON_Delete(cJSON_DetachItemViaPointer(row, item));
        else if (cJSON_IsString(item) && column && column->kind == COLUMN_INTEGER)
            item->type = cJSON_Raw; /* ClickHouse may quote a 64-bit integer */
    }
    json_add(event, "properties", row);
    return event;
}

static void take_row(struct reader *reader, const char *line)
{
    cJSON *row = json_parse_verbatim(line, strlen(line));
    if (!cJSON_IsObject(row)) {
        link_fail(reader->link, -EBADMSG, "a row of hiccup.events is not JSON");
        cJSON_Delete(row);
        return;
    }
    char *app = xstrdup(json_get_text(row, "context_app_name", ""));
    cJSON *event = event_of(reader->table, row);
    char *json = json_print(event);
    int error = reader->take(reader->context, app, json);
    if (error)
        link_fail(reader->link, error, "the exported events were not all stored");
    free(json);
    cJSON_Delete(event);
    free(app);
}

/* Empties `sessions`, which is a list of tuples. */
static void read_page(struct reader *reader, struct buffer *sessions)
{
    if (sessions->size == 0)
        return;
    struct rows rows =
        link_select(reader->link, reader->shard,
                    "SELECT %s FROM hiccup.events_shard WHERE (" SESSION
                    ") IN (%s) AND " IS_EXPORTED " ORDER BY context_app_name, session_id, timestamp"
                    " FORMAT JSONEachRow",
                    reader->columns, sessions->data);
    while (rows_next(&rows))
        take_row(reader, rows.next_value);
    rows_free(&rows);
    buffer_truncate(sessions, 0);
}

/* Reads the sessions that follow `latest`, and moves that on. Returns whether there were any. */
static bool read_sessions(struct reader *reader, struct buffer *latest)
{
    struct rows rows = link_select(
        reader->link, reader->shard,
        "SELECT " SESSION ", count() FROM hiccup.events_shard WHERE " IS_EXPORTED
        "%s%s GROUP BY " SESSION " ORDER BY " SESSION " LIMIT %d",
        latest->size ? " AND (" SESSION ") > " : "", buffer_text(latest), SESSIONS_PER_LIST);
    bool found = rows.text.size > 0;
    struct buffer page = {0};
    for (uint64_t count = 0; rows_next(&rows);) {
        buffer_truncate(latest, 0);
        for (int i = 0; i < 3; i++) {
            buffer_add_text(latest, i ? ", " : "(");
            clickhouse_quote(latest, rows_text(&rows));
        }
        buffer_add_text(latest, ")");
        /* It is listed twice, since ClickHouse would take a list of one tuple for its members. */
        buffer_printf(&page, "%s, %s", page.size ? "" : latest->data, latest->data);
        if ((count += rows_number(&rows)) >= ROWS_PER_PAGE) {
            read_page(reader, &page);
            count = 0;
        }
    }
    read_page(reader, &page);
    buffer_free(&page);
    rows_free(&rows);
    return found;
}

int clickhouse_store_each_exported(struct store *store,
                                   int (*take)(void *, const char *, const char *), void *context)
{
    struct link *link = house_begin(store);
    link->timeout_s = LONG_TIMEOUT_S;
    const struct clickhouse *table = &clickhouse_store_of(store)->events;
    struct reader reader = {link, 0, table, list_columns(table), take, context};
    /* An upgrade fills the new columns in the background. */
    link_await_mutations(link, "hiccup", "events_shard");
    for (; reader.shard < link->shard_count; reader.shard++) {
        struct buffer latest = {0};
        while (read_sessions(&reader, &latest))
            continue;
        buffer_free(&latest);
    }
    free(reader.columns);
    return house_end(store, link);
}
