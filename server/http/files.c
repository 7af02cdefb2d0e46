#include "server/http/files.h"

#include <microhttpd.h>
#include <string.h>

struct file {
    const char *name;
    const char *etag;
    const unsigned char *bytes;
    size_t size;
};

/* Defines files[]. */
#include "server_files.h"

static const char *const types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const char *type_of(const char *name)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (!strcmp(extension, types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

static void get_file(struct request *request)
{
    const char *name = request_parameter(request, "*");
    const char *cached = request_header(request, "If-None-Match");
    for (const struct file *file = files; file < files + COUNT_OF(files); file++) {
        if (strcmp(file->name, *name ? name : "index.html") != 0)
            continue;
        bool unchanged = cached && strstr(cached, file->etag);
        respond_constant(request, unchanged ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
                         type_of(file->name), file->bytes, file->size);
        respond_header(request, "ETag", file->etag);
        respond_header(request, "Cache-Control", "no-cache");
        return;
    }
    respond_error(request, MHD_HTTP_NOT_FOUND, "there is nothing at this path");
}

const struct route file_routes[] = {
    {"GET", "/*", ACCESS_ANYONE, get_file},
    {0},
};
