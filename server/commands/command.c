#include "server/commands/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "server/base/log.h"
#include "server/store/clickhouse/clickhouse.h"
#include "server/store/sqlite/sqlite.h"

struct store *command_open_sqlite(const struct settings *settings, bool create)
{
    char *path = xprintf("%s/" SQLITE_STORE_FILE, settings->data_dir);
    bool missing = access(path, F_OK) != 0 && errno == ENOENT;
    free(path);
    if (missing && !create) {
        log_error("there is no store in %s", settings->data_dir);
        return NULL;
    }
    return sqlite_store_open(settings);
}

struct store *command_open_store(const struct settings *settings, bool create)
{
    if (!*settings->clickhouse_shards)
        return command_open_sqlite(settings, create);
    /* The folder still holds the debug files. */
    if (create && mkdir(settings->data_dir, 0700) != 0 && errno != EEXIST) {
        log_error("cannot create %s: %s", settings->data_dir, strerror(errno));
        return NULL;
    }
    return clickhouse_store_open(settings);
}

int command_misuse(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *printable = text_printable(message);
    fprintf(stderr, "hiccup-server: %s\nTry 'hiccup-server --help'.\n", printable);
    free(printable);
    return EXIT_USAGE;
}
