/* A real hiccup-server on loopback, with its data in the test's folder, and a client for it. */
#ifndef TESTS_SUPPORT_SERVER_RIG_H
#define TESTS_SUPPORT_SERVER_RIG_H

#include "tests/support/rig.h"
#include "tests/support/server_store.h"

#define SERVER_DATA "server-data"

struct server {
    pid_t pid;       /* 0 while it is not running */
    const char *url; /* as in "http://127.0.0.1:41234"; it stays the same over restarts */
    unsigned port;
    const char *write_key, *symbols_key, *read_key; /* for the game that it was started with */
    const char *admin_key;
    bool has_config;
};

/* Makes the keys and starts it. `config` is the text of its config file, or NULL for none. */
struct server server_start(const char *app, const char *config);

/* Fails the test unless it ends cleanly. */
void server_stop(struct server *server);
void server_kill(struct server *server);
void server_restart(struct server *server);
const char *server_log(void);

/* While that is on, the store can be read but takes no events. */
void server_fail_writes(const struct server *server, bool on);

/* `app` may be NULL. */
const char *server_add_key(const char *role, const char *app);

/* The [segment] section that makes a daemon send to it. */
const char *server_daemon_config(const struct server *server);

struct server_call {
    const char *method; /* NULL is GET, or with a body POST */
    const char *path;
    const char *key; /* sent as Bearer */
    const char *body;
    size_t body_size; /* 0 is strlen(body) */
    const char *headers[4];
};

struct server_reply {
    long status; /* 0 if there was no answer */
    const char *headers;
    const char *body;
};

struct server_reply server_call(const struct server *server, struct server_call call);
#define SERVER_CALL(server, ...) server_call(server, (struct server_call){__VA_ARGS__})

/* GET with the admin key. Fails the test unless the answer is 200 and JSON. The caller frees it. */
json_t *server_get(const struct server *server, const char *path);

/* Posts an array of whole events with the write key, in as many batches as it takes. */
void server_send(const struct server *server, const json_t *events);

/* Fails the test unless `hiccup symbols upload` succeeds with the symbols key. */
void server_upload_symbols(const struct server *server, const char *path);

/* When it last checked that game for alerts, in Unix seconds, or 0 if it never did. */
double server_last_check_s(const struct server *server, const char *app);

/* A bare connection, for requests that libcurl would not make or would wait for. */
int server_connect(const struct server *server);

/* The text with every byte percent-encoded. */
const char *url_escaped(const char *text);

/* The first value that the query gives on the server's SQLite file. See server_needs_sqlite(). */
int64_t server_sql_number(const char *sql);

#endif
