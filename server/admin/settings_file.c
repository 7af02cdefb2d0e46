/* Each game's remote settings, which its players' daemons fetch. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/remote/settings.h"
#include "server/access/keys.h"
#include "server/admin/routes.h"
#include "server/base/log.h"
#include "server/store/document_cache.h"

static struct document_id document_of(const struct request *request)
{
    return (struct document_id){request->app, ADMIN_SETTINGS_KIND, ""};
}

/* Returns the file, which the caller frees, or NULL after answering with the store's error. */
static char *load(struct request *request, bool is_cached)
{
    char *text = NULL;
    int error = is_cached
                    ? document_cache_get(request->remote_settings, request->app, &text)
                    : request->store->documents->get(request->store, document_of(request), &text);
    if (error == -ENOENT)
        return xstrdup("{}");
    if (error)
        respond_store_error(request, error);
    return error ? NULL : text;
}

/* An unknown game gets the empty file too, so that nobody can test names for an unreleased game. */
void get_public_settings(struct request *request)
{
    char *text = load(request, true);
    if (!text)
        return;
    respond_bytes(request, 200, "application/json", text, strlen(text));
    respond_header(request, "Cache-Control", "public, max-age=60");
    free(text);
}

/* Printed anew, because cJSON accepts some spellings that a browser's parser does not. */
static void respond_settings(struct request *request, const char *text)
{
    respond_json(request, 200, json_parse(text, strlen(text)));
}

void get_settings(struct request *request)
{
    char *text = admin_require_game(request) ? load(request, false) : NULL;
    if (text)
        respond_settings(request, text);
    free(text);
}

/*
 * Explains a limit that would make the collector refuse events: all of them for a low rate, and for
 * a long interval those of the players with the most hiccups.
 */
static void check_limits(struct remote_limits limits, const struct settings *server,
                         struct buffer *why)
{
    if (limits.sample_rate > 0 && limits.sample_rate < server->min_sample_rate)
        buffer_printf(why,
                      "\"sample_rate\" must be 0, or at least the server's min_sample_rate of %g",
                      server->min_sample_rate);
    else if (limits.interval_ns > server->max_hiccup_time_ns)
        buffer_printf(why, "\"interval\" must be at most the server's max_hiccup_time of %g s",
                      (double)server->max_hiccup_time_ns / NS_PER_S);
}

/* Returns false after answering. */
static bool check_body(struct request *request)
{
    struct buffer why = {0};
    struct remote_settings *settings =
        remote_settings_parse(buffer_text(&request->body), request->body.size, &why);
    for (size_t i = 0; settings && !why.size && i <= settings->version_count; i++)
        check_limits(i ? settings->versions[i - 1].limits : settings->limits, request->settings,
                     &why);
    bool valid = !why.size;
    if (!valid)
        respond_error(request, 400, "%s", buffer_text(&why));
    free(settings);
    buffer_free(&why);
    return valid;
}

void put_settings(struct request *request)
{
    if (!admin_require_game(request) || !check_body(request))
        return;
    const char *text = buffer_text(&request->body);
    int error = request->store->documents->put(request->store, document_of(request), text);
    document_cache_expire(request->remote_settings);
    if (error) {
        respond_store_error(request, error);
        return;
    }
    log_info("%s: the admin key %.*s changed the remote settings", request->app, KEY_ID_LENGTH,
             request->key->hash);
    respond_settings(request, text);
}
