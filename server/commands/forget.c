#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "server/admin/admin.h"
#include "server/base/log.h"
#include "server/commands/command.h"

static void print_result(const struct player_data *found, const struct arguments *arguments)
{
    if (arguments->json) {
        cJSON *json = admin_describe_player(found, arguments->dry_run);
        char *line = json_print(json);
        puts(line);
        free(line);
        cJSON_Delete(json);
    } else if (!found->sessions && !found->events) {
        puts("Nothing is stored under that id.");
    } else {
        printf("%s %" PRIu64 " session%s and %" PRIu64 " event%s.\n",
               arguments->dry_run ? "Would delete" : "Deleted", found->sessions,
               found->sessions == 1 ? "" : "s", found->events, found->events == 1 ? "" : "s");
    }
}

int command_forget(const struct settings *settings, const struct arguments *arguments)
{
    const char *id = arguments->operands[0];
    if (!arguments->app)
        return command_misuse("this command needs --app NAME");
    if (!admin_is_player_id(id))
        return command_misuse("an id has 1 to %u bytes", ADMIN_MAX_ID_BYTES);
    char app[PROTO_NAME_SIZE];
    text_stored_name(app, sizeof app, arguments->app);

    struct store *store = command_open_store(settings, false);
    if (!store)
        return EXIT_FAILURE;
    struct player_data found = {0};
    int error = admin_find_game(store, app);
    if (error == -ENOENT)
        log_error("there is no game '%s'", app);
    else if (!error)
        error = store->ops->delete_player(store, app, id, arguments->dry_run, &found);
    store->ops->close(store);
    if (error)
        return EXIT_FAILURE;
    print_result(&found, arguments);
    return EXIT_SUCCESS;
}
