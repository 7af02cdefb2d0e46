/* Deleting a player's data. The id comes in the body, because proxies log URLs. */
#include <inttypes.h>
#include <string.h>

#include "server/access/keys.h"
#include "server/admin/routes.h"
#include "server/base/log.h"

bool admin_is_player_id(const char *id)
{
    return *id && strlen(id) <= ADMIN_MAX_ID_BYTES;
}

cJSON *admin_describe_player(const struct player_data *found, bool dry_run)
{
    cJSON *json = cJSON_CreateObject();
    json_add_count(json, "sessions", found->sessions);
    json_add_count(json, "events", found->events);
    json_add_bool(json, "dry_run", dry_run);
    return json;
}

static void forget(struct request *request, const char *id, bool dry_run)
{
    struct player_data found = {0};
    int error =
        request->store->ops->delete_player(request->store, request->app, id, dry_run, &found);
    if (error) {
        respond_store_error(request, error);
        return;
    }
    /* The log outlives the deletion, so it does not get the id. */
    if (!dry_run)
        log_info("%s: the admin key %.*s deleted %" PRIu64 " sessions of a player", request->app,
                 KEY_ID_LENGTH, request->key->hash, found.sessions);
    respond_json(request, 200, admin_describe_player(&found, dry_run));
}

void post_forget(struct request *request)
{
    if (!admin_require_game(request))
        return;
    cJSON *body = json_parse(buffer_text(&request->body), request->body.size);
    const cJSON *dry_run = json_get(body, "dry_run");
    const char *id = json_get_text(body, "id", "");
    /* No other member is allowed, since ignoring a misspelt "dry_run" would delete for good. */
    if (admin_is_player_id(id) && cJSON_GetArraySize(body) == (cJSON_IsBool(dry_run) ? 2 : 1))
        forget(request, id, cJSON_IsTrue(dry_run));
    else
        respond_error(
            request, 400,
            "the body must be like {\"id\": \"ID\", \"dry_run\": false}, with an id of 1 to "
            "%u bytes",
            ADMIN_MAX_ID_BYTES);
    cJSON_Delete(body);
}
