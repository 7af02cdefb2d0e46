/* Reading a game's recent sessions from the store, for the rules. */
#ifndef SERVER_ALERTS_READING_H
#define SERVER_ALERTS_READING_H

#include "server/alerts/rules.h"
#include "server/api/catalog.h"

/* As the alerts' JSON and their text name a rate, and the measures that it is made of. */
struct rate_rule {
    const char *name;
    const char *label;
    enum measure sum;
    enum measure per;
    double sum_scale;
    double per_scale;
};

extern const struct rate_rule rate_rules[RATES];

struct reading {
    struct recent recent;
    struct catalog catalog;
    const struct history **histories; /* of each of the stutters in `recent` */
    struct version_witnesses {
        struct witnesses of_hiccups; /* in windows */
        struct witnesses of_stutters;
        struct witnesses of_named_stutters;
    } * witnesses; /* for each of the versions in `recent` */
};

/* Reads the sessions that started at least `delay` before `now_ms`. The call must outlive it. */
void reading_make(struct reading *reading, struct call *call, int64_t now_ms);
void reading_free(struct reading *reading);

#endif
