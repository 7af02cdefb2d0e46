#include "tests/support/server_store.h"

static struct db_server shards[SHARDS];

static const char *chosen_store(void)
{
    const char *name = getenv("HICCUP_TEST_STORE");
    return name && *name ? name : NULL;
}

static void start(const char *store)
{
    if (!strcmp(store, "chdb"))
        chdb_start(&shards[0]);
    else if (!strcmp(store, "shards"))
        shards_start_empty(shards);
    else
        test_fail("HICCUP_TEST_STORE must be shards or chdb");
    test_write_file(sandbox_path("clickhouse.conf"),
                    test_printf("[clickhouse]\nshards = %s %s\n", shards[0].url,
                                shards[1].url ? shards[1].url : ""));
    const char *folder = sandbox_path("clickhouse-build");
    RUN_OK(SOURCE_DIR "/tests/fleet/wrap-server", BUILD_DIR, folder,
           sandbox_path("clickhouse.conf"));
    RUN_OK(test_printf("%s/bin/hiccup-server", folder), "setup");
}

struct db_server *server_shards(void)
{
    if (chosen_store() && !shards[0].url)
        start(chosen_store());
    return chosen_store() ? shards : NULL;
}

const char *server_build_dir(void)
{
    return server_shards() ? sandbox_path("clickhouse-build") : BUILD_DIR;
}

void server_needs_sqlite(void)
{
    if (chosen_store())
        test_skip("it is about SQLite's file");
}
