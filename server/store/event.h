/* One of hiccup's events, as the collector hands it to the store. */
#ifndef SERVER_STORE_EVENT_H
#define SERVER_STORE_EVENT_H

#include "common/base/json.h"
#include "common/events/fields.h"

#define MS_PER_DAY INT64_C(86400000)

/*
 * It has been validated: each property of common/events/fields.h that it has is of the right type
 * and plausible, also within `frame_parts`, and its histograms and stacks decode. Any property but
 * `session_id` may be absent. All text is UTF-8.
 */
struct event {
    enum event_type type;
    int64_t time_ms; /* corrected for the sender's clock, as is the `timestamp` below */
    cJSON *row;      /* see common/events/row.h */
    char *text;      /* its JSON, as `hiccup events --json` prints it */

    /* These point into `row`. */
    const char *message_id;
    const char *session_id;
    const char *anonymous_id; /* "" if it has none */
    const char *user_id;      /* likewise */
};

#endif
