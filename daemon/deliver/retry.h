/* The retry policy: the action and message for each response, and the backoff. No I/O. */
#ifndef DAEMON_DELIVER_RETRY_H
#define DAEMON_DELIVER_RETRY_H

#include "daemon/deliver/http.h"

enum retry_action {
    RETRY_NONE,   /* delivered */
    RETRY_SOON,   /* a transient error */
    RETRY_BISECT, /* something in the batch was refused */
    RETRY_UNSURE, /* either of the two above */
    RETRY_SLOWLY, /* a fault in the configuration */
};

/* The texts quote nothing from the config or the response body, so they hold no secret. */
struct retry_verdict {
    enum retry_action action;
    char problem[400];
    const char *advice;
    bool may_be_firewall; /* the status may also be the answer to one event of the batch */
};

/* Without `accept_html`, a 2xx whose body is an HTML page is no success. */
struct retry_verdict retry_classify(const struct http_response *response, bool accept_html);

/* `failures` counts the consecutive failures before this one. `random` supplies the jitter. */
uint64_t retry_delay_ns(enum retry_action action, unsigned failures, int64_t retry_after_s,
                        uint32_t random);

#endif
