#include "server/symbols/upload.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>

#include "server/base/log.h"
#include "server/symbols/folder.h"

static const char *const level_names[SYMBOL_LEVELS] = {"none", "exports", "names", "lines"};

static void refuse(struct request *request, int error)
{
    if (error == -ENOEXEC) {
        respond_error(request, MHD_HTTP_UNPROCESSABLE_CONTENT,
                      "it is not an ELF file, a 64-bit Windows binary or a PDB");
    } else if (error == -ENOPKG) {
        respond_error(request, MHD_HTTP_UNPROCESSABLE_CONTENT,
                      "the server needs llvm-symbolizer to read a PDB; install llvm there");
    } else if (error == -EBADMSG) {
        respond_error(request, MHD_HTTP_UNPROCESSABLE_CONTENT, "it is damaged or cut short");
    } else if (error == -ENODATA) {
        respond_error(request, MHD_HTTP_UNPROCESSABLE_CONTENT,
                      "it has no build id; link it with -Wl,--build-id");
    } else if (error == -EDQUOT) {
        respond_error(request, MHD_HTTP_INSUFFICIENT_STORAGE,
                      "this game's files would exceed the server's max_symbols_size");
    } else {
        log_error("cannot store a debug file of %s: %s", request->key->app, strerror(-error));
        respond_store_error(request, error);
    }
}

static void put_symbols(struct request *request)
{
    struct debug_file file;
    int error = symbols_add(request->settings, request->key->app, request->body_fd, &file);
    if (error) {
        refuse(request, error);
        return;
    }
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "app", request->key->app);
    json_add_text(json, "build_id", file.id);
    json_add_text(json, "symbols", level_names[file.level]);
    respond_json(request, MHD_HTTP_OK, json);
}

const struct route upload_routes[] = {
    {"PUT", "/api/v1/symbols", ACCESS_SYMBOLS, put_symbols},
    {0},
};
