/*
 * ClickHouse servers on loopback, with their data in the test's folder.
 */
#ifndef TESTS_SUPPORT_CLICKHOUSE_H
#define TESTS_SUPPORT_CLICKHOUSE_H

#include "tests/support/process.h"
#include "tests/support/test.h"

#define FLEET_DIR SOURCE_DIR "/config/fleet"
#define FLEET_PASSWORD "a 'long' p@ss:word"
#define SHARDS 2

struct db_server {
    const char *folder;
    const char *url;
    unsigned http_port;
    unsigned tcp_port;
    pid_t pid;
};

/* With its folder, and ports that are free just now. */
struct db_server db_server_prepare(const char *name);
void db_server_await(const struct db_server *server);
void db_server_stop(struct db_server *server);

/* Debian's $CLICKHOUSE_SERVER, with schema.sql, the users of users.xml and FLEET_PASSWORD. */
void shards_start(struct db_server shards[SHARDS]);
void shards_start_empty(struct db_server shards[SHARDS]);
void shards_stop(struct db_server shards[SHARDS]);
void shard_start(struct db_server *shard);

/* $CHDB_LIBRARY as one shard, without tables. It skips the test if there is none. */
void chdb_start(struct db_server *server);

/* The answer, also to a statement that fails. `user` is NULL for the administrator. */
const char *sql_as(const char *user, const struct db_server *server, const char *statement,
                   bool *ok);

/* The answer without its last line break. A failure fails the test. */
const char *sql(const struct db_server *server, const char *statement);

/* Runs each statement of a file in config/fleet, and returns the last answer. */
const char *sql_file(const struct db_server *server, const char *name);

/* For the `hiccup` commands that follow. */
void log_in_as(const char *user);

#endif
