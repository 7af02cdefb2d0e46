#include "server/alerts/outbox.h"

#include <stdlib.h>
#include <string.h>

#include "server/alerts/rules.h"
#include "server/base/log.h"
#include "server/store/documents.h"

#define WAITING "alert-waiting"
#define SENT "alert-sent"

/* Verbatim, so that the alert's numbers are posted as they were made. */
static void take_record(void *records, const struct stored_document *document)
{
    cJSON *record = json_parse_verbatim(document->text, strlen(document->text));
    if (json_has_text(json_get(record, "alert"), "id", document->id.name))
        json_add(records, NULL, record);
    else
        cJSON_Delete(record);
}

int outbox_read_waiting(struct store *store, const char *app, cJSON *records)
{
    return store->documents->each(store, app, WAITING, take_record, records);
}

/* In the order in which a record moves, so that one which moves meanwhile is not missed. */
int outbox_read_all(struct store *store, const char *app, cJSON *records)
{
    int error = outbox_read_waiting(store, app, records);
    return error ? error : store->documents->each(store, app, SENT, take_record, records);
}

int outbox_update(struct store *store, const cJSON *record)
{
    const cJSON *alert = json_get(record, "alert");
    const char *app = json_get_text(alert, "app", ""), *id = json_get_text(alert, "id", "");
    bool is_sent = json_get(record, "sent");
    char *text = json_print(record);
    int error =
        store->documents->put(store, (struct document_id){app, is_sent ? SENT : WAITING, id}, text);
    free(text);
    return error || !is_sent
               ? error
               : store->documents->remove(store, (struct document_id){app, WAITING, id});
}

static bool is_raised_since(const cJSON *alert, int64_t since_ms)
{
    char since[TIMESTAMP_SIZE];
    timestamp_format(since_ms, since);
    return strcmp(json_get_text(alert, "raised", ""), since) > 0;
}

/*
 * An alert about a day also repeats any recent one of its kind. Otherwise a lasting rise, or a
 * version that is rolling out, would raise one every day.
 */
static bool repeats(const cJSON *alert, const cJSON *earlier, int64_t now_ms)
{
    return json_has_text(earlier, "id", json_get_text(alert, "id", "")) ||
           (json_get(alert, "day") &&
            json_has_text(earlier, "kind", json_get_text(alert, "kind", "")) &&
            is_raised_since(earlier, now_ms - (USUAL_DAYS + 1) * MS_PER_DAY));
}

static bool may_raise(const cJSON *alert, const cJSON *records, int64_t now_ms)
{
    size_t today = 0;
    for (const cJSON *record = records->child; record; record = record->next) {
        if (repeats(alert, json_get(record, "alert"), now_ms))
            return false;
        today += is_raised_since(json_get(record, "alert"), now_ms - MS_PER_DAY);
    }
    if (today >= MAX_ALERTS_PER_DAY)
        log_warning("%s has had %d alerts in 24 hours, so a further one must wait",
                    json_get_text(alert, "app", ""), MAX_ALERTS_PER_DAY);
    return today < MAX_ALERTS_PER_DAY;
}

int outbox_raise(struct store *store, const char *app, const cJSON *alerts, int64_t now_ms)
{
    cJSON *records = cJSON_CreateArray();
    int error = alerts->child ? outbox_read_all(store, app, records) : 0, count = 0;
    for (const cJSON *alert = alerts->child; alert && !error; alert = alert->next) {
        if (!may_raise(alert, records, now_ms))
            continue;
        cJSON *record = json_add(records, NULL, cJSON_CreateObject());
        json_add(record, "alert", cJSON_Duplicate(alert, true));
        json_add_count(record, "attempts", 0);
        error = outbox_update(store, record);
        count++;
    }
    cJSON_Delete(records);
    return error ? error : count;
}
