/* Reads the records that one request matches in one store, a page at a time. */
#ifndef CLI_QUERY_CURSOR_H
#define CLI_QUERY_CURSOR_H

#include "cli/query/records.h"
#include "cli/query/store_client.h"

struct cursor {
    /* Set by the owner. */
    const struct store_location *store;
    cJSON *request;     /* for "records"; cursor_free() deletes it */
    uint64_t remaining; /* how many more to read at most */
    int64_t id_base;    /* for the owner's use */

    struct record record; /* `json` is NULL at the end */
    struct buffer page;
    char *unread;
};

/* Moves to the next record. Returns the exit status, having printed the cause of a failure. */
int cursor_next(struct cursor *cursor);

/* Counts the records, and goes back to before the first. Later ones will not be read. */
int cursor_count(struct cursor *cursor);

void cursor_free(struct cursor *cursor);

#endif
