#include "server/api/api.h"

#include <stdlib.h>

#include "server/access/keys.h"
#include "server/api/call.h"
#include "server/api/routes.h"

struct app_list {
    const struct key *key;
    cJSON *json;
};

static void add_app(void *context, const struct app_info *app)
{
    const struct app_list *list = context;
    if (!key_allows(list->key, ROLE_READ, app->name))
        return;
    cJSON *item = json_add_item(list->json);
    json_add_text(item, "name", app->name);
    if (app->has_events) {
        json_add_day(item, "first_day", app->first_day);
        json_add_day(item, "last_day", app->last_day);
    }
}

static void get_apps(struct request *request)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "role", role_names[request->key->role]);
    struct app_list list = {request->key, json_add_array(json, "apps")};
    int error = request->store->queries->each_app(request->store, add_app, &list);
    if (error) {
        cJSON_Delete(json);
        respond_store_error(request, error);
    } else {
        respond_json(request, 200, json);
    }
}

static void get_invalid(struct request *request)
{
    struct call call;
    if (!call_begin(&call, request, NULL) || !call_end(&call))
        return;
    struct refusal *refusals = NULL;
    size_t count = 0;
    int error = request->store->ops->list_refusals(request->store, request->app, &refusals, &count);
    if (error) {
        respond_store_error(request, error);
    } else {
        cJSON *json = cJSON_CreateObject(), *list = json_add_array(json, "reasons");
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++) {
            cJSON *item = json_add_item(list);
            json_add_text(item, "reason", refusals[i].reason);
            json_add_count(item, "count", refusals[i].count);
            json_add_time(item, "last_seen", refusals[i].last_ms);
            total += refusals[i].count;
        }
        json_add_count(json, "total", total);
        respond_json(request, 200, json);
    }
    free(refusals);
}

#define GAME "/api/v1/apps/{app}/"

const struct route api_routes[] = {
    {"GET", "/api/v1/apps", ACCESS_READ, get_apps},
    {"GET", GAME "filters", ACCESS_READ, get_filters},
    {"GET", GAME "overview", ACCESS_READ, get_overview},
    {"GET", GAME "stutters", ACCESS_READ, get_stutters},
    {"GET", GAME "stutters/{id}", ACCESS_READ, get_stutter},
    {"PUT", GAME "stutters/{id}/resolved", ACCESS_ADMIN, put_resolved},
    {"DELETE", GAME "stutters/{id}/resolved", ACCESS_ADMIN, delete_resolved},
    {"GET", GAME "compare", ACCESS_READ, get_compare},
    {"GET", GAME "breakdown", ACCESS_READ, get_breakdown},
    {"GET", GAME "sessions", ACCESS_READ, get_sessions},
    {"GET", GAME "sessions/{id}", ACCESS_READ, get_session},
    {"GET", GAME "invalid", ACCESS_ADMIN, get_invalid},
    {0},
};
