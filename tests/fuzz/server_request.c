/* A path, an Authorization header and a body, on a line each, through all that parses them. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "server/api/api.h"
#include "server/collect/body.h"
#include "server/http/auth.h"
#include "server/http/files.h"
#include "server/http/router.h"

static char *take_line(const uint8_t **bytes, size_t *size)
{
    const uint8_t *end = *size ? memchr(*bytes, '\n', *size) : NULL;
    size_t length = end ? (size_t)(end - *bytes) + 1 : 0;
    char *line =
        xprintf("%.*s", (int)(length ? length - 1 : 0), length ? (const char *)*bytes : "");
    *bytes += length;
    *size -= length;
    return line;
}

/* The check of a key relies on `app` being set for every route of a game. */
static void route(const char *path)
{
    static const struct route *const tables[] = {login_routes, api_routes, file_routes, NULL};
    struct request request = {0};
    if (router_find(tables, "GET", path, &request) == 0)
        assert(!strstr(request.route->path, "/apps/") == !request.app &&
               (!request.app || *request.app));
    router_forget(&request);
}

/* The scanner must split a valid batch just as cJSON does. */
static void split(const struct buffer *body)
{
    struct envelope envelope;
    envelope_read(&envelope, body, true);
    envelope_free(&envelope);

    int error = envelope_read(&envelope, body, false);
    cJSON *json = error ? NULL : json_parse(body->data, body->size);
    const cJSON *list = json && !json->child->next ? json_get(json, "batch") : NULL;
    assert(!list || (size_t)cJSON_GetArraySize(list) == envelope.call_count);
    for (size_t i = 0; i < envelope.call_count; i++) {
        struct span call = envelope.calls[i];
        assert(call.text > body->data && call.text + call.size < body->data + body->size);
    }
    cJSON_Delete(json);
    envelope_free(&envelope);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *path = take_line(&bytes, &size), *authorization = take_line(&bytes, &size);
    route(path);
    free(auth_key_in_header(authorization));

    struct buffer body = {0};
    buffer_add(&body, bytes, size);
    if (body_unpack(&body) == 0)
        assert(body.size <= MAX_BATCH_BYTES);
    split(&body);
    buffer_free(&body);
    free(authorization);
    free(path);
    return 0;
}
