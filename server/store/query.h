/* What the API asks of a store. The rules of store.h hold here too. */
#ifndef SERVER_STORE_QUERY_H
#define SERVER_STORE_QUERY_H

#include "server/store/store.h"

struct query_ops {
    /* Adds the name of each game that has a key or an event to the array, in order. */
    int (*list_apps)(struct store *store, cJSON *names);
};

#endif
