/*
 * Whether one group of players has a higher rate than another. The test may be repeated as often as
 * wanted while the groups grow. docs/server-alerts.md has the method.
 */
#ifndef SERVER_ALERTS_EVIDENCE_H
#define SERVER_ALERTS_EVIDENCE_H

#include "common/base/base.h"

/* With fewer players on a side, no difference is significant. */
#define MIN_PLAYERS 20

/* A rate as its two terms, such as hiccups per seconds played. */
struct ratio {
    double sum;
    double per;
};

/* One ratio for each player. */
struct ratios {
    struct ratio *items;
    size_t count;
};

struct contrast {
    double before; /* NaN if no player gives it */
    double after;
    bool is_higher; /* `after` is higher beyond chance */
};

/* Both functions limit each player's weight, so that a few forged players move a rate little. */
struct contrast evidence_contrast(struct ratios before, struct ratios after);
double evidence_rate(struct ratios players);

#endif
