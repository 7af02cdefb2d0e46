/*
 * All that a session needs to go on after a restart, or to be ended without its game. It is stored
 * in the same transaction as each event, which is why no frame is reported twice.
 */
#ifndef DAEMON_SESSION_CHECKPOINT_H
#define DAEMON_SESSION_CHECKPOINT_H

#include <sys/types.h>

#include "daemon/report/account.h"
#include "daemon/session/keys.h"
#include "daemon/store/store.h"

/* A freeze that has had its `hang` event, on the monotonic clock. All zero is none. */
struct frozen {
    uint64_t frame; /* the last one before it */
    uint64_t since_ns;
    uint64_t seen_ns; /* when a daemon last saw it go on */
};

struct checkpoint {
    uid_t uid;
    char session_id[PROTO_UUID_SIZE];
    char app[PROTO_NAME_SIZE];
    char app_version[PROTO_NAME_SIZE];
    enum proto_source source;

    pid_t pid;
    uint64_t start_ticks;
    char boot_id[PROTO_UUID_SIZE];

    bool announced; /* session_start has had its turn */
    struct account account;
    uint32_t cuts;
    struct key_totals totals; /* at the last report */
    struct frozen frozen;

    char user_id[PROTO_TEXT_SIZE];
    char anonymous_id[PROTO_TEXT_SIZE];
    double sample_rate;
    enum proto_consent consent;
    uint32_t denials;
    uint64_t denied_through; /* frames up to this one are never reported */
};

static inline struct store_player checkpoint_player(const struct checkpoint *checkpoint)
{
    return (struct store_player){checkpoint->uid, checkpoint->app};
}

/* Adds what every `session_end` has, whether or not its game is still there. */
void checkpoint_describe_end(const struct checkpoint *checkpoint, const char *reason,
                             uint64_t frames_total, cJSON *properties);

/*
 * JSON, and part of the store's format. Members may be added, never changed: an unknown one is
 * ignored, and a missing one reads as 0 or "".
 */
ALLOCATES char *checkpoint_print(const struct checkpoint *checkpoint);
bool checkpoint_parse(struct checkpoint *checkpoint, uid_t uid, const char *json);

#endif
