/*
 * The player's answer on consent. Nothing outside this folder reads the game's answer or changes
 * ours; the rest of the daemon asks the functions below. The promise, and what keeps each part:
 *
 * 1. No frame played under a denial is ever reported, even after a later grant:
 *    consent_allows_frames().
 * 2. While a denial stands, no event or trace is made and the player's ids are not read:
 *    consent_allows_events().
 * 3. A denial stops delivery at once, and deletes all that is stored about the player:
 *    consent_update() holds delivery until consent_change_store() has been committed. Its one
 *    caller, read_player() in daemon/session/session.c, drops the ids and orphans in memory.
 * 4. A denial holds for every copy of the game, and for later runs, until a grant:
 *    `denials` in struct consent_registry.
 * 5. A denial made while no daemon ran still stops the backlog: consent_await_answer().
 * 6. Remote settings are fetched only for a player whose events may be sent:
 *    consent_allows_sending(). After a denial, read_player() cancels a fetch under way.
 *
 * The store remembers each answer. As a second line of defence, it neither takes nor hands out an
 * event of a player whom it has as denied, and it applies `require_consent` when events are sent.
 */
#ifndef DAEMON_CONSENT_CONSENT_H
#define DAEMON_CONSENT_CONSENT_H

#include "daemon/consent/player_set.h"
#include "daemon/deliver/deliver.h"
#include "daemon/store/queue.h"

/* What all sessions share. Set `store`, `queue` and `deliver`, and zero the rest. */
struct consent_registry {
    struct store *store;
    struct store_queue *queue;
    struct deliver *deliver;
    struct player_set denials;
    struct player_set grants; /* the stored ones; an entry in `denials` overrides one */
    bool closed;
};

/* Loads the answers from the store. Returns 0 or -errno. */
int consent_registry_open(struct consent_registry *registry);

/* Call it before the store's queue closes. Changes that are still queued may finish afterwards. */
void consent_registry_close(struct consent_registry *registry);

/* What is known of a 0.1.0 client whose count of denials may be ahead of its answer. */
struct consent_doubt {
    uint32_t settled_denials; /* the count when the answer was last known to be as new as it */
    uint32_t settled_cuts;    /* the game's `cuts` at that time */
    uint32_t denials;         /* the count that is in doubt */
    uint32_t locked_calls;    /* calls that take the client's lock, when the doubt began */
    uint64_t since_ns;        /* 0 while there is no doubt */
};

/* One session's consent. All zero is no answer. Checkpoints save the first three members. */
struct consent {
    enum proto_consent answer; /* the last one given in this run of the game */
    uint32_t denials;          /* the game's count of its denials, as last read */
    uint64_t denied_through;   /* the id of the last frame played under a denial */
    bool denied;               /* by this run, an earlier one, or another copy of the game */
    struct consent_doubt doubt;
};

static inline bool consent_allows_events(const struct consent *consent)
{
    return !consent->denied && consent->answer != PROTO_CONSENT_DENIED;
}

/* Whether the frames from `first_frame` on were all played after the last denial. */
static inline bool consent_allows_frames(const struct consent *consent, uint64_t first_frame)
{
    return first_frame > consent->denied_through;
}

/* Whether the daemon may use the network on this player's behalf, as of the last update. */
bool consent_allows_sending(const struct consent *consent, const struct consent_registry *registry,
                            const struct store_player *player, bool require_consent);

/* What one consent_update() has found. With both set, the denial came first. */
struct consent_change {
    bool denial;
    bool grant;
    uint32_t denials; /* the game's count at that time */
};

/*
 * For a session without a checkpoint. A denial deletes the checkpoints of all copies of a game, so
 * after a restart a copy's old grant would look new and undo it. This marks that grant as seen.
 */
void consent_resume(struct consent *consent, const struct consent_registry *registry,
                    const struct store_player *player, const struct proto_feedback *feedback);

/*
 * Reads the game's answer. Call it after reading `head`, the id of the game's last frame. Without
 * `may_grant`, a grant is left for a later call. The caller must pass a change on to the next two
 * functions, and drop what it holds of the player after a denial.
 */
struct consent_change consent_update(struct consent *consent, struct consent_registry *registry,
                                     const struct store_player *player,
                                     const struct proto_game *game, uint64_t head, bool may_grant);

/* In a job of the store's queue, before it stores anything else. Returns 0 or -errno. */
int consent_change_store(struct consent_change change, const struct store_player *player,
                         struct store *store);

/* On the loop, once that job is done. `feedback` is NULL if the game has gone. */
void consent_change_done(struct consent_change change, struct consent_registry *registry,
                         const struct store_player *player, struct proto_feedback *feedback,
                         bool committed);

/* Nothing of that game is sent between these calls, while it may reconnect with a denial. */
void consent_await_answer(struct consent_registry *registry, const char *app);
void consent_stop_awaiting(struct consent_registry *registry, const char *app);

#endif
