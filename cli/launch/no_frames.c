#include "cli/launch/no_frames.h"

#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/launch/environment.h"
#include "cli/query/rpc.h"
#include "daemon/config/config.h"

/* Each of these adds the reason to `why` if it finds one. */
typedef void find_reason(const struct empty_launch *launch, struct buffer *why);

static void check_environment(const struct empty_launch *launch, struct buffer *why)
{
    (void)launch;
    static const char *const switches[] = {"HICCUP_DISABLE", "DO_NOT_TRACK"};
    for (size_t i = 0; i < COUNT_OF(switches) && !why->size; i++) {
        const char *value = getenv(switches[i]);
        if (value && *value && strcmp(value, "0") != 0 && strcmp(value, "false") != 0)
            buffer_printf(why, "%s is set", switches[i]);
    }
    if (!why->size && getenv("HICCUP_NO_LAYER"))
        buffer_add_text(why, "HICCUP_NO_LAYER is set");
}

static void check_stored_session(const struct empty_launch *launch, struct buffer *why)
{
    if (launch->summary == SUMMARY_EMPTY_LINKED_SESSION)
        buffer_add_text(why, "the game links the client, but marked no frame outside a pause");
    else if (launch->summary == SUMMARY_EMPTY_SESSION)
        buffer_add_text(why, launch->skipped
                                 ? "the game ended within the time of --skip"
                                 : "the game presented only once, and a frame takes two presents");
}

/* Whether the layer could have taken the name `app` from that argument. */
static bool argument_names(const char *argument, const char *app)
{
    for (const char *at = argument; *at; at++)
        if (*at == '/' || *at == '\\')
            argument = at + 1;
    size_t length = strlen(app);
    return !strncmp(argument, app, length) && (!argument[length] || argument[length] == '.');
}

static bool is_the_game(const struct empty_launch *launch, const char *app)
{
    if (launch->app)
        return !strcmp(launch->app, app);
    for (char **argument = launch->command; *argument; argument++)
        if (argument_names(*argument, app))
            return true;
    for (const char *at = launch->observer->game.arguments; *at; at += strlen(at) + 1)
        if (argument_names(at, app))
            return true;
    return false;
}

/* The game's settings in the daemon's config file. Returns false if that cannot be read. */
static bool read_settings(const struct empty_launch *launch, bool *enabled, bool *session_events)
{
    const char *path = json_get_text(launch->status, "config", "");
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    struct buffer errors = {0};
    struct config *config = config_parse(file, path, &errors);
    buffer_free(&errors);
    fclose(file);
    if (!config)
        return false;
    const struct app_config *settings = &config->defaults;
    for (size_t i = 0; i < config->app_count; i++)
        if (is_the_game(launch, config->apps[i].name))
            settings = &config->apps[i];
    *enabled = settings->enabled;
    *session_events = settings->report.session_events;
    config_free(config);
    return true;
}

static void check_enabled(const struct empty_launch *launch, struct buffer *why)
{
    bool enabled, session_events;
    if (read_settings(launch, &enabled, &session_events) && !enabled)
        buffer_printf(why, "%s has enabled = false for this game",
                      json_get_text(launch->status, "config", ""));
}

static void check_consent(const struct empty_launch *launch, struct buffer *why)
{
    struct buffer answer = {0};
    cJSON *request = rpc_request("summary");
    cJSON *store = rpc_ask_anew(request, &answer) ? NULL : json_parse(answer.data, answer.size);
    const cJSON *stored;
    cJSON_ArrayForEach (stored, json_get(store, "apps")) {
        const char *app = json_get_text(stored, "app", "");
        if (!why->size && is_the_game(launch, app) && json_has_text(stored, "consent", "denied"))
            buffer_printf(why, "the player has denied consent for %s", app);
    }
    cJSON_Delete(store);
    cJSON_Delete(request);
    buffer_free(&answer);
}

static void check_background(const struct empty_launch *launch, struct buffer *why)
{
    if (launch->observer->running_pid)
        buffer_printf(why,
                      "the command has ended, but process %d goes on; if that is the game, "
                      "`hiccup events` will show its frames",
                      launch->observer->running_pid);
}

static void explain_missing_library(const struct observed_process *game, const char *library,
                                    const char *variables, struct buffer *why)
{
    if (!(game->maps & MAPS_64_BIT) && !environment_serves_32_bit())
        buffer_printf(why, "%s is a 32-bit program, and this hiccup lacks its 32-bit libraries",
                      game->name);
    else
        buffer_printf(why,
                      "%s ran without %s; a script or a sandbox may have changed %s, or hidden "
                      "hiccup's files",
                      game->name, library, variables);
}

static void explain_opengl(const struct empty_launch *launch, struct buffer *why)
{
    const struct observed_process *game = &launch->observer->game;
    if (game->maps & MAPS_INTERPOSER)
        buffer_printf(why, "%s loaded OpenGL, but was not seen to swap buffers through GLX or EGL",
                      game->name);
    else if (launch->opengl)
        explain_missing_library(game, "the OpenGL interposer", "LD_PRELOAD or LD_LIBRARY_PATH",
                                why);
    else if (launch->zink)
        buffer_printf(why,
                      "%s did not present through Zink; --opengl measures it on its own driver",
                      game->name);
    /* NVIDIA's Vulkan driver is its GLX library too. */
    else if (game->maps & MAPS_VULKAN)
        buffer_printf(why, "%s presented nothing through Vulkan; if it uses OpenGL, add --opengl",
                      game->name);
    else
        buffer_printf(why, "%s uses OpenGL, which needs --opengl", game->name);
}

static void check_libraries(const struct empty_launch *launch, struct buffer *why)
{
    const struct observed_process *game = &launch->observer->game;
    if (!game->pid || game->maps & MAPS_SESSION)
        return;
    if (game->maps & MAPS_OPENGL)
        explain_opengl(launch, why);
    else if (game->maps & MAPS_LAYER)
        buffer_printf(why, "%s loaded Vulkan, but presented nothing", game->name);
    else
        explain_missing_library(game, "the Vulkan layer", "HICCUP or XDG_DATA_DIRS", why);
}

static void check_session_events(const struct empty_launch *launch, struct buffer *why)
{
    bool enabled, session_events;
    if (read_settings(launch, &enabled, &session_events) && !session_events)
        buffer_add_text(why, "with session_events = false, a game must play for a whole interval");
}

static void check_connection(const struct empty_launch *launch, struct buffer *why)
{
    const struct observed_process *game = &launch->observer->game;
    if (!(game->maps & MAPS_SESSION))
        return;
    buffer_printf(why, "%s was measured, but did not reach the daemon; ", game->name);
    buffer_add_text(why, json_get_bool(launch->status, "system")
                             ? "a sandbox that hides the system service's socket needs --private"
                             : "a sandbox must share the daemon's socket or the network namespace");
}

void no_frames_explain(const struct empty_launch *launch)
{
    static find_reason *const checks[] = {
        check_environment, check_stored_session, check_enabled,        check_consent,
        check_background,  check_libraries,      check_session_events, check_connection,
    };
    struct buffer why = {0};
    for (size_t i = 0; i < COUNT_OF(checks) && !why.size; i++)
        checks[i](launch, &why);
    if (!why.size)
        buffer_add_text(&why, "the command ended before it was seen to use Vulkan or OpenGL");
    cli_note("no frames were recorded: %s", buffer_text(&why));
    buffer_free(&why);
}
