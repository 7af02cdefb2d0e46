#include "common/symbols/finder.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/symbols/debuginfod.h"
#include "common/symbols/symbol_file.h"

#define DEBUG_FOLDER "/usr/lib/debug/.build-id"
#define PROGRAM_FOLDERS "/usr/{lib/*-linux-*,lib64,lib32,lib,games,bin}"

struct found_file {
    char *path;
    struct symbol_summary summary;
};

static void add_path(struct path_list *paths, const char *path)
{
    paths->items = array_grow(paths->items, paths->count, sizeof *paths->items);
    paths->items[paths->count++] = xstrdup(path);
}

static void free_paths(struct path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
}

void symbol_finder_add_folder(struct symbol_finder *finder, const char *path)
{
    add_path(&finder->folders, path);
}

void symbol_finder_add_links(struct symbol_finder *finder, const char *path)
{
    add_path(&finder->link_folders, path);
}

/* Takes over `sentence`. */
static void note(struct symbol_finder *finder, char *sentence)
{
    if (!finder->notes)
        finder->notes = cJSON_CreateArray();
    bool is_new = true;
    for (const cJSON *other = finder->notes->child; other; other = other->next)
        is_new &= strcmp(other->valuestring, sentence) != 0;
    if (is_new)
        json_add_text(finder->notes, NULL, sentence);
    free(sentence);
}

static const char *describe_error(int error)
{
    switch (error) {
    case -EBADMSG:
        return "it is damaged or cut short";
    case -ESTALE:
        return "it has another build id";
    case -ENOLINK:
        return "the file that dwz split from it is missing";
    case -ENOPKG:
        return "reading a PDB needs llvm-symbolizer; install llvm";
    case -ETIMEDOUT:
        return "reading it takes too long";
    default:
        return strerror(-error);
    }
}

static void add_found(struct found_files *files, const char *path,
                      const struct symbol_summary *summary)
{
    files->items = array_grow(files->items, files->count, sizeof *files->items);
    /* A PDB goes first. The executable beside it may have DWARF too, but only for MinGW's part. */
    size_t index = summary->format == SYMBOL_FORMAT_PDB ? 0 : files->count;
    memmove(&files->items[index + 1], &files->items[index],
            (files->count++ - index) * sizeof *files->items);
    files->items[index] = (struct found_file){xstrdup(path), *summary};
}

static void free_found(struct found_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    *files = (struct found_files){0};
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void index_folder(struct symbol_finder *finder, const char *folder)
{
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        struct symbol_summary summary = {0};
        int error = entry->fts_info == FTS_F     ? symbol_file_summarize(entry->fts_path, &summary)
                    : entry->fts_info == FTS_DNR ? -entry->fts_errno
                                                 : -ENOEXEC;
        if (!error && *summary.id)
            add_found(&finder->index, entry->fts_path, &summary);
        else if (error && error != -ENOEXEC)
            note(finder, xprintf("cannot use %s: %s", entry->fts_path, describe_error(error)));
    }
    if (tree)
        fts_close(tree);
}

/* Adds the file if it has that build id. Takes over `path`. */
static void consider(struct found_files *files, const char *id, char *path)
{
    struct symbol_summary summary;
    if (symbol_file_summarize(path, &summary) == 0 && !strcmp(summary.id, id))
        add_found(files, path, &summary);
    free(path);
}

static void find_debug_files(struct symbol_finder *finder, const char *id,
                             struct found_files *files)
{
    while (finder->indexed_folders < finder->folders.count)
        index_folder(finder, finder->folders.items[finder->indexed_folders++]);
    for (size_t i = 0; i < finder->index.count; i++)
        if (!strcmp(finder->index.items[i].summary.id, id))
            add_found(files, finder->index.items[i].path, &finder->index.items[i].summary);
    consider(files, id, xprintf(DEBUG_FOLDER "/%.2s/%s.debug", id, id + strnlen(id, 2)));
}

/* With its dot, or "". */
static const char *extension_of(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : "";
}

static void find_binaries(const struct symbol_finder *finder, const struct stack_module *module,
                          struct found_files *files)
{
    for (size_t i = 0; i < finder->link_folders.count; i++) {
        char *link = xprintf("%s/%s", finder->link_folders.items[i], module->id);
        char *binary = realpath(link, NULL);
        free(link);
        if (binary) {
            int stem = (int)(strlen(binary) - strlen(extension_of(binary)));
            consider(files, module->id, xprintf("%.*s.pdb", stem, binary));
            consider(files, module->id, xprintf("%s.debug", binary));
            consider(files, module->id, binary);
        }
    }
    glob_t folders;
    if (glob(PROGRAM_FOLDERS, GLOB_BRACE, NULL, &folders) == 0)
        for (size_t i = 0; i < folders.gl_pathc; i++)
            consider(files, module->id, xprintf("%s/%s", folders.gl_pathv[i], module->name));
    globfree(&folders);
}

static void find_on_server(struct symbol_finder *finder, const char *id, struct found_files *files)
{
    char *path;
    int error = finder->use_debuginfod ? debuginfod_fetch(id, &path) : -ENOENT;
    if (!error)
        consider(files, id, path);
    else if (error != -ENOENT)
        note(finder,
             xprintf("cannot use DEBUGINFOD_URLS: %s",
                     error == -ELIBACC ? "libdebuginfod is not installed" : strerror(-error)));
}

static char *find_supplement(void *finder, const char *id)
{
    struct found_files files = {0};
    find_debug_files(finder, id, &files);
    if (files.count == 0)
        find_on_server(finder, id, &files);
    char *path = files.count ? xstrdup(files.items[0].path) : NULL;
    free_found(&files);
    return path;
}

/* Tries each of the files that has that level, until one answers. */
static bool try_files(struct symbol_finder *finder, struct found_files *files,
                      enum symbol_level level, const struct symbol_request *request)
{
    for (size_t i = 0; i < files->count; i++) {
        struct found_file *file = &files->items[i];
        if (!file->summary.has[level])
            continue;
        struct symbol_lookup lookup = {file->path, level == SYMBOLS_LINES, find_supplement, finder};
        int error = symbol_file_resolve(&lookup, request);
        if (!error)
            return true;
        file->summary.has[level] = false;
        note(finder, xprintf("cannot use the %s of %s: %s",
                             lookup.with_lines ? "debug information" : "symbol table", file->path,
                             describe_error(error)));
    }
    return false;
}

static enum symbol_level resolve(void *finder, const struct symbol_request *request)
{
    const struct stack_module *module = request->module;
    if (!*module->id)
        return SYMBOLS_NONE;
    struct found_files files = {0};
    find_debug_files(finder, module->id, &files);
    find_binaries(finder, module, &files);

    enum symbol_level level = SYMBOLS_LINES;
    if (!try_files(finder, &files, level, request)) {
        if (module->id_kind == STACK_ID_ELF)
            find_on_server(finder, module->id, &files);
        while (level > SYMBOLS_NONE && !try_files(finder, &files, level, request))
            level--;
    }
    free_found(&files);
    return level;
}

struct symbol_source symbol_finder_source(struct symbol_finder *finder)
{
    return (struct symbol_source){.resolve = resolve, .context = finder};
}

void symbol_finder_free(struct symbol_finder *finder)
{
    free_found(&finder->index);
    cJSON_Delete(finder->notes);
    free_paths(&finder->folders);
    free_paths(&finder->link_folders);
    *finder = (struct symbol_finder){0};
}
