/* `hiccup forget`: deleting a player's events and anonymous id. */
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/query/rpc.h"
#include "cli/query/store_client.h"
#include "common/base/files.h"

struct purge {
    cJSON *request;
    char *usual_dir;
    uint64_t deleted;
    int status;
};

/* The folder of the store that store_client_open() uses by default, or NULL. Free it. */
static char *usual_dir(void)
{
    int fd = rpc_connect(NULL);
    if (fd < 0)
        return own_state_dir();
    struct buffer why = {0};
    cJSON *status = rpc_ask_json(fd, rpc_request("status"), RPC_TIMEOUT_MS, &why);
    char *folder = xstrdup(json_get_text(status, "state_dir", ""));
    cJSON_Delete(status);
    buffer_free(&why);
    close(fd);
    return folder;
}

static bool is_same_folder(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev &&
           x.st_ino == y.st_ino;
}

static void forget_in(struct purge *purge, const char *state_dir)
{
    struct store_client client;
    struct buffer text = {0};
    /* A running daemon locks its store, so ask the daemon instead of opening that store. */
    bool usual = is_same_folder(state_dir, purge->usual_dir);
    int error = store_client_open(&client, usual ? NULL : state_dir, STORE_OWNER, &text);
    if (!error)
        error = store_client_ask(&client, purge->request, &text);
    if (!error) {
        cJSON *answer = json_parse(buffer_text(&text), text.size);
        purge->deleted += json_get_count(answer, "deleted");
        cJSON_Delete(answer);
    } else if (error != -ENOENT) {
        purge->status = cli_fail("%s%s", buffer_text(&text),
                                 error == -EBUSY ? "; close the game and try again" : "");
    }
    store_client_close(&client);
    buffer_free(&text);
}

/* `hiccup run --private` gives each game a store of its own. */
static void forget_in_private_stores(struct purge *purge, const char *own_dir)
{
    char *parent = own_dir ? xprintf("%s/private", own_dir) : NULL;
    DIR *stores = parent ? opendir(parent) : NULL;
    for (const struct dirent *entry; stores && (entry = readdir(stores));) {
        char *state_dir = xprintf("%s/%s", parent, entry->d_name);
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            forget_in(purge, state_dir);
        free(state_dir);
    }
    if (stores)
        closedir(stores);
    free(parent);
}

/* The daemon may be the system's, and the config may have moved the user's own store. */
static void forget_in_other_stores(struct purge *purge)
{
    char *folders[] = {configured_state_dir(NULL), user_state_dir()};
    forget_in_private_stores(purge, folders[1]);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (folders[i] && access(folders[i], W_OK) == 0 &&
            !is_same_folder(folders[i], purge->usual_dir))
            forget_in(purge, folders[i]);
        free(folders[i]);
    }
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

    struct purge purge = {.request = rpc_request("forget"), .usual_dir = usual_dir()};
    json_add_text(purge.request, "app", app);
    forget_in(&purge, state_dir);
    if (!state_dir)
        forget_in_other_stores(&purge);
    free(purge.usual_dir);
    cJSON_Delete(purge.request);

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
