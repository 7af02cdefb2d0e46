/* One delivery attempt: read a batch from the store, POST it, and record the outcome. */
#ifndef DAEMON_DELIVER_SENDER_H
#define DAEMON_DELIVER_SENDER_H

#include "daemon/deliver/batch.h"
#include "daemon/deliver/batch_bisect.h"
#include "daemon/deliver/bypass.h"
#include "daemon/deliver/retry.h"
#include "daemon/store/store.h"

/* The caller sets the first four, and the rest starts as zero. */
struct sender {
    struct store *store;
    struct http *http;
    const struct segment_config *settings;
    const char *label; /* for the log */

    struct batch_bisect bisect;
    struct batch batch; /* between attempts, only the ids that the store has yet to mark */
    enum store_outcome outcome;
    unsigned failures;    /* in a row */
    unsigned skipped;     /* since the last delivery */
    unsigned rechecks;    /* likewise */
    uint64_t recheck_ns;  /* when to resend a skipped event; 0 if there is none */
    int64_t rechecked_id; /* the skipped event that was resent last */

    struct bypass bypass;

    struct retry_verdict verdict; /* of the last attempt */
    int64_t last_delivery_ms;     /* 0 before the first */
};

struct sender_next {
    bool more;         /* events still wait */
    uint64_t pause_ns; /* the minimum delay before the next attempt */
};

/* Makes at most one request. It blocks on the disk and the network. */
struct sender_next sender_attempt(struct sender *sender, const struct store_route *route);

/* When an attempt is due even without a new event. UINT64_MAX for never. */
uint64_t sender_recheck_ns(const struct sender *sender);

#endif
