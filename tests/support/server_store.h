/*
 * The store that the server's tests run on. It is SQLite unless $HICCUP_TEST_STORE is "shards" or
 * "chdb". Each test then gets a ClickHouse of its own, when it first needs hiccup-server.
 */
#ifndef TESTS_SUPPORT_SERVER_STORE_H
#define TESTS_SUPPORT_SERVER_STORE_H

#include "tests/support/clickhouse.h"

/* BUILD_DIR, or a copy in which hiccup-server adds that ClickHouse to whatever config it gets. */
const char *server_build_dir(void);

#define HICCUP_SERVER test_printf("%s/bin/hiccup-server", server_build_dir())

/* The test's shards, or NULL on SQLite. */
struct db_server *server_shards(void);

/* Skips the test on another store: it is about SQLite's file. */
void server_needs_sqlite(void);

#endif
