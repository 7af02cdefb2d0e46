#include "cli/stutters/local_symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "cli/query/stores.h"
#include "common/base/binary_links.h"
#include "common/base/hash_set.h"

#define MAX_LINES 10

void local_symbols_add_folder(struct local_symbols *symbols, const char *path)
{
    if (access(path, R_OK) != 0)
        exit(cli_fail("cannot read %s: %s", path, strerror(errno)));
    symbol_finder_add_folder(&symbols->finder, path);
}

static void add_links_of(struct local_symbols *symbols, const char *state_dir)
{
    char *links = xprintf("%s/" BINARY_LINKS_FOLDER, state_dir);
    symbol_finder_add_links(&symbols->finder, links);
    free(links);
}

struct symbol_cache *local_symbols_open(struct local_symbols *symbols, const char *state_dir,
                                        bool use_debuginfod)
{
    if (state_dir) {
        add_links_of(symbols, state_dir);
    } else {
        /* Whatever reads the events reports a store that cannot be found. */
        struct stores stores;
        struct buffer ignored = {0};
        stores_find(&stores, &ignored);
        for (size_t i = 0; i < stores.count; i++)
            add_links_of(symbols, stores.items[i].state_dir);
        stores_free(&stores);
        buffer_free(&ignored);
    }
    symbols->finder.use_debuginfod = use_debuginfod;
    return symbols->cache = symbol_cache_new(symbol_finder_source(&symbols->finder));
}

static char *describe_missing(const struct cached_module *cached)
{
    const struct stack_module *module = &cached->module;
    if (!*module->id)
        return xprintf(
            "%s has no build id, so no symbols can match it: link it with -Wl,--build-id%s",
            module->name, module->id_kind == STACK_ID_PDB ? ", or with /DEBUG for MSVC" : "");
    if (module->id_kind == STACK_ID_PDB)
        return xprintf("no lines for %s, build id %s: give its PDB, or its debug file from MinGW, "
                       "with --symbols",
                       module->name, module->id);
    if (cached->level == SYMBOLS_NAMES)
        return xprintf("no lines for %s, build id %s: compile it with -g, and give its debug file "
                       "with --symbols",
                       module->name, module->id);
    return xprintf("no symbols for %s, build id %s: give its debug file with --symbols",
                   module->name, module->id);
}

static void say_once(struct hash_set *said, const char *sentence)
{
    if (hash_set_add(said, hash_set_key(sentence)) && said->count <= MAX_LINES)
        cli_note("%s", sentence);
}

static void say_rest(struct hash_set *said)
{
    if (said->count > MAX_LINES)
        cli_note("and %zu more like that", said->count - MAX_LINES);
    hash_set_free(said);
}

void local_symbols_explain(const struct local_symbols *symbols, const struct stutter *stutters,
                           size_t count)
{
    fflush(stdout);
    struct hash_set said = {0};
    const cJSON *note;
    cJSON_ArrayForEach (note, symbols->finder.notes)
        say_once(&said, note->valuestring);
    say_rest(&said);

    for (size_t i = 0; i < count; i++) {
        struct module_list missing;
        stutter_missing_symbols(&stutters[i], &missing);
        for (size_t j = 0; j < missing.count; j++) {
            char *sentence = describe_missing(missing.items[j]);
            say_once(&said, sentence);
            free(sentence);
        }
    }
    say_rest(&said);
}

void local_symbols_close(struct local_symbols *symbols)
{
    symbol_cache_free(symbols->cache);
    symbol_finder_free(&symbols->finder);
    *symbols = (struct local_symbols){0};
}
