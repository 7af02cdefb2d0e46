#include "server/http/request.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *const default_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
};

const char *request_query(const struct request *request, const char *name)
{
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value, NULL) == MHD_NO)
        return NULL;
    return value ? value : "";
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

struct name_search {
    const char *const *known;
    const char *unknown;
};

static enum MHD_Result check_name(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind, (void)value;
    struct name_search *search = context;
    for (const char *const *known = search->known; *known; known++)
        if (!strcmp(*known, name))
            return MHD_YES;
    search->unknown = name;
    return MHD_NO;
}

const char *request_unknown_query(const struct request *request, const char *const names[])
{
    struct name_search search = {names, NULL};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_name, &search);
    return search.unknown;
}

bool request_is_secure(const struct request *request)
{
    return *request->settings->tls_certificate_file ||
           !strncmp(request->settings->public_url, "https:", strlen("https:"));
}

void respond_header(struct request *request, const char *name, const char *value)
{
    const char *earlier = MHD_get_response_header(request->response, name);
    if (earlier)
        MHD_del_response_header(request->response, name, earlier);
    MHD_add_response_header(request->response, name, value);
}

static void respond(struct request *request, unsigned status, const char *type,
                    struct MHD_Response *response)
{
    request->status = status;
    request->response = response;
    if (!request->response)
        abort(); /* out of memory */
    respond_header(request, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(default_headers); i++)
        respond_header(request, default_headers[i][0], default_headers[i][1]);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        respond_header(request, "Retry-After", "1");
    if (status == MHD_HTTP_UNAUTHORIZED)
        respond_header(request, "WWW-Authenticate", "Bearer");
}

void respond_bytes(struct request *request, unsigned status, const char *type, const void *bytes,
                   size_t size)
{
    respond(request, status, type,
            MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY));
}

void respond_constant(struct request *request, unsigned status, const char *type, const void *bytes,
                      size_t size)
{
    respond(request, status, type,
            MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT));
}

void respond_json(struct request *request, unsigned status, cJSON *json)
{
    char *text = json_print(json);
    cJSON_Delete(json);
    respond_bytes(request, status, "application/json", text, strlen(text));
    free(text);
}

void respond_error(struct request *request, unsigned status, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "error", message);
    respond_json(request, status, json);
}

void respond_store_error(struct request *request, int error)
{
    respond_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the store failed: %s", strerror(-error));
}
