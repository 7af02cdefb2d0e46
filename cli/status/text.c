#include "cli/status/text.h"

#include <string.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "cli/status/stacks.h"

/* Prints nothing for a 0.1.0 daemon, whose status lacks the settings. */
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
    struct buffer remarks = {0};
    double uid = json_get_number(app, "uid", geteuid());
    if (uid != geteuid())
        buffer_printf(&remarks, "; played by uid %.0f", uid);
    const char *consent = json_get_text(app, "consent", "unset");
    if (strcmp(consent, "unset") != 0)
        buffer_printf(&remarks, "; consent %s", consent);
    cli_line(stdout, "%-10s%s: %.0f waiting, %.0f delivered, %.0f rejected, %.0f local only%s",
             label, json_get_text(app, "app", ""), json_get_number(app, "waiting", 0),
             json_get_number(app, "delivered", 0), json_get_number(app, "rejected", 0),
             json_get_number(app, "local", 0), buffer_text(&remarks));
    buffer_free(&remarks);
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

static void print_daemon(const cJSON *status)
{
    const char *config = json_get_text(status, "config", "");
    cli_line(stdout, "Daemon    hiccupd %s (pid %.0f) on %s", json_get_text(status, "version", ""),
             json_get_number(status, "pid", 0), json_get_text(status, "socket", ""));
    cli_line(stdout, "Config    %s", *config ? config : "none; the defaults apply");
    print_list("Games", json_get(status, "games"), print_game);
    print_list("Delivery", json_get(status, "destinations"), print_destination);
    if (cJSON_GetArraySize(json_get(status, "remote_settings")))
        print_list("Settings", json_get(status, "remote_settings"), print_settings_file);
}

static void print_stores(const cJSON *status)
{
    const cJSON *others = json_get(status, "other_stores"), *other;
    if (json_get(status, "store") || !cJSON_GetArraySize(others))
        print_store(json_get(status, "store"));
    cJSON_ArrayForEach (other, others) {
        cli_line(stdout, "Store     %s", json_get_text(other, "state_dir", ""));
        print_store(other);
    }
}

static void print_explanation(const cJSON *status)
{
    putchar('\n');
    cli_line(stdout, "%s", json_get_text(status, "explanation", ""));
}

void status_print(const cJSON *status, const cJSON *private_daemons)
{
    bool has_private = cJSON_GetArraySize(private_daemons) > 0;
    if (json_get_bool(status, "running"))
        print_daemon(status);
    else if (!has_private)
        cli_line(stdout, "Daemon    not running");
    stacks_print(status);
    print_stores(status);
    /* Advice to start a daemon or a game would mislead while a game plays with its own daemon. */
    bool is_unused = json_has_text(status, "diagnosis", "no_daemon") ||
                     json_has_text(status, "diagnosis", "no_game");
    if (!has_private || !is_unused)
        print_explanation(status);

    const cJSON *daemon;
    cJSON_ArrayForEach (daemon, private_daemons) {
        putchar('\n');
        print_daemon(daemon);
        print_explanation(daemon);
    }
}
