/* The body of a request to the collector. */
#ifndef SERVER_COLLECT_BODY_H
#define SERVER_COLLECT_BODY_H

#include "common/base/buffer.h"
#include "server/collect/scan.h"

/* Before and after unpacking. */
#define MAX_BATCH_BYTES ((size_t)500 * KIB)
#define MAX_BATCH_EVENTS 2500

/* Unpacks gzip in place. Returns 0, -EMSGSIZE as soon as it passes MAX_BATCH_BYTES, or -EBADMSG. */
int body_unpack(struct buffer *body);

struct envelope {
    char *write_key; /* or NULL */
    char *sent_at;   /* or NULL */
    struct span *calls;
    size_t call_count;
};

/*
 * Reads a batch, or with `single` one call. The calls point into the body. Returns 0, -EMSGSIZE for
 * too many calls, or -EBADMSG. Either way the caller frees the envelope.
 */
int envelope_read(struct envelope *envelope, const struct buffer *body, bool single);
void envelope_free(struct envelope *envelope);

#endif
