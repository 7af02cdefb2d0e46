#include "daemon/consent/consent.h"

#include <stdio.h>
#include <stdlib.h>

/* Longer than a busy machine keeps a thread of the lowest priority from running. */
#define DOUBT_NS (3 * NS_PER_S)

int consent_registry_open(struct consent_registry *registry)
{
    int error = player_set_load(&registry->denials, registry->store, PROTO_CONSENT_DENIED);
    return error ? error
                 : player_set_load(&registry->grants, registry->store, PROTO_CONSENT_GRANTED);
}

void consent_registry_close(struct consent_registry *registry)
{
    player_set_free(&registry->denials);
    player_set_free(&registry->grants);
    registry->closed = true;
}

static bool is_denied(const struct consent *consent, const struct consent_registry *registry,
                      const struct store_player *player)
{
    return consent->answer == PROTO_CONSENT_DENIED || player_set_has(&registry->denials, player);
}

bool consent_allows_sending(const struct consent *consent, const struct consent_registry *registry,
                            const struct store_player *player, bool require_consent)
{
    return consent_allows_events(consent) &&
           (!require_consent || consent->answer == PROTO_CONSENT_GRANTED ||
            player_set_has(&registry->grants, player));
}

void consent_resume(struct consent *consent, const struct consent_registry *registry,
                    const struct store_player *player, const struct proto_feedback *feedback)
{
    uint64_t stored_grant = proto_observe(&feedback->stored_grant);
    if (!stored_grant || !is_denied(consent, registry, player))
        return;
    consent->answer = PROTO_CONSENT_GRANTED;
    consent->denials = (uint32_t)(stored_grant - 1);
}

static bool has_atomic_consent(const struct proto_game *game)
{
    const struct proto_session *shm = CONTAINER_OF(game, const struct proto_session, game);
    return shm->identity.features & PROTO_FEATURE_ATOMIC_CONSENT;
}

/*
 * A 0.1.0 client counts a denial before it publishes the answer. A grant beside a new count may
 * thus be the old one, in the middle of that denial. This says whether the denial has completed.
 */
static bool denial_is_complete(struct consent_doubt *doubt, const struct proto_game *game,
                               uint32_t denials)
{
    uint32_t locked_calls = proto_observe(&game->flushes) + proto_observe(&game->window_reads);
    if (!doubt->since_ns || doubt->denials != denials) {
        doubt->denials = denials;
        doubt->locked_calls = locked_calls;
        doubt->since_ns = monotonic_ns();
    }
    /* The denial held the client's lock, so a later call that took the lock is proof. */
    if (locked_calls != doubt->locked_calls)
        return true;
    /* Otherwise both the denial and a grant must have cut the window, and had time to finish. */
    return proto_observe(&game->cuts) - doubt->settled_cuts >= 2 &&
           (proto_observe(&game->said_goodbye) || monotonic_ns() - doubt->since_ns >= DOUBT_NS);
}

/* Reads the answer and the count of denials. A grant that may be out of date reads as no answer. */
static uint32_t read_answer(struct consent *consent, const struct proto_game *game,
                            uint32_t *denials)
{
    struct consent_doubt *doubt = &consent->doubt;
    uint32_t cuts = proto_observe(&game->cuts), before = proto_observe(&game->denials);
    bool granted_before = consent->answer == PROTO_CONSENT_GRANTED && before == consent->denials;
    bool settled = has_atomic_consent(game) || granted_before || before == doubt->settled_denials ||
                   denial_is_complete(doubt, game, before);
    uint32_t answer = proto_observe(&game->consent);
    *denials = proto_observe(&game->denials);
    if (*denials != before || (!settled && answer != PROTO_CONSENT_DENIED))
        return answer == PROTO_CONSENT_GRANTED ? PROTO_CONSENT_UNSET : answer;
    *doubt = (struct consent_doubt){.settled_denials = before, .settled_cuts = cuts};
    return answer;
}

struct early_denial {
    struct store_job base;
    uid_t uid;
    char app[PROTO_NAME_SIZE];
};

static int run_early_denial(struct store_job *base, struct store *store)
{
    const struct early_denial *job = CONTAINER_OF(base, struct early_denial, base);
    return store_set_consent(store, &(struct store_player){job->uid, job->app},
                             PROTO_CONSENT_DENIED);
}

static void free_early_denial(struct store_job *base, bool committed)
{
    (void)committed;
    free(CONTAINER_OF(base, struct early_denial, base));
}

/*
 * On a disk that is full of the player's unsent events, the jobs ahead of a denial wait for room
 * that only the denial can make. So it is also stored ahead of them. It is still stored in its
 * turn, since one of those jobs may be a grant.
 */
static void store_denial_early(struct store_queue *queue, const struct store_player *player)
{
    struct early_denial *job = xcalloc(1, sizeof *job);
    job->base = (struct store_job){.run = run_early_denial, .done = free_early_denial};
    job->uid = player->uid;
    snprintf(job->app, sizeof job->app, "%s", player->app);
    store_queue_add_urgent(queue, &job->base);
}

struct consent_change consent_update(struct consent *consent, struct consent_registry *registry,
                                     const struct store_player *player,
                                     const struct proto_game *game, uint64_t head, bool may_grant)
{
    /* The count reveals a denial that a grant has replaced since the last call. */
    uint32_t denials, answer = read_answer(consent, game, &denials);
    struct consent_change change = {.denials = denials};
    change.denial = consent->answer != PROTO_CONSENT_DENIED &&
                    (denials != consent->denials || answer == PROTO_CONSENT_DENIED);
    consent->denials = denials;
    if (change.denial) {
        consent->answer = PROTO_CONSENT_DENIED;
        player_set_add(&registry->denials, player);
        deliver_hold(registry->deliver, player->app);
        store_denial_early(registry->queue, player);
    }

    change.grant =
        may_grant && answer == PROTO_CONSENT_GRANTED && consent->answer != PROTO_CONSENT_GRANTED;
    if (consent->denied || is_denied(consent, registry, player)) {
        uint64_t last_denied = change.grant ? proto_observe(&game->consent_frame) : head;
        consent->denied_through = max_u64(consent->denied_through, last_denied);
    }
    if (change.grant) {
        consent->answer = PROTO_CONSENT_GRANTED;
        player_set_remove(&registry->denials, player);
    }
    consent->denied = is_denied(consent, registry, player);
    return change;
}

int consent_change_store(struct consent_change change, const struct store_player *player,
                         struct store *store)
{
    int error = change.denial ? store_set_consent(store, player, PROTO_CONSENT_DENIED) : 0;
    if (!error && change.grant)
        error = store_set_consent(store, player, PROTO_CONSENT_GRANTED);
    return error;
}

void consent_change_done(struct consent_change change, struct consent_registry *registry,
                         const struct store_player *player, struct proto_feedback *feedback,
                         bool committed)
{
    if (change.denial && !committed && registry->closed) {
        /* The player's events are still in the store, so delivery stays held until we exit. */
        store_note_denial(registry->store, player);
    } else if (change.denial) {
        /* The store refuses only a new game past the user's limit. That bounds our set too. */
        if (!committed)
            player_set_remove(&registry->denials, player);
        deliver_release(registry->deliver, player->app);
    }
    if (!change.grant || !committed)
        return;
    if (!registry->closed)
        player_set_add(&registry->grants, player);
    deliver_notify(registry->deliver, player->app, false);
    if (feedback)
        proto_publish(&feedback->stored_grant, (uint64_t)change.denials + 1);
}

void consent_await_answer(struct consent_registry *registry, const char *app)
{
    deliver_hold(registry->deliver, app);
}

void consent_stop_awaiting(struct consent_registry *registry, const char *app)
{
    deliver_release(registry->deliver, app);
}
