/*
 * A copy of every game's document of one kind, at most a second old. Routes that need no key read
 * it, so that any number of requests costs the store one query a second. Safe from any thread.
 */
#ifndef SERVER_STORE_DOCUMENT_CACHE_H
#define SERVER_STORE_DOCUMENT_CACHE_H

#include "server/store/documents.h"

/* `kind` must be one of which a game has only one document. */
ALLOCATES struct document_cache *document_cache_new(struct store *store, const char *kind);
void document_cache_free(struct document_cache *cache);

/* As get() in documents.h. The store's error is kept for a second too. */
int document_cache_get(struct document_cache *cache, const char *app, char **text);

/* Makes the next document_cache_get() ask the store. Call it after a write. */
void document_cache_expire(struct document_cache *cache);

#endif
