/* `hiccup forget`: deleting a player's events and anonymous id. */
#include <errno.h>
#include <inttypes.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/query/rpc.h"
#include "cli/query/stores.h"

struct purge {
    struct stored_names apps;
    uint64_t deleted;
    int status;
};

static void forget_in(struct purge *purge, const struct store_location *store)
{
    cJSON *request = rpc_request("forget");
    struct buffer text = {0};
    int error = 0;
    for (size_t i = 0; i < purge->apps.count && !error; i++) {
        json_add_text(request, "app", purge->apps.items[i]);
        error = store_client_ask(store, STORE_EDITOR, request, &text);
        cJSON *answer = error ? NULL : json_parse(buffer_text(&text), text.size);
        purge->deleted += json_get_count(answer, "deleted");
        cJSON_Delete(answer);
    }
    if (error && error != -ENOENT)
        purge->status = cli_fail("%s%s", buffer_text(&text),
                                 error == -EBUSY ? "; close the game and try again" : "");
    buffer_free(&text);
    cJSON_Delete(request);
}

/* Even if some store cannot be found, it clears the others. */
static void forget_everywhere(struct purge *purge)
{
    struct stores stores;
    struct buffer why = {0};
    if (stores_find(&stores, &why) != 0)
        purge->status = cli_fail("%s", buffer_text(&why));
    for (size_t i = 0; i < stores.count; i++)
        forget_in(purge, &stores.items[i]);
    stores_free(&stores);
    buffer_free(&why);
}

static void forget_in_folder(struct purge *purge, const char *state_dir)
{
    struct stores named, served = {0};
    struct buffer why = {0};
    if (stores_at(&named, state_dir, &why) == 0) {
        /* A running daemon locks its store, so ask the daemon instead of opening that store. */
        stores_of_daemon(&served, &why);
        forget_in(purge, stores_lookup(&served, state_dir) ? served.items : named.items);
    } else {
        purge->status = cli_fail("%s", buffer_text(&why));
    }
    stores_free(&served);
    stores_free(&named);
    buffer_free(&why);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"app", required_argument, NULL, 'a'},
        {"state-dir", required_argument, NULL, 'd'},
        {"json", no_argument, NULL, 'j'},
        {0},
    };
    const char *app = NULL, *state_dir = NULL;
    bool json = false;
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
        if (option == 'a')
            app = optarg;
        else if (option == 'd')
            state_dir = optarg;
        else
            json = true;
    }
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'; name a game with --app", argv[optind]);

    struct purge purge = {.apps = stored_names_of(app)};
    if (state_dir)
        forget_in_folder(&purge, state_dir);
    else
        forget_everywhere(&purge);
    stored_names_free(&purge.apps);

    if (json)
        printf("{\"deleted\":%" PRIu64 "}\n", purge.deleted);
    else if (purge.status == EXIT_DONE || purge.deleted)
        cli_line(stdout, "Deleted %" PRIu64 " stored record%s of %s, and any anonymous id.",
                 purge.deleted, PLURAL(purge.deleted), app ? app : "all games");
    return purge.status;
}

const struct command command_forget = {
    .name = "forget",
    .summary = "Delete your stored events and anonymous id",
    .help = "Usage: hiccup forget [OPTION]...\n"
            "Delete your stored events and traces, sent or not, and forget your anonymous id.\n"
            "It needs no running daemon, and covers the stores of 'hiccup run --private' too.\n"
            "\n"
            "      --app NAME             only this game's\n"
            "      --state-dir DIR        only in the store in DIR\n"
            "      --json                 print {\"deleted\":N}\n"
            "\n"
            "Your answer on consent stays as it is. Events that were sent are not called back.\n"
            "Run by root against the system service, it covers every user.\n",
    .run = run,
};
