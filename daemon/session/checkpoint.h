/*
 * All that a session needs to go on after a restart, or to be ended without its game. It is stored
 * in the same transaction as each event, which is why no frame is reported twice.
 */
#ifndef DAEMON_SESSION_CHECKPOINT_H
#define DAEMON_SESSION_CHECKPOINT_H

#include <sys/types.h>

#include "daemon/consent/consent.h"
#include "daemon/probes/probe.h"
#include "daemon/report/account.h"
#include "daemon/report/event.h"
#include "daemon/session/keys.h"

struct checkpoint {
    uid_t uid;
    char session_id[PROTO_UUID_SIZE];
    char app[PROTO_NAME_SIZE];
    char app_version[PROTO_NAME_SIZE];
    enum proto_source source;
    char launch_id[PROTO_UUID_SIZE]; /* of the `hiccup run` that started the game, or "" */

    pid_t pid;
    uint64_t start_ticks;
    char boot_id[PROTO_UUID_SIZE];

    bool announced; /* session_start was queued, or left out on purpose */
    struct account account;
    uint32_t cuts;
    struct key_totals totals; /* at the last report */
    struct reported_hang hang;

    char user_id[PROTO_TEXT_SIZE];
    char anonymous_id[PROTO_TEXT_SIZE];
    double sample_rate;
    struct consent consent;
};

static inline struct store_player checkpoint_player(const struct checkpoint *checkpoint)
{
    return (struct store_player){checkpoint->uid, checkpoint->app};
}

/* An event with the properties and the context that all events of this session have. */
struct event checkpoint_new_event(const struct checkpoint *checkpoint,
                                  const struct machine *machine, enum event_type type,
                                  int64_t unix_ms);

/* Adds the properties that every `session_end` has, whether or not its game is still there. */
void checkpoint_describe_end(const struct checkpoint *checkpoint, const char *reason,
                             uint64_t frames_total, cJSON *properties);

/*
 * JSON, and part of the store's format. Members may be added, never changed: an unknown one is
 * ignored, and a missing one reads as 0 or "".
 */
ALLOCATES char *checkpoint_print(const struct checkpoint *checkpoint);
bool checkpoint_parse(struct checkpoint *checkpoint, uid_t uid, const char *json);

#endif
