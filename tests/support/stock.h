/* Filling a store and looking into it, with no daemon. Any error fails the test. */
#ifndef TESTS_SUPPORT_STOCK_H
#define TESTS_SUPPORT_STOCK_H

#include "daemon/store/store.h"
#include "tests/support/test.h"

/* The user's own store, in the test's folder. */
#define STOCK_DIR "state/hiccup"
#define STOCK_FILE STOCK_DIR "/store.db"

struct store *stock_open(enum store_mode mode);

/*
 * A performance_report of about that size, which packs about as well as a real one with samples.
 * Its messageId is "stock-NUMBER". The caller frees it.
 */
char *stock_report(const char *app, unsigned number, size_t size);

/* Adds the reports from `first` on, several to a transaction. */
void stock_add(struct store *store, struct store_player player, enum store_fate fate,
               unsigned first, unsigned count, size_t size);

/* The answer to a request that is written with ' for ". */
const char *stock_ask(struct store *store, uid_t uid, const char *request);

/* A member of the summary, summed over that user's games if it is theirs. */
int64_t stock_count(struct store *store, uid_t uid, const char *key);

/* The numbers of a route's waiting reports, as in "1-3 7". */
const char *stock_waiting(struct store *store, struct store_route route);

/* The size of the file and its WAL. */
uint64_t stock_bytes(void);

/* A disk that is full: no write of this process reaches past that size of a file. */
#define STOCK_NO_LIMIT UINT64_MAX
void stock_limit_files(uint64_t max_bytes);

/* Mounts a tmpfs with those options for the store, in a namespace of the test's own, or skips. */
void stock_mount_disk(const char *options);

/* By SQLite's own check, and by counting what the players' totals stand for. */
void stock_assert_intact(const char *path);

/* Sends this process's log to a file, and reads it back. */
void stock_capture_log(void);
const char *stock_log(void);

size_t count_occurrences(const char *text, const char *part);

#endif
