/* The server's store with the default settings, in a temporary folder. */
#ifndef TESTS_FUZZ_SERVER_STORE_H
#define TESTS_FUZZ_SERVER_STORE_H

#include <assert.h>
#include <ftw.h>
#include <stdlib.h>

#include "server/store/sqlite/sqlite.h"

static char data_dir[] = "/dev/shm/hiccup-fuzz-XXXXXX";

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline void remove_data(void)
{
    nftw(data_dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline struct store *fuzz_store(void)
{
    static struct store *store;
    if (!store) {
        struct settings *settings = settings_load(NULL, &(struct buffer){0});
        free(settings->data_dir);
        settings->data_dir = mkdtemp(data_dir);
        assert(settings->data_dir);
        atexit(remove_data);
        store = sqlite_store_open(settings);
        assert(store);
    }
    return store;
}

#endif
