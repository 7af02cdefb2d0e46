/*
 * Routes, and what their handlers read and answer. A module lists its routes in a table that ends
 * with {0}, and commands/serve.c lists the tables:
 *
 *     {"GET", "/api/v1/apps/{app}/stutters/{id}", ACCESS_READ, get_stutter},
 *
 * A handler runs on a worker thread, once the key has been checked and the body has arrived. It may
 * block, and it calls one of the respond functions once.
 */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "common/base/json.h"
#include "server/store/store.h"

struct request;

/* If the path has {app}, the key must also be for that game or for all. */
enum access {
    ACCESS_ANYONE,
    ACCESS_WRITE, /* the key may be in the body: then the handler must check it */
    ACCESS_SYMBOLS,
    ACCESS_READ, /* read and admin keys */
    ACCESS_ADMIN,
};

struct route {
    const char *method; /* "GET" serves HEAD too */
    const char *path;   /* {NAME} matches one segment, and a final * the rest */
    enum access access;
    void (*handle)(struct request *request);
};

#define ROUTE_MAX_PARAMETERS 4

struct request {
    /* The same for every request. */
    struct store *store;
    const struct settings *settings;
    struct rate_limits *rate_limits;
    struct symbol_files *symbols;
    struct counters *counters;
    struct game_gauges *game_gauges;
    struct document_cache *remote_settings;

    const struct key *key; /* NULL if none was given or needed */
    const char *app;       /* the path's {app}, or NULL */
    struct buffer body;    /* at most 64 KiB, or 500 KiB for ACCESS_WRITE */
    int body_fd;           /* for ACCESS_SYMBOLS the body is in this unnamed file instead */

    /* The rest belongs to this folder. */
    const struct route *route;
    char *parameters[ROUTE_MAX_PARAMETERS];
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
};

/* These return NULL for what the request lacks. The text is decoded, and may not be UTF-8. */
const char *request_parameter(const struct request *request, const char *name); /* or "*" */
const char *request_query(const struct request *request, const char *name);
const char *request_header(const struct request *request, const char *name);

/* The first name in the query that is not among `names`, which end with NULL; or NULL. */
const char *request_unknown_query(const struct request *request, const char *const names[]);

/* Whether the client's side of the connection is HTTPS, going by public_url behind a proxy. */
bool request_is_secure(const struct request *request);

/*
 * Lets the handler return without an answer. Any thread may then call a respond function, followed
 * by request_finish(). The request lasts until that call and the handler have both returned.
 */
void request_defer(struct request *request);
void request_finish(struct request *request);

/* Deletes `json`. */
void respond_json(struct request *request, unsigned status, cJSON *json);
/* {"error": "…"} */
PRINTF_LIKE(3, 4)
void respond_error(struct request *request, unsigned status, const char *format, ...);
/* 503, for a store operation that returned that -errno. */
void respond_store_error(struct request *request, int error);
/* Copies the bytes. */
void respond_bytes(struct request *request, unsigned status, const char *type, const void *bytes,
                   size_t size);
/* For bytes that outlast the server. Slow readers then cost no memory. */
void respond_constant(struct request *request, unsigned status, const char *type, const void *bytes,
                      size_t size);

/* After one of the above: sets a header, replacing its default if it has one. */
void respond_header(struct request *request, const char *name, const char *value);

#endif
