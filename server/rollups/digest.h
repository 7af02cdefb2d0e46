/* What one event adds to the rollups, in whatever store. */
#ifndef SERVER_ROLLUPS_DIGEST_H
#define SERVER_ROLLUPS_DIGEST_H

#include "server/store/query.h"

struct digest {
    char *names[DIMENSIONS]; /* "" for none. See stack_name_decode() for a stack's. */
    const char *end_reason;  /* "" for none; it points into the event */
    double sample_rate;
    uint32_t report_index; /* UINT32_MAX if it has none */

    struct amounts whole;
    size_t scene_count; /* 0 unless the scene changed within the window */
    struct scene_part {
        char *name;
        struct amounts amounts;
    } * scenes;

    struct hiccup_sum hiccups; /* of a `hiccup` event, into which it points */

    bool has_moment;
    struct moment moment; /* without its scene and stack, which are in `names` */
};

void digest_make(struct digest *digest, const struct event *event);
void digest_free(struct digest *digest);

/* What a store knows a game's messageId by. Returns false if SHA-256 is not available. */
bool message_hash(const char *app, const char *message_id, uint64_t hash[2]);

/* Sets the texts of a stack from its name. They point into the result, which the caller deletes. */
cJSON *stack_name_decode(const char *name, struct hiccup_sum *texts);

#endif
