/* Reads files with one event on each line. Importing a file again adds only what is missing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "server/base/log.h"
#include "server/collect/intake.h"
#include "server/commands/command.h"

/* Few enough that a running server never waits long for the store. */
#define EVENTS_PER_COMMIT 250

struct import {
    struct store *store;
    struct intake intake;
    char app[PROTO_NAME_SIZE]; /* of the events in `intake` */
    size_t added, known, nameless;
    bool store_failed;
    char line[MAX_EVENT_BYTES + 3];
};

static void commit(struct import *import)
{
    struct batch *batch = &import->intake.batch;
    if (batch->event_count || batch->refusal_count) {
        import->store_failed = import->store->ops->add_batch(import->store, batch) != 0;
        if (!import->store_failed) {
            import->added += batch->added;
            import->known += batch->event_count - batch->added;
        }
    }
    intake_clear(&import->intake);
}

/* Returns NULL, or why the line is invalid. */
static const char *import_line(struct import *import, const char *line)
{
    struct span rest = {.text = line, .size = strlen(line)}, call;
    cJSON *json = json_parse(line, rest.size);
    const char *app = json_get_text(json_get(json_get(json, "context"), "app"), "name", "");
    const char *why = !json || !scan_value(&rest, &call) ? "it is not valid JSON"
                      : !*app || strlen(app) >= sizeof import->app
                          ? "context.app.name names no game"
                          : NULL;
    if (!why &&
        (strcmp(app, import->app) != 0 || import->intake.batch.event_count == EVENTS_PER_COMMIT)) {
        commit(import);
        snprintf(import->app, sizeof import->app, "%s", app);
    }
    cJSON_Delete(json);
    import->nameless += why != NULL;
    import->intake.received_ms = unix_ms();
    return why ? why : intake_add(&import->intake, call);
}

/* Returns false at the end. A line that is too long is skipped, and sets `too_long`. */
static bool read_line(gzFile file, char *line, size_t size, bool *too_long)
{
    for (*too_long = false;; *too_long = true) {
        line[size - 2] = '\n';
        if (!gzgets(file, line, (int)size))
            return *too_long;
        if (line[size - 2] == '\n' || !line[size - 2])
            return true;
    }
}

static bool import_file(struct import *import, const char *path)
{
    gzFile file = strcmp(path, "-") ? gzopen(path, "rbe") : gzdopen(dup(STDIN_FILENO), "rb");
    if (!file) {
        log_error("cannot read %s: %s", path, strerror(errno));
        return false;
    }
    static const char bom[] = "\xef\xbb\xbf";
    bool too_long;
    for (size_t number = 1;
         !import->store_failed && read_line(file, import->line, sizeof import->line, &too_long);
         number++) {
        const char *line =
            import->line + (strncmp(import->line, bom, strlen(bom)) ? 0 : strlen(bom));
        if (!too_long && !line[strspn(line, " \t\r\n")])
            continue;
        import->nameless += too_long;
        const char *why = too_long ? "it is larger than 32 KiB" : import_line(import, line);
        if (why)
            log_warning("%s:%zu: %s", path, number, why);
    }
    int error;
    const char *cause = gzerror(file, &error);
    if (error)
        log_error("cannot read %s", cause);
    gzclose(file);
    return !error;
}

int command_import(const struct settings *settings, const struct arguments *arguments)
{
    struct store *store = command_open_store(settings, true);
    if (!store)
        return EXIT_FAILURE;
    struct import *import = xcalloc(1, sizeof *import);
    import->store = store;
    import->intake =
        (struct intake){.settings = settings, .imported = true, .batch.app = import->app};
    bool all_read = true;
    for (int i = 0; i < arguments->operand_count && !import->store_failed; i++)
        all_read &= import_file(import, arguments->operands[i]);
    if (!import->store_failed)
        commit(import);
    intake_clear(&import->intake);

    size_t invalid = import->intake.invalid + import->nameless;
    printf("%zu events added, %zu already there, %zu not hiccup's, %zu invalid\n", import->added,
           import->known, import->intake.ignored, invalid);
    bool complete = all_read && !import->store_failed && !invalid;
    store->ops->close(store);
    free(import);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
