/* The table `records`: small texts under a name, of which the last write holds. */
#ifndef SERVER_STORE_CLICKHOUSE_RECORDS_H
#define SERVER_STORE_CLICKHOUSE_RECORDS_H

#include "server/store/clickhouse/private.h"

/* What a record is, and what its id and its text are. Other parts of an id are "". */
#define SPACE_APP "app"           /* a game as `app` */
#define SPACE_CLOSED "closed"     /* see rollup.c: the limit as `kind`, a session's key as `name` */
#define SPACE_DOCUMENT "document" /* as in documents.h */
#define SPACE_KEY "key"           /* its game, its role's number as `kind`, its hash as `name` */
#define SPACE_MARK "mark"         /* its game, its stutter as `name`; its stack and its version */
#define SPACE_SETUP "setup"       /* see setup.c and move.c */

/* Appends a row for records_write(). A NULL text deletes the record. */
void records_add(struct buffer *rows, const char *space, const struct stored_document *record);
/* Appends the rows that add a key and its game, or that delete the key. */
void records_add_key(struct buffer *rows, const struct key *key, bool exists);

/* Writes all the rows or none, and frees them. */
void records_write(struct link *link, size_t shard, struct buffer *rows);

/* Writes one record now. */
void records_put(struct link *link, size_t shard, const char *space, struct document_id id,
                 const char *text);

/* The records in the order of their ids, for records_next(). A NULL in `wanted` matches all. */
struct rows records_select(struct link *link, size_t shard, const char *space,
                           struct document_id wanted);
/* The same on the first shard, the oldest first. */
struct rows records_select_by_age(struct link *link, const char *space, struct document_id wanted);
bool records_next(struct rows *rows, struct stored_document *record);

/* A record's text, which the caller frees, or NULL. */
char *records_get(struct link *link, size_t shard, const char *space, struct document_id id);

#endif
