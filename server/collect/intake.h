/* From the JSON of Segment's calls to a batch for the store. */
#ifndef SERVER_COLLECT_INTAKE_H
#define SERVER_COLLECT_INTAKE_H

#include "server/collect/scan.h"
#include "server/store/store.h"

#define MAX_EVENT_BYTES ((size_t)32 * KIB)

/* Set the first members and `batch.app`, and zero the rest. */
struct intake {
    const struct settings *settings;
    int64_t received_ms;
    const char *sent_at; /* the batch's, for events without their own; or NULL */
    /*
     * The events come from the operator, who needs no max_hiccup_time or min_sample_rate, and
     * were not sent just now.
     */
    bool imported;

    struct batch batch;
    size_t invalid;
    size_t ignored; /* not hiccup's */
};

/* Adds one call to the batch, as an event or a refusal. Returns NULL, or why it is invalid. */
const char *intake_add(struct intake *intake, struct span call);

/* Frees the batch's events and refusals, and leaves it ready for more. */
void intake_clear(struct intake *intake);

#endif
