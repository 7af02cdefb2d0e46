/* `hiccup status`: what the daemon is doing, and why nothing arrives. */
#include "cli/base/cli.h"
#include "cli/query/private_daemons.h"
#include "cli/query/rpc.h"
#include "cli/query/stores.h"
#include "cli/status/diagnosis.h"
#include "cli/status/stacks.h"
#include "cli/status/text.h"

/* Short, so that the rest of the status still prints when the store's disk stalls. */
#define STORE_TIMEOUT_MS 3000

/* The store's summary, or an object with an "error". NULL if nothing was ever stored there. */
static cJSON *summarize(const struct store_location *store, int daemon_fd)
{
    cJSON *request = rpc_request("summary");
    struct buffer text = {0};
    int error = store->has_daemon ? rpc_ask(daemon_fd, request, STORE_TIMEOUT_MS, &text)
                                  : store_client_ask(store, STORE_READ_ONLY, request, &text);
    cJSON *summary = error ? NULL : json_parse(buffer_text(&text), text.size);
    if (!summary && (store->has_daemon || error != -ENOENT)) {
        summary = cJSON_CreateObject();
        json_add_text(summary, "error", buffer_text(&text));
    }
    buffer_free(&text);
    cJSON_Delete(request);
    return summary;
}

/* "store" is the daemon's, or with none running the user's own. */
static void add_stores(cJSON *status, int daemon_fd)
{
    struct stores stores;
    struct buffer why = {0};
    if (stores_find(&stores, &why) != 0)
        json_add_text(status, "stores_error", buffer_text(&why));
    cJSON *others = json_add(status, "other_stores", cJSON_CreateArray());
    for (size_t i = 0; i < stores.count; i++) {
        cJSON *summary = summarize(&stores.items[i], daemon_fd);
        if (summary && i == 0) {
            json_add(status, "store", summary);
        } else if (summary) {
            json_add_text(summary, "state_dir", stores.items[i].state_dir);
            json_add(others, NULL, summary);
        }
    }
    stores_free(&stores);
    buffer_free(&why);
}

/* NULL if a daemon may be there, but cannot be asked. */
static cJSON *gather(struct buffer *why)
{
    struct proto_address address = {0};
    int fd = rpc_connect(&address);
    if (fd < 0 && fd != -ENOENT && fd != -ECONNREFUSED) {
        buffer_printf(why, "cannot connect to %s: %s",
                      *address.name ? address.name : "$HICCUP_SOCKET", strerror(-fd));
        return NULL;
    }
    cJSON *status = fd < 0 ? cJSON_CreateObject()
                           : rpc_ask_json(fd, rpc_request("status"), RPC_TIMEOUT_MS, why);
    if (status) {
        json_add_bool(status, "running", fd >= 0);
        json_add_text(status, "socket", fd >= 0 ? address.name : NULL);
        add_stores(status, fd);
    }
    if (fd >= 0)
        close(fd);
    return status;
}

/* The diagnosed status of the private daemon at that address, or NULL if none answers. */
static cJSON *gather_private(const struct proto_address *address)
{
    int fd = proto_connect(address);
    if (fd < 0)
        return NULL;
    struct buffer ignored = {0};
    cJSON *status = rpc_ask_json(fd, rpc_request("status"), RPC_GREETING_MS, &ignored);
    if (status) {
        json_add_bool(status, "running", true);
        json_add_text(status, "socket", address->name);
        json_add(status, "store", summarize(&(struct store_location){.has_daemon = true}, fd));
        diagnose(status);
    }
    buffer_free(&ignored);
    close(fd);
    return status;
}

/* An array with the status of each private daemon that runs, but for the one at `known_socket`. */
static cJSON *gather_all_private(const char *known_socket)
{
    cJSON *daemons = cJSON_CreateArray();
    struct proto_address *addresses;
    size_t count = private_daemons_find(&addresses);
    for (size_t i = 0; i < count; i++) {
        bool is_known = !strcmp(addresses[i].name, known_socket);
        cJSON *status = is_known ? NULL : gather_private(&addresses[i]);
        if (status)
            json_add(daemons, NULL, status);
    }
    free(addresses);
    return daemons;
}

/* For the rest of a private daemon's status, a script sets $HICCUP_SOCKET to its "socket". */
static void print_json(cJSON *status, const cJSON *private_daemons)
{
    static const char *const members[] = {"socket", "state_dir", "diagnosis", "explanation"};
    cJSON *list = json_add(status, "private_daemons", cJSON_CreateArray());
    const cJSON *daemon;
    cJSON_ArrayForEach (daemon, private_daemons) {
        cJSON *item = json_add(list, NULL, cJSON_CreateObject());
        for (size_t i = 0; i < COUNT_OF(members); i++)
            json_add_text(item, members[i], json_get_text(daemon, members[i], ""));
    }
    rpc_print_overview(status);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
    bool json = false;
    while (cli_option(argc, argv, "", options) != -1)
        json = true;
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);

    struct buffer why = {0};
    cJSON *status = gather(&why);
    if (!status)
        return cli_fail_with(&why);
    buffer_free(&why);

    diagnose(status);
    stacks_advise(status);
    cJSON *private_daemons = gather_all_private(json_get_text(status, "socket", ""));
    if (json)
        print_json(status, private_daemons);
    else
        status_print(status, private_daemons);
    cJSON_Delete(private_daemons);
    int result = json_get_bool(status, "running") ? EXIT_DONE : EXIT_FAILED;
    if (json_get(status, "stores_error"))
        result = cli_fail("%s", json_get_text(status, "stores_error", ""));
    cJSON_Delete(status);
    return result;
}

const struct command command_status = {
    .name = "status",
    .summary = "Games, waiting events and delivery, and why nothing arrives",
    .help = "Usage: hiccup status [--json]\n"
            "Show the connected games and their settings, the events that wait, your ids and the\n"
            "last delivery, and say in a sentence what keeps reports from arriving. The exit\n"
            "status is 1 with no daemon, not counting those that games start for themselves.\n"
            "\n"
            "      --json                 print one JSON object\n",
    .run = run,
};
