/* One thread's attempts: from the store to the endpoint, and the outcome back. */
#ifndef DAEMON_DELIVER_SENDER_H
#define DAEMON_DELIVER_SENDER_H

#include "daemon/deliver/batch.h"
#include "daemon/deliver/batch_bisect.h"
#include "daemon/deliver/retry.h"
#include "daemon/store/store.h"

/* The caller sets the first four, and the rest starts as zero. */
struct sender {
    struct store *store;
    struct http *http;
    const struct segment_config *settings;
    const char *label; /* for the log */

    struct sieve sieve;
    struct batch batch; /* between attempts, only the ids that the store has yet to mark */
    enum store_outcome outcome;
    unsigned failures;    /* in a row */
    unsigned passed_over; /* since the last delivery */
    unsigned rechecks;    /* likewise */
    uint64_t recheck_ns;  /* when to offer an event that was passed over again; 0 with none */
    int64_t rechecked_id; /* the one that was offered so last */

    struct retry_verdict verdict; /* how things stand */
    int64_t last_delivery_ms;     /* 0 before the first */
};

struct sender_next {
    bool more;         /* events still wait */
    uint64_t pause_ns; /* no attempt may come sooner */
};

/* Makes at most one request. It waits for the disk and for the network. */
struct sender_next sender_attempt(struct sender *sender, const struct store_route *route);

#endif
