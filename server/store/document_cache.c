#include "server/store/document_cache.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

#define MAX_AGE_NS NS_PER_S

struct document_cache {
    struct store *store;
    const char *kind;

    pthread_mutex_t lock; /* guards the rest */
    struct copy {
        char *app;
        char *text;
    } * copies;
    size_t count;
    int error;
    uint64_t expiry_ns;
};

struct document_cache *document_cache_new(struct store *store, const char *kind)
{
    struct document_cache *cache = xcalloc(1, sizeof *cache);
    *cache = (struct document_cache){.store = store, .kind = kind};
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

static void drop_copies(struct document_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++) {
        free(cache->copies[i].app);
        free(cache->copies[i].text);
    }
    free(cache->copies);
    cache->copies = NULL;
    cache->count = 0;
}

void document_cache_free(struct document_cache *cache)
{
    drop_copies(cache);
    free(cache);
}

static void add_copy(void *context, const struct stored_document *document)
{
    struct document_cache *cache = context;
    cache->copies = array_grow(cache->copies, cache->count, sizeof *cache->copies);
    cache->copies[cache->count++] =
        (struct copy){xstrdup(document->id.app), xstrdup(document->text)};
}

int document_cache_get(struct document_cache *cache, const char *app, char **text)
{
    pthread_mutex_lock(&cache->lock);
    if (monotonic_ns() >= cache->expiry_ns) {
        drop_copies(cache);
        cache->error =
            cache->store->documents->each(cache->store, NULL, cache->kind, add_copy, cache);
        /* From the query's end, or a slow store would be asked without a pause. */
        cache->expiry_ns = monotonic_ns() + MAX_AGE_NS;
    }
    int error = cache->error;
    *text = NULL;
    for (size_t i = 0; !error && !*text && i < cache->count; i++)
        if (!strcmp(cache->copies[i].app, app))
            *text = xstrdup(cache->copies[i].text);
    pthread_mutex_unlock(&cache->lock);
    return error || *text ? error : -ENOENT;
}

void document_cache_expire(struct document_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->expiry_ns = 0;
    pthread_mutex_unlock(&cache->lock);
}
