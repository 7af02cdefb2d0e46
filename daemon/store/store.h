/*
 * One SQLite file that is both outbox and local history.
 *
 * Every call is thread-safe and may block on the disk, so never make one on the event loop. Those
 * that return int give 0 or -errno, and have logged the cause.
 */
#ifndef DAEMON_STORE_STORE_H
#define DAEMON_STORE_STORE_H

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "proto/session.h"

struct store;

enum store_mode {
    STORE_OWNER,  /* makes the folder and the file, and keeps other daemons out */
    STORE_EDITOR, /* the same, but keeps an older format, so that its release can still open it */
    STORE_READ_ONLY, /* changes nothing; -ENOENT if there is no store */
};

/*
 * On failure, `why` has a sentence for the user, and nothing was logged. For the owner, a damaged
 * file and a full or read-only disk are no failure: they are logged, and the store recovers.
 */
int store_open(struct store **out, const char *state_dir, enum store_mode mode, struct buffer *why);
void store_close(struct store *store);

/* Takes effect with the next event. It does not block. */
void store_set_limit(struct store *store, uint64_t max_bytes);

/* A player is one user of one game. */
struct store_player {
    uid_t uid;
    const char *app;
};

/*
 * For a denial that store_queue_close has given up. The next owner sends none of that player's
 * events, and stores the denial before anything else. It works on a full disk.
 */
void store_note_denial(struct store *store, const struct store_player *player);

/* ---- Writing: only inside a job of daemon/store/queue.h, which supplies the transaction ---- */

enum store_fate {
    STORE_DROP,    /* not kept at all */
    STORE_HISTORY, /* kept, and never sent */
    STORE_OUTBOX,
};

struct store_rules {
    bool has_endpoint;
    double sample_rate;          /* the lower of the config's and the game's */
    uint64_t max_events_per_day; /* 0 is no cap */
};

struct store_candidate {
    struct store_player player;
    struct store_rules rules;
    const char *own_anonymous_id; /* the game's, or NULL */
    bool urgent;                  /* a crash or a hang, for which the daily cap keeps room */
    int64_t unix_ms;
    bool is_minor; /* such events together get at most a quarter of the daily cap */
};

struct store_admission {
    enum store_fate fate;
    char anonymous_id[PROTO_TEXT_SIZE]; /* the game's own, or the one made for this player */
};

/* Applies consent, sampling and the daily cap to one event, and counts it toward the cap. */
int store_admit(struct store *store, const struct store_candidate *candidate,
                struct store_admission *out);

/* A new denial also deletes the player's records, id and checkpoints, and any damaged file. */
int store_set_consent(struct store *store, const struct store_player *player,
                      enum proto_consent consent);

enum store_kind {
    STORE_EVENT,
    STORE_TRACE, /* never sent, and listed apart from the events */
};

struct store_record {
    enum store_kind kind;
    enum store_fate fate;
    struct store_player player;
    const char *app_version;
    const char *session_id;
    const char *name; /* such as "performance_report" */
    int64_t unix_ms;
    const char *json; /* one object on one line: 32,000 bytes for an event, 4 MiB for a trace */
};

/* Past the size limit it evicts history first and then unsent events; see docs/store.md. */
int store_add(struct store *store, const struct store_record *record);

/* The state from which a session resumes after a restart. None is kept for a denied player. */
struct store_checkpoint {
    uid_t uid;
    const char *session_id;
    const char *json;   /* the store reads only its "app" */
    const void *frames; /* of the open window, at a clean stop; may be NULL */
    size_t frames_size;
};

int store_save_checkpoint(struct store *store, const struct store_checkpoint *checkpoint);
int store_drop_checkpoint(struct store *store, uid_t uid, const char *session_id);

/* ---- Reading ---- */

/* For start-up. What `visit` gets is valid during its call. */
int store_each_checkpoint(struct store *store,
                          void (*visit)(void *context, const struct store_checkpoint *checkpoint),
                          void *context);

/* Likewise, the players whose last answer on consent is `answer`. */
int store_each_player(struct store *store, enum proto_consent answer,
                      void (*visit)(void *context, const struct store_player *player),
                      void *context);

/*
 * Answers one of the tool's requests for that user; root's cover all users. On failure `out` says
 * why, and nothing was logged.
 *
 * {"command":"records", "kind":"event"|"trace", "after":ID, "app":, "app_version":, "session_id":,
 *  "name":, "since_ms":, "last":N}
 *     All but the command are optional. One page of about 1 MiB, oldest first, a line a record:
 *     "ID STATE JSON". STATE is waiting, delivered, rejected or local. Ask again after the last ID
 *     until a page is empty. "last", on the first request only, starts at the Nth newest match.
 *     The start of a session_id is enough.
 * {"command":"summary"}
 *     {"size_bytes":, "evicted_unsent":, "error":"while writes fail",
 *      "apps":[{"app":, "uid":, "waiting":, "delivered":, "rejected":, "local":,
 *               "consent":"unset"|"granted"|"denied", "sampled_out":BOOL, "capped":BOOL,
 *               "anonymous_id":, "user_id":}]}
 *     The ids are those of the newest event. Without one, only the store's own "anonymous_id" is
 *     given, if it has made one.
 * {"command":"forget", "app":}
 *     Deletes as a denial does, but leaves the consent as it is: {"deleted":N}
 */
int store_answer(struct store *store, uid_t uid, const cJSON *request, struct buffer *out);

/* ---- The outbox ---- */

/* Which waiting events belong to one destination. A denied player's never do. */
struct store_route {
    const char *app;           /* this game's; or with NULL, every game's but those in `except` */
    const char *const *except; /* ends with NULL; may be NULL */
    bool require_consent;      /* only those of players who have granted it */
};

/*
 * Visits waiting events with an id above `after_id`, oldest first, until `visit` returns false.
 * Ids only ever grow. `json` is valid during the call, which must not call the store.
 */
int store_each_waiting(struct store *store, const struct store_route *route, int64_t after_id,
                       bool (*visit)(void *context, int64_t id, const char *json, size_t size),
                       void *context);

enum store_outcome {
    STORE_DELIVERED,
    STORE_REJECTED, /* never sent again */
};

/* Marks the events in one transaction. Ids that were deleted meanwhile are ignored. */
int store_mark(struct store *store, const int64_t *ids, size_t count, enum store_outcome outcome);

#endif
