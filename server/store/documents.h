/*
 * Small texts that the server keeps beside the events, such as a game's settings and its alerts.
 * They have no retention. The rules of store.h hold here too.
 *
 * A store offers no transaction across documents and no compare-and-swap. Of two writes to the
 * same document the later one wins, and a read sees every write that has returned.
 */
#ifndef SERVER_STORE_DOCUMENTS_H
#define SERVER_STORE_DOCUMENTS_H

#include "server/store/store.h"

struct document_id {
    const char *app;  /* "" for what belongs to no game */
    const char *kind; /* a constant of the module that owns such documents */
    const char *name; /* "" where a game has only one of the kind */
};

struct stored_document {
    struct document_id id;
    const char *text; /* UTF-8 */
    int64_t updated_ms;
};

struct document_ops {
    /* Returns -ENOENT if there is no such document. The caller frees the text. */
    int (*get)(struct store *store, struct document_id id, char **text);
    /* Adds or replaces. Returns 0 once it is durable. */
    int (*put)(struct store *store, struct document_id id, const char *text);
    /* Returns 0 also if there was no such document. */
    int (*remove)(struct store *store, struct document_id id);

    /*
     * The documents of a kind, ordered by the bytes of their game and then of their name. A NULL
     * `app` is every game, and a NULL `kind` every kind. A document lasts until `take` returns,
     * and `take` must not call the store.
     */
    int (*each)(struct store *store, const char *app, const char *kind,
                void (*take)(void *context, const struct stored_document *document), void *context);
};

#endif
