/* The store in one SQLite file in the data folder. */
#ifndef SERVER_STORE_SQLITE_SQLITE_H
#define SERVER_STORE_SQLITE_SQLITE_H

#include "server/store/store.h"

#define SQLITE_STORE_FILE "server.db"

/* Makes the folder and the file if need be. Returns NULL after logging why not. */
struct store *sqlite_store_open(const struct settings *settings);

#endif
