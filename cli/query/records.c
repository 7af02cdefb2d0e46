#include "cli/query/records.h"

#include "cli/base/cli.h"
#include "cli/query/cursor.h"
#include "cli/query/rpc.h"
#include "cli/query/stores.h"
#include "common/base/array.h"
#include "common/base/hash.h"
#include "common/base/hash_set.h"

/* The ids of every store but the first get three leading digits, which follow from its path. */
#define IDS_PER_STORE INT64_C(1000000000)
#define FIRST_STORE_NUMBER 100
#define STORE_NUMBERS 900

#define MESSAGE_ID_KEY "\"messageId\":\""
#define TIMESTAMP_KEY "\"timestamp\":\""

/* Merges the records of several cursors by time. */
struct merge {
    struct cursor *cursors;
    size_t count;
    bool skips_unreadable;
    bool skips_copies;
    bool failed;
    struct hash_set message_ids; /* of the events that another store may still repeat */
};

static bool is_id_base_taken(const struct merge *merge, int64_t id_base)
{
    for (size_t i = 0; i < merge->count; i++)
        if (merge->cursors[i].id_base == id_base)
            return true;
    return false;
}

static int64_t choose_id_base(const struct merge *merge, const struct store_location *store)
{
    if (!merge->count)
        return 0;
    int64_t number = FIRST_STORE_NUMBER + (int64_t)(hash_text(store->state_dir) % STORE_NUMBERS);
    while (is_id_base_taken(merge, number * IDS_PER_STORE))
        number++;
    return number * IDS_PER_STORE;
}

static cJSON *first_request(const struct records_filter *filter, const char *app,
                            const char *app_version)
{
    cJSON *request = rpc_request("records");
    json_add_text(request, "kind", filter->traces ? "trace" : "event");
    json_add_text(request, "app", app);
    json_add_text(request, "app_version", app_version);
    json_add_text(request, "session_id", filter->session_id);
    json_add_text(request, "name", filter->name);
    json_add_int(request, "since_ms", filter->since_ms);
    json_add_count(request, "last", filter->last);
    return request;
}

static void add_cursors(struct merge *merge, const struct store_location *store,
                        const struct records_filter *filter)
{
    struct stored_names apps = stored_names_of(filter->app);
    struct stored_names versions = stored_names_of(filter->app_version);
    int64_t id_base = choose_id_base(merge, store);
    for (size_t app = 0; app < apps.count; app++) {
        for (size_t version = 0; version < versions.count; version++) {
            merge->cursors = array_grow(merge->cursors, merge->count, sizeof *merge->cursors);
            merge->cursors[merge->count++] = (struct cursor){
                .store = store,
                .request = first_request(filter, apps.items[app], versions.items[version]),
                /* Records may arrive while we read, but no more than `last` were asked for. */
                .remaining = filter->last ? filter->last : UINT64_MAX,
                .id_base = id_base,
            };
        }
    }
    stored_names_free(&versions);
    stored_names_free(&apps);
}

/* A timestamp sorts as text. Events and traces have theirs ahead of any key of the game's. */
static const char *timestamp_of(const struct cursor *cursor)
{
    const char *key = strstr(cursor->record.json, TIMESTAMP_KEY);
    return key ? key + strlen(TIMESTAMP_KEY) : "";
}

static struct cursor *oldest(const struct merge *merge)
{
    struct cursor *found = NULL;
    for (size_t i = 0; i < merge->count; i++) {
        struct cursor *cursor = &merge->cursors[i];
        if (cursor->record.json &&
            (!found || strncmp(timestamp_of(cursor), timestamp_of(found), TIMESTAMP_SIZE - 1) < 0))
            found = cursor;
    }
    return found;
}

static bool has_other_store_left(const struct merge *merge, const struct cursor *cursor)
{
    for (size_t i = 0; i < merge->count; i++)
        if (merge->cursors[i].store != cursor->store && merge->cursors[i].record.json)
            return true;
    return false;
}

/* Whether the cursor's event came from another store before. A store itself repeats no event. */
static bool is_copy(struct merge *merge, const struct cursor *cursor)
{
    const char *id = strstr(cursor->record.json, MESSAGE_ID_KEY);
    if (!id)
        return false;
    id += strlen(MESSAGE_ID_KEY);
    char text[PROTO_UUID_SIZE];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(id, "\""), id);
    uint64_t key = hash_set_key(text);
    return has_other_store_left(merge, cursor) ? !hash_set_add(&merge->message_ids, key)
                                               : hash_set_has(&merge->message_ids, key);
}

/* Takes the exit status of a call on that cursor, and returns whether to go on. */
static bool may_go_on(struct merge *merge, struct cursor *cursor, int status)
{
    if (status == EXIT_DONE)
        return true;
    merge->failed = true;
    cursor->remaining = 0;
    cursor->record.json = NULL;
    return merge->skips_unreadable;
}

/* Each cursor gives its own newest `last`, so together they may give too many. */
static bool count_surplus(struct merge *merge, uint64_t last, uint64_t *surplus)
{
    uint64_t total = 0;
    for (size_t i = 0; i < merge->count; i++) {
        struct cursor *cursor = &merge->cursors[i];
        if (!may_go_on(merge, cursor, cursor_count(cursor)))
            return false;
        total += cursor->remaining;
    }
    *surplus = total - min_u64(total, last);
    return true;
}

static int visit_merged(struct merge *merge, uint64_t last,
                        bool (*visit)(void *context, const struct record *record), void *context)
{
    uint64_t surplus = 0;
    bool going = !last || merge->count <= 1 || count_surplus(merge, last, &surplus);
    for (size_t i = 0; i < merge->count && going; i++)
        going = may_go_on(merge, &merge->cursors[i], cursor_next(&merge->cursors[i]));
    for (struct cursor *cursor; going && (cursor = oldest(merge));) {
        struct record record = cursor->record;
        record.id += cursor->id_base;
        bool skipped = surplus || (merge->skips_copies && is_copy(merge, cursor));
        surplus -= surplus > 0;
        if (!skipped && !visit(context, &record))
            break;
        going = may_go_on(merge, cursor, cursor_next(cursor));
    }
    return merge->failed ? EXIT_FAILED : EXIT_DONE;
}

int records_each(const struct records_filter *filter,
                 bool (*visit)(void *context, const struct record *record), void *context)
{
    struct stores stores;
    struct buffer why = {0};
    int error = filter->state_dir     ? stores_at(&stores, filter->state_dir, &why)
                : filter->daemon_only ? stores_of_daemon(&stores, &why)
                                      : stores_find(&stores, &why);
    struct merge merge = {
        .skips_unreadable = filter->skips_unreadable,
        .skips_copies = !filter->keeps_copies && !filter->traces,
    };
    for (size_t i = 0; i < stores.count; i++)
        add_cursors(&merge, &stores.items[i], filter);
    int status = error ? cli_fail("%s", buffer_text(&why))
                       : visit_merged(&merge, filter->last, visit, context);
    for (size_t i = 0; i < merge.count; i++)
        cursor_free(&merge.cursors[i]);
    free(merge.cursors);
    hash_set_free(&merge.message_ids);
    stores_free(&stores);
    buffer_free(&why);
    return status;
}

struct row_visitor {
    int (*visit)(void *context, const cJSON *row);
    void *context;
    int status;
};

static bool visit_record(void *context, const struct record *record)
{
    struct row_visitor *visitor = context;
    const char *why;
    cJSON *row = row_parse(record->json, record->size, &why);
    visitor->status = row ? visitor->visit(visitor->context, row)
                          : cli_fail("stored event %jd is damaged: %s", (intmax_t)record->id, why);
    cJSON_Delete(row);
    return visitor->status == EXIT_DONE;
}

int records_each_row(const struct records_filter *filter,
                     int (*visit)(void *context, const cJSON *row), void *context)
{
    struct row_visitor visitor = {visit, context, EXIT_DONE};
    int status = records_each(filter, visit_record, &visitor);
    return status == EXIT_DONE ? visitor.status : status;
}
