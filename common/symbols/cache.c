#include "common/symbols/cache.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

struct module_entry {
    struct cached_module cached; /* first, so that it can be the key */
    void *symbols;               /* a tsearch() tree */
    struct cached_symbol **pending;
    size_t pending_count;
};

struct symbol_cache {
    struct symbol_source source;
    void *modules; /* a tsearch() tree */
    struct module_entry **pending;
    size_t pending_count;
    size_t symbol_count;
};

struct symbol_cache *symbol_cache_new(struct symbol_source source)
{
    struct symbol_cache *cache = xcalloc(1, sizeof *cache);
    cache->source = source;
    return cache;
}

static void free_symbol(void *item)
{
    symbol_free(&((struct cached_symbol *)item)->symbol);
    free(item);
}

static void free_module(void *item)
{
    struct module_entry *entry = item;
    tdestroy(entry->symbols, free_symbol);
    free(entry->pending);
    free(entry);
}

void symbol_cache_free(struct symbol_cache *cache)
{
    if (!cache)
        return;
    tdestroy(cache->modules, free_module);
    free(cache->pending);
    free(cache);
}

static int by_module(const void *a, const void *b)
{
    const struct stack_module *x = a, *y = b;
    int order = strcmp(x->id, y->id);
    order = order ? order : strcmp(x->name, y->name);
    order = order ? order : (int)x->id_kind - (int)y->id_kind;
    return order ? order : x->of_game - y->of_game;
}

static int by_address(const void *a, const void *b)
{
    const struct cached_symbol *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

static int by_address_behind(const void *a, const void *b)
{
    return by_address(*(struct cached_symbol *const *)a, *(struct cached_symbol *const *)b);
}

static struct module_entry *entry_of(struct symbol_cache *cache, const struct stack_module *module)
{
    struct module_entry **found = tfind(module, &cache->modules, by_module);
    if (found)
        return *found;
    struct module_entry *entry = xcalloc(1, sizeof *entry);
    entry->cached.module = *module;
    if (!tsearch(entry, &cache->modules, by_module))
        abort();
    return entry;
}

const struct cached_symbol *symbol_cache_get(struct symbol_cache *cache,
                                             const struct stack_frame *frame)
{
    struct module_entry *entry = entry_of(cache, frame->module);
    struct cached_symbol key = {.module = &entry->cached, .address = frame->address};
    struct cached_symbol **found = tfind(&key, &entry->symbols, by_address);
    if (found)
        return *found;

    struct cached_symbol *symbol = xcalloc(1, sizeof *symbol);
    *symbol = key;
    if (!tsearch(symbol, &entry->symbols, by_address))
        abort();
    cache->symbol_count++;
    if (entry->pending_count == 0) {
        cache->pending = array_grow(cache->pending, cache->pending_count, sizeof(void *));
        cache->pending[cache->pending_count++] = entry;
    }
    entry->pending = array_grow(entry->pending, entry->pending_count, sizeof(void *));
    return entry->pending[entry->pending_count++] = symbol;
}

/* Makes one request for all these modules. */
static void fill_modules(const struct symbol_source *source, struct module_entry **entries,
                         size_t entry_count)
{
    struct cached_symbol **pending = NULL;
    size_t count = 0;
    for (size_t i = 0; i < entry_count; i++) {
        for (size_t k = 0; k < entries[i]->pending_count; k++) {
            pending = array_grow(pending, count, sizeof(void *));
            pending[count++] = entries[i]->pending[k];
        }
        entries[i]->pending_count = 0;
    }
    if (count == 0)
        return;
    qsort(pending, count, sizeof(void *), by_address_behind);
    uint64_t *addresses = xcalloc(count, sizeof *addresses);
    struct symbol *symbols = xcalloc(count, sizeof *symbols);
    for (size_t i = 0; i < count; i++)
        addresses[i] = pending[i]->address;

    struct symbol_request request = {&entries[0]->cached.module, count, addresses, symbols};
    enum symbol_level level =
        source->resolve ? source->resolve(source->context, &request) : SYMBOLS_NONE;
    for (size_t i = 0; i < entry_count; i++)
        entries[i]->cached.level = level;
    for (size_t i = 0; i < count; i++)
        pending[i]->symbol = symbols[i];
    free(symbols);
    free(addresses);
    free(pending);
}

static int by_id_behind(const void *a, const void *b)
{
    return strcmp((*(struct module_entry *const *)a)->cached.module.id,
                  (*(struct module_entry *const *)b)->cached.module.id);
}

void symbol_cache_fill(struct symbol_cache *cache)
{
    struct module_entry **entries = cache->pending;
    bool merges = cache->source.ignores_names;
    if (merges && cache->pending_count > 0)
        qsort(entries, cache->pending_count, sizeof(void *), by_id_behind);
    for (size_t first = 0, end = 1; first < cache->pending_count; first = end++) {
        while (merges && end < cache->pending_count &&
               by_id_behind(&entries[first], &entries[end]) == 0)
            end++;
        fill_modules(&cache->source, &entries[first], end - first);
    }
    cache->pending_count = 0;
}

size_t symbol_cache_count(const struct symbol_cache *cache)
{
    return cache->symbol_count;
}
