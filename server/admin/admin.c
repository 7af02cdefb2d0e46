#include "server/admin/admin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/admin/routes.h"
#include "server/store/query.h"

struct search {
    const char *app;
    bool found;
};

static void match_game(void *context, const struct app_info *app)
{
    struct search *search = context;
    search->found |= !strcmp(app->name, search->app);
}

/* The keys come first, since on ClickHouse they need only the first shard. */
int admin_find_game(struct store *store, const char *app)
{
    struct search search = {app, false};
    struct key *keys;
    size_t count;
    int error = store->ops->list_keys(store, &keys, &count);
    for (size_t i = 0; *app && i < count; i++)
        search.found |= !strcmp(keys[i].app, app);
    free(keys);
    if (!error && !search.found)
        error = store->queries->each_app(store, match_game, &search);
    return error || search.found ? error : -ENOENT;
}

bool admin_require_game(struct request *request)
{
    int error = admin_find_game(request->store, request->app);
    if (error == -ENOENT)
        respond_error(request, 404, "there is no such game");
    else if (error)
        respond_store_error(request, error);
    return !error;
}

const struct route admin_routes[] = {
    {"GET", "/v1/settings/{app}", ACCESS_ANYONE, get_public_settings},
    {"GET", "/api/v1/apps/{app}/settings", ACCESS_READ, get_settings},
    {"PUT", "/api/v1/apps/{app}/settings", ACCESS_ADMIN, put_settings},
    {"POST", "/api/v1/apps/{app}/forget", ACCESS_ADMIN, post_forget},
    {0},
};
