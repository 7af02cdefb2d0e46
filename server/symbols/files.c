#include "server/symbols/files.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/list.h"
#include "server/base/log.h"
#include "server/symbols/folder.h"

#define MAX_CACHE_BYTES ((size_t)16 * MIB)
/* What malloc and the tree add to each item, roughly. */
#define ITEM_BYTES 80

struct answer {
    uint64_t address;
    struct symbol symbol;
};

struct cached_file {
    struct list link;
    char *path;
    /* Any upload changes the folder's time. It may bring this file anew, or its dwz supplement. */
    struct timespec folder_time;
    ino_t inode;
    enum symbol_level level;
    bool unusable;
    void *answers; /* a tsearch() tree */
    size_t bytes;
};

/* A game whose files are being read. Each has one reader at a time, which bounds their memory. */
struct reading {
    struct list link;
    const char *app;
};

struct symbol_files {
    const struct settings *settings;
    pthread_mutex_t lock; /* guards the rest */
    struct list readings;
    pthread_cond_t reading_ended;
    struct list cached; /* the least recently used first */
    size_t bytes;
};

/* A module's file, as it is now. */
struct version {
    const char *path;
    struct stat file, folder;
};

static int by_address(const void *a, const void *b)
{
    uint64_t x = ((const struct answer *)a)->address, y = ((const struct answer *)b)->address;
    return (x > y) - (x < y);
}

static void free_answer(void *answer)
{
    symbol_free(&((struct answer *)answer)->symbol);
    free(answer);
}

static void forget(struct symbol_files *files, struct cached_file *file)
{
    files->bytes -= file->bytes;
    list_remove(&file->link);
    tdestroy(file->answers, free_answer);
    free(file->path);
    free(file);
}

static bool is_current(const struct cached_file *file, const struct version *version)
{
    return file->inode == version->file.st_ino &&
           !memcmp(&file->folder_time, &version->folder.st_mtim, sizeof file->folder_time);
}

static struct cached_file *find_file(struct symbol_files *files, const struct version *version)
{
    struct cached_file *found = NULL;
    LIST_EACH (struct cached_file, file, &files->cached)
        if (!strcmp(file->path, version->path))
            found = file;
    if (found && is_current(found, version)) {
        list_remove(&found->link);
    } else {
        if (found)
            forget(files, found);
        found = xcalloc(1, sizeof *found);
        found->path = xstrdup(version->path);
        found->inode = version->file.st_ino;
        found->folder_time = version->folder.st_mtim;
    }
    list_append(&files->cached, &found->link);
    return found;
}

/* Returns how many bytes the copy takes. */
static size_t copy_symbol(struct symbol *to, const struct symbol *from)
{
    size_t bytes = ITEM_BYTES;
    for (const struct code_location *at = from->locations; at && at < from->locations + from->count;
         at++) {
        symbol_add(to, at->function, at->file, at->line);
        bytes += ITEM_BYTES + strlen(at->function) + (at->file ? strlen(at->file) : 0);
    }
    return bytes;
}

static const struct answer *find_answer(struct cached_file *file, uint64_t address)
{
    struct answer **found = tfind(&(struct answer){.address = address}, &file->answers, by_address);
    return found ? *found : NULL;
}

/* Answers the whole request and returns true, or else changes nothing. */
static bool recall(struct symbol_files *files, const struct version *version,
                   const struct symbol_request *request, enum symbol_level *level)
{
    pthread_mutex_lock(&files->lock);
    struct cached_file *file = find_file(files, version);
    size_t known = 0;
    while (known < request->count && find_answer(file, request->addresses[known]))
        known++;
    for (size_t i = 0; known == request->count && i < known; i++)
        copy_symbol(&request->symbols[i], &find_answer(file, request->addresses[i])->symbol);
    bool answered = known == request->count || file->unusable;
    *level = file->level;
    pthread_mutex_unlock(&files->lock);
    return answered;
}

static void remember(struct symbol_files *files, const struct version *version,
                     const struct symbol_request *request, enum symbol_level level)
{
    pthread_mutex_lock(&files->lock);
    struct cached_file *file = find_file(files, version);
    file->level = level;
    file->unusable = level == SYMBOLS_NONE;
    for (size_t i = 0; i < request->count; i++) {
        if (find_answer(file, request->addresses[i]))
            continue;
        struct answer *answer = xcalloc(1, sizeof *answer);
        answer->address = request->addresses[i];
        size_t bytes = copy_symbol(&answer->symbol, &request->symbols[i]);
        if (!tsearch(answer, &file->answers, by_address))
            abort(); /* out of memory */
        file->bytes += bytes;
        files->bytes += bytes;
    }
    LIST_EACH (struct cached_file, oldest, &files->cached)
        if (files->bytes > MAX_CACHE_BYTES)
            forget(files, oldest);
    pthread_mutex_unlock(&files->lock);
}

static bool is_being_read(struct symbol_files *files, const char *app)
{
    LIST_EACH (struct reading, reading, &files->readings)
        if (!strcmp(reading->app, app))
            return true;
    return false;
}

static void begin_reading(struct symbol_files *files, struct reading *reading)
{
    pthread_mutex_lock(&files->lock);
    while (is_being_read(files, reading->app))
        pthread_cond_wait(&files->reading_ended, &files->lock);
    list_append(&files->readings, &reading->link);
    pthread_mutex_unlock(&files->lock);
}

static void end_reading(struct symbol_files *files, struct reading *reading)
{
    pthread_mutex_lock(&files->lock);
    list_remove(&reading->link);
    pthread_cond_broadcast(&files->reading_ended);
    pthread_mutex_unlock(&files->lock);
}

static enum symbol_level read_symbols(const struct game_symbols *game,
                                      const struct version *version,
                                      const struct symbol_request *request)
{
    struct symbol_files *files = game->files;
    struct debug_file file = {0};
    struct reading reading = {.app = game->app};
    begin_reading(files, &reading);
    /* Another thread may have asked the same meanwhile. */
    if (!recall(files, version, request, &file.level)) {
        int error = reader_run(files->settings, version->path, request, &file);
        if (error) {
            log_warning("cannot read the debug file %s of %s: %s", request->module->id, game->app,
                        error == -EBADMSG ? "it is damaged or too large" : strerror(-error));
            file.level = SYMBOLS_NONE;
        }
        if (!error || error == -EBADMSG)
            remember(files, version, request, file.level);
    }
    end_reading(files, &reading);
    return file.level;
}

static enum symbol_level resolve(void *context, const struct symbol_request *request)
{
    const struct game_symbols *game = context;
    const char *id = request->module->id;
    if (!*id || id[strspn(id, "0123456789abcdef")])
        return SYMBOLS_NONE;
    char *folder = symbols_folder(game->files->settings, game->app),
         *path = xprintf("%s/%s", folder, id);
    struct version version = {.path = path};
    enum symbol_level level = SYMBOLS_NONE;
    if (stat(folder, &version.folder) == 0 && stat(path, &version.file) == 0 &&
        !recall(game->files, &version, request, &level))
        level = read_symbols(game, &version, request);
    free(path);
    free(folder);
    return level;
}

struct symbol_source game_symbol_source(struct game_symbols *game)
{
    return (struct symbol_source){.resolve = resolve, .context = game, .ignores_names = true};
}

struct symbol_files *symbol_files_new(const struct settings *settings)
{
    struct symbol_files *files = xcalloc(1, sizeof *files);
    files->settings = settings;
    pthread_mutex_init(&files->lock, NULL);
    list_init(&files->readings);
    pthread_cond_init(&files->reading_ended, NULL);
    list_init(&files->cached);
    return files;
}

void symbol_files_free(struct symbol_files *files)
{
    LIST_EACH (struct cached_file, file, &files->cached)
        forget(files, file);
    free(files);
}
