/* What the receiver has seen and accepted, and the checks on it. The caller does the locking. */
#ifndef TESTS_SUPPORT_LEDGER_H
#define TESTS_SUPPORT_LEDGER_H

#include <jansson.h>
#include <stdbool.h>

struct ledger;

/* It lasts for the rest of the test, as do its snapshots. `on_event` may be NULL. */
struct ledger *ledger_open(void (*on_event)(const json_t *event));

/* Checks a request's body, and with `accept` keeps its events. Returns what is wrong, or NULL. */
const char *ledger_add(struct ledger *ledger, const char *body, size_t size, bool accept);

/* Of the accepted events of that name, or with NULL of all. */
size_t ledger_count(const struct ledger *ledger, const char *name);
json_t *ledger_snapshot(struct ledger *ledger, const char *name);

#endif
