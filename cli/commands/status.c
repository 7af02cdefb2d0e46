/* `hiccup status`: what the daemon is doing, and why nothing arrives. */
#include "cli/base/cli.h"
#include "cli/query/rpc.h"
#include "cli/query/stores.h"
#include "cli/status/diagnosis.h"
#include "cli/status/stacks.h"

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

/* A daemon from 0.1.0 does not tell them. */
static void print_settings(const cJSON *game)
{
    if (!json_get(game, "sample_rate"))
        return;
    struct buffer remote = {0};
    const cJSON *name;
    cJSON_ArrayForEach (name, json_get(game, "set_remotely"))
        buffer_printf(&remote, "%s%s", remote.size ? ", " : "; set remotely: ", name->valuestring);
    cli_line(stdout, "%-10s  %s, sample_rate %g, interval %g s, stacks %s%s", "",
             json_get_bool(game, "enabled") ? "enabled" : "disabled",
             json_get_number(game, "sample_rate", 1), json_get_number(game, "interval_s", 0),
             json_get_bool(game, "stacks") ? "on" : "off", buffer_text(&remote));
    buffer_free(&remote);
}

static void print_game(const cJSON *game, const char *label)
{
    struct buffer state = {0};
    const cJSON *reason;
    cJSON_ArrayForEach (reason, json_get(game, "paused"))
        buffer_printf(&state, "%s%s", state.size ? ", " : "paused: ", reason->valuestring);
    if (!state.size)
        buffer_printf(&state, "%.1f of %g s played", json_get_number(game, "played_s", 0),
                      json_get_number(game, "interval_s", 0));
    cli_line(stdout, "%-10s%s %s (pid %.0f, %s): %.0f frames, %.0f lost, %.0f reports; %s", label,
             json_get_text(game, "app", ""), json_get_text(game, "app_version", ""),
             json_get_number(game, "pid", 0), json_get_text(game, "source", ""),
             json_get_number(game, "frames", 0), json_get_number(game, "frames_lost", 0),
             json_get_number(game, "reports", 0), buffer_text(&state));
    buffer_free(&state);
    print_settings(game);
}

static void print_destination(const cJSON *destination, const char *label)
{
    const char *app = json_get_text(destination, "app", "");
    const char *endpoint = json_get_text(destination, "endpoint", "");
    const char *problem = json_get_text(destination, "problem", "");
    char last[TIMESTAMP_SIZE] = "none yet";
    uint64_t last_ms = json_get_count(destination, "last_delivery_unix_ms");
    if (last_ms)
        timestamp_format((int64_t)last_ms, last);
    if (*endpoint)
        cli_line(stdout, "%-10s%s%s%s; last delivery: %s", label, app, *app ? ": " : "", endpoint,
                 last);
    else
        cli_line(stdout, "%-10s%s%sno endpoint", label, app, *app ? ": " : "");
    if (*endpoint && *problem)
        cli_line(stdout, "%-10s  %s (next try in %.0f s)", "", problem,
                 json_get_number(destination, "retry_in_s", 0));
}

static void print_settings_file(const cJSON *file, const char *label)
{
    char fetched[TIMESTAMP_SIZE] = "none yet";
    uint64_t fetched_ms = json_get_count(file, "fetched_unix_ms");
    if (fetched_ms)
        timestamp_format((int64_t)fetched_ms, fetched);
    cli_line(stdout, "%-10s%s; last good file: %s", label, json_get_text(file, "url", ""), fetched);
    if (json_get(file, "problem"))
        cli_line(stdout, "%-10s  %s", "", json_get_text(file, "problem", ""));
}

static void print_events(const cJSON *app, const char *label)
{
    cli_line(stdout, "%-10s%s: %.0f waiting, %.0f delivered, %.0f rejected, %.0f local only", label,
             json_get_text(app, "app", ""), json_get_number(app, "waiting", 0),
             json_get_number(app, "delivered", 0), json_get_number(app, "rejected", 0),
             json_get_number(app, "local", 0));
    const char *user_id = json_get_text(app, "user_id", "");
    if (json_get(app, "anonymous_id"))
        cli_line(stdout, "%-10s  anonymous id %s%s%s", "", json_get_text(app, "anonymous_id", ""),
                 *user_id ? ", user id " : "", user_id);
}

static void print_list(const char *label, const cJSON *list,
                       void (*print)(const cJSON *item, const char *label))
{
    if (!cJSON_GetArraySize(list))
        cli_line(stdout, "%-10snone", label);
    const cJSON *item;
    cJSON_ArrayForEach (item, list)
        print(item, item == list->child ? label : "");
}

static void print_store(const cJSON *store)
{
    if (store && !json_get(store, "apps"))
        cli_line(stdout, "Events    unknown: %s", json_get_text(store, "error", ""));
    else
        print_list("Events", json_get(store, "apps"), print_events);
    if (json_get_count(store, "evicted_unsent"))
        cli_line(stdout, "%-10s%.0f unsent events were dropped to stay within max_store_size", "",
                 json_get_number(store, "evicted_unsent", 0));
}

static void print_status(const cJSON *status)
{
    if (json_get_bool(status, "running")) {
        const char *config = json_get_text(status, "config", "");
        cli_line(stdout, "Daemon    hiccupd %s (pid %.0f) on %s",
                 json_get_text(status, "version", ""), json_get_number(status, "pid", 0),
                 json_get_text(status, "socket", ""));
        cli_line(stdout, "Config    %s", *config ? config : "none; the defaults apply");
        print_list("Games", json_get(status, "games"), print_game);
        print_list("Delivery", json_get(status, "destinations"), print_destination);
        if (cJSON_GetArraySize(json_get(status, "remote_settings")))
            print_list("Settings", json_get(status, "remote_settings"), print_settings_file);
    } else {
        cli_line(stdout, "Daemon    not running");
    }
    stacks_print(status);
    print_store(json_get(status, "store"));
    const cJSON *other;
    cJSON_ArrayForEach (other, json_get(status, "other_stores")) {
        cli_line(stdout, "Store     %s", json_get_text(other, "state_dir", ""));
        print_store(other);
    }
    putchar('\n');
    cli_line(stdout, "%s", json_get_text(status, "explanation", ""));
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
    if (json)
        rpc_print_overview(status);
    else
        print_status(status);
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
            "status is 1 with no daemon.\n"
            "\n"
            "      --json                 print one JSON object\n",
    .run = run,
};
