#include "cli/query/store_client.h"

#include "cli/query/rpc.h"
#include "common/base/text.h"

static int open_file(struct store **store, const char *state_dir, enum store_mode mode,
                     struct buffer *why)
{
    /* Open it read-only first, because the other modes would create a missing store. */
    int error = store_open(store, state_dir, STORE_READ_ONLY, why);
    if (mode == STORE_READ_ONLY || error == -ENOENT)
        return error;
    store_close(*store);
    buffer_truncate(why, 0);
    return store_open(store, state_dir, mode, why);
}

int store_client_ask(const struct store_location *location, enum store_mode mode,
                     const cJSON *request, struct buffer *out)
{
    int error = location->has_daemon ? rpc_ask_anew(request, out) : -ENOTCONN;
    if (error != -ENOTCONN)
        return error;

    struct store *store = NULL;
    buffer_truncate(out, 0);
    error = open_file(&store, location->state_dir, mode, out);
    /* Whoever can open the file can see all of it, as root does. */
    if (!error)
        error = store_answer(store, 0, request, out);
    store_close(store);
    return error;
}

struct stored_names stored_names_of(const char *name)
{
    /* No game can have a name that is too long, and cutting it could give another game's. */
    if (!name || strlen(name) >= PROTO_NAME_SIZE)
        return (struct stored_names){{name ? xstrdup(name) : NULL}, 1};
    char current[PROTO_NAME_SIZE], legacy[PROTO_NAME_SIZE];
    text_stored_name(current, sizeof current, name);
    text_legacy_name(legacy, sizeof legacy, name);
    if (!strcmp(current, legacy))
        return (struct stored_names){{xstrdup(current)}, 1};
    return (struct stored_names){{xstrdup(legacy), xstrdup(current)}, 2};
}

void stored_names_free(struct stored_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
}
