/*
 * Checking an event's properties against common/events/fields.h. Anybody can forge an event, so no
 * value may be of a size that no game produces, and the values must agree with each other.
 */
#ifndef SERVER_COLLECT_PROPERTIES_H
#define SERVER_COLLECT_PROPERTIES_H

#include "server/store/store.h"

/* The bounds that real games can exceed, and that the settings therefore choose. */
struct plausible {
    double max_hiccups_ms; /* of all the hiccups in one event */
    double min_sample_rate;
};

/* `properties` is from json_parse_verbatim(). On failure `why` quotes nothing that was sent. */
bool properties_check(const cJSON *properties, const struct plausible *plausible,
                      char why[REFUSAL_SIZE]);

#endif
