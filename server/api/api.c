#include "server/api/api.h"

#include "server/access/keys.h"
#include "server/store/query.h"

static void get_apps(struct request *request)
{
    cJSON *all = cJSON_CreateArray(), *name;
    int error = request->store->queries->list_apps(request->store, all);
    if (error) {
        respond_store_error(request, error);
    } else {
        cJSON *json = cJSON_CreateObject(), *apps = json_add(json, "apps", cJSON_CreateArray());
        cJSON_ArrayForEach (name, all)
            if (key_allows(request->key, ROLE_READ, name->valuestring))
                json_add_text(apps, NULL, name->valuestring);
        respond_json(request, 200, json);
    }
    cJSON_Delete(all);
}

const struct route api_routes[] = {
    {"GET", "/api/v1/apps", ACCESS_READ, get_apps},
    {0},
};
