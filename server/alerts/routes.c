#include "server/alerts/routes.h"

#include <stdlib.h>
#include <string.h>

#include "server/alerts/alert.h"
#include "server/alerts/outbox.h"
#include "server/alerts/webhook.h"

#define MAX_LISTED 100

/* Returns false after answering. */
static bool check_game(struct request *request)
{
    struct call call;
    return call_begin(&call, request, NULL) && call_end(&call);
}

static int newest_first(const void *a, const void *b)
{
    const cJSON *x = json_get(*(const cJSON *const *)a, "alert");
    const cJSON *y = json_get(*(const cJSON *const *)b, "alert");
    int order = strcmp(json_get_text(y, "raised", ""), json_get_text(x, "raised", ""));
    return order ? order : strcmp(json_get_text(x, "id", ""), json_get_text(y, "id", ""));
}

/* A record that is just being moved out of the outbox comes twice. The sent one then counts. */
static void add_record(cJSON *list, const cJSON *record)
{
    const cJSON *alert = json_get(record, "alert");
    cJSON *item = json_find(list, "id", json_get_text(alert, "id", ""));
    if (item && json_get(item, "sent"))
        return;
    cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    item = json_add(list, NULL, cJSON_Duplicate(alert, true));
    json_add_count(item, "attempts", json_get_count(record, "attempts"));
    const char *outcome = json_get(record, "sent") ? "sent" : "failure";
    json_add_text(item, outcome, json_get_text(record, outcome, NULL));
}

static cJSON *list_json(const struct request *request, const cJSON *records)
{
    size_t count = 0;
    const cJSON **sorted = xcalloc((size_t)cJSON_GetArraySize(records), sizeof(void *));
    for (const cJSON *record = records->child; record; record = record->next)
        sorted[count++] = record;
    qsort(sorted, count, sizeof(void *), newest_first);

    cJSON *json = cJSON_CreateObject();
    json_add_bool(json, "has_webhook",
                  has_webhook(settings_alerts(request->settings, request->app)));
    cJSON *list = json_add_array(json, "alerts");
    for (size_t i = 0; i < min_u64(count, MAX_LISTED); i++)
        add_record(list, sorted[i]);
    free(sorted);
    return json;
}

static void get_alerts(struct request *request)
{
    if (!check_game(request))
        return;
    cJSON *records = cJSON_CreateArray();
    int error = outbox_read_all(request->store, request->app, records);
    if (error)
        respond_store_error(request, error);
    else
        respond_json(request, 200, list_json(request, records));
    cJSON_Delete(records);
}

static void post_test(struct request *request)
{
    if (!check_game(request))
        return;
    const struct alert_settings *settings = settings_alerts(request->settings, request->app);
    if (!has_webhook(settings)) {
        respond_error(request, 409, "the server's config has no webhook for this game");
        return;
    }
    cJSON *alert = alert_make_test(request->settings, request->app, unix_ms());
    struct attempt attempt = webhook_post(settings, alert, -1);
    if (*attempt.failure) {
        respond_error(request, 502, "%s", attempt.failure);
        cJSON_Delete(alert);
    } else {
        respond_json(request, 200, alert);
    }
}

const struct route alert_routes[] = {
    {"GET", "/api/v1/apps/{app}/alerts", ACCESS_READ, get_alerts},
    {"POST", "/api/v1/apps/{app}/alerts/test", ACCESS_ADMIN, post_test},
    {0},
};
