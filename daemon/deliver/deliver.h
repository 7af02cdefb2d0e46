/*
 * Sends the store's waiting events to their games' destinations, with a thread for each. The
 * threads sleep while there is nothing to send. Call these from one thread; only deliver_close
 * blocks.
 */
#ifndef DAEMON_DELIVER_DELIVER_H
#define DAEMON_DELIVER_DELIVER_H

#include "daemon/config/config.h"
#include "daemon/store/store.h"

struct deliver;

/* It sends nothing before the first deliver_configure. */
struct deliver *deliver_open(struct store *store);

/* Copies what it needs from `config`, and immediately tries to send all waiting events. */
void deliver_configure(struct deliver *deliver, const struct config *config);

/*
 * That game has new events in the outbox, or newly has consent. They go out within its
 * flush_interval; with `urgent`, at once unless the destination is backing off.
 */
void deliver_notify(struct deliver *deliver, const char *app, bool urgent);

/*
 * While a game is held, no request with its events starts and one under way is abandoned. Holds
 * nest. They cover the time between learning of a denial and the store's deleting the events.
 */
void deliver_hold(struct deliver *deliver, const char *app);
void deliver_release(struct deliver *deliver, const char *app);

/*
 * An array with an object for each destination, and no secret:
 * {"app":"" for the default, "endpoint":, "require_consent":BOOL,
 *  "state":"none" (no endpoint)|"ok"|"retrying"|"fault", "last_delivery_unix_ms":, "retry_in_s":,
 *  "problem":"in plain words", "advice":"what to do"}
 */
cJSON *deliver_status(struct deliver *deliver);

/*
 * Keeps sending waiting events for up to `linger_ms`, then abandons any request in flight, even one
 * stuck in a DNS lookup. The store is not used after this returns.
 */
void deliver_close(struct deliver *deliver, unsigned linger_ms);

#endif
