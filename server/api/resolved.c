/* Marking a stutter resolved, and taking that back. */
#include <stdlib.h>
#include <string.h>

#include "server/api/catalog.h"
#include "server/api/routes.h"

/* NULL removes the mark. */
static void set_mark(struct request *request, const char *version)
{
    struct call call;
    if (!call_begin(&call, request, NULL))
        return;
    struct catalog catalog;
    catalog_read(&catalog, &call);
    catalog_read_histories(&catalog);
    struct history *history = catalog_find(&catalog, request_parameter(request, "id"));
    cJSON *json = cJSON_CreateObject();
    if (history) {
        free(history->resolved_in);
        history->resolved_in = version ? xstrdup(version) : NULL;
        json_add_text(json, "id", history->id);
        catalog_add_status_json(json, &catalog, history);
    } else {
        call_fail(&call, 404, NO_SUCH_STUTTER);
    }

    if (call_end(&call) && history) {
        struct mark mark = {history->id, version, history->stack->id};
        int error = call.queries->replace_marks(request->store, request->app, history->mark_ids,
                                                history->mark_count, version ? &mark : NULL);
        if (error)
            respond_store_error(request, error);
        else
            respond_json(request, 200, cJSON_Duplicate(json, true));
    }
    cJSON_Delete(json);
    catalog_free(&catalog);
}

void put_resolved(struct request *request)
{
    cJSON *body = json_parse(buffer_text(&request->body), request->body.size);
    const char *version = json_get_text(body, "version", "");
    if (*version && strlen(version) < PROTO_NAME_SIZE)
        set_mark(request, version);
    else
        respond_error(request, 400,
                      "the body must be like {\"version\": \"1.5.0\"}, with a version of at most "
                      "%u bytes",
                      PROTO_NAME_SIZE - 1);
    cJSON_Delete(body);
}

void delete_resolved(struct request *request)
{
    set_mark(request, NULL);
}
