/*
 * ClickHouse servers on loopback, with their data in the test's folder and config/fleet's schema.
 */
#ifndef TESTS_FLEET_SERVERS_H
#define TESTS_FLEET_SERVERS_H

#include "tests/support/process.h"
#include "tests/support/test.h"

#define FLEET_DIR SOURCE_DIR "/config/fleet"
#define FLEET_PASSWORD "a 'long' p@ss:word"
#define SHARDS 2

struct server {
    const char *folder;
    const char *url;
    unsigned http_port;
    unsigned tcp_port;
    pid_t pid;
};

/* With its folder, and ports that are free just now. */
struct server server_prepare(const char *name);
void server_await(const struct server *server);
void server_stop(struct server *server);

/* Debian's $CLICKHOUSE_SERVER, with the users of users.xml and FLEET_PASSWORD. */
void shards_start(struct server shards[SHARDS]);
void shards_stop(struct server shards[SHARDS]);
void shard_start(struct server *shard);

/* The answer, also to a statement that fails. `user` is NULL for the administrator. */
const char *sql_as(const char *user, const struct server *server, const char *statement, bool *ok);

/* The answer without its last line break. A failure fails the test. */
const char *sql(const struct server *server, const char *statement);

/* Runs each statement of a file in config/fleet, and returns the last answer. */
const char *sql_file(const struct server *server, const char *name);

/* For the `hiccup` commands that follow. */
void log_in_as(const char *user);

#endif
