/* Finds a module's symbols on this machine, by its build id. It uses no file with another id. */
#ifndef COMMON_SYMBOLS_FINDER_H
#define COMMON_SYMBOLS_FINDER_H

#include "common/base/json.h"
#include "common/symbols/symbol.h"

struct path_list {
    char **items;
    size_t count;
};

/* All zero searches only the system's folders. */
struct symbol_finder {
    bool use_debuginfod;
    cJSON *notes; /* NULL, or sentences about the files and servers that could not be used */

    struct path_list folders;
    struct path_list link_folders;
    size_t indexed_folders;
    struct found_files {
        struct found_file *items;
        size_t count;
    } index; /* the files with an id under `folders` */
};

/* Searches every file under that folder, following links, or that file itself. */
void symbol_finder_add_folder(struct symbol_finder *finder, const char *path);

/* That folder has links to binaries, each named by its build id. It need not exist. */
void symbol_finder_add_links(struct symbol_finder *finder, const char *path);

struct symbol_source symbol_finder_source(struct symbol_finder *finder);

void symbol_finder_free(struct symbol_finder *finder);

#endif
