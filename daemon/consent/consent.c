#include "daemon/consent/consent.h"

int consent_registry_open(struct consent_registry *registry)
{
    return denials_load(&registry->denials, registry->store);
}

void consent_registry_close(struct consent_registry *registry)
{
    denials_free(&registry->denials);
    registry->closed = true;
}

static bool is_denied(const struct consent *consent, const struct consent_registry *registry,
                      const struct store_player *player)
{
    return consent->answer == PROTO_CONSENT_DENIED || denials_have(&registry->denials, player);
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

struct consent_change consent_update(struct consent *consent, struct consent_registry *registry,
                                     const struct store_player *player,
                                     const struct proto_game *game, uint64_t head, bool may_grant)
{
    /* The count reveals a denial that a grant has replaced since the last call. */
    uint32_t answer = proto_observe(&game->consent), denials = proto_observe(&game->denials);
    struct consent_change change = {.denials = denials};
    change.denial = consent->answer != PROTO_CONSENT_DENIED &&
                    (denials != consent->denials || answer == PROTO_CONSENT_DENIED);
    consent->denials = denials;
    if (change.denial) {
        consent->answer = PROTO_CONSENT_DENIED;
        denials_add(&registry->denials, player);
        deliver_hold(registry->deliver, player->app);
    }

    change.grant =
        may_grant && answer == PROTO_CONSENT_GRANTED && consent->answer != PROTO_CONSENT_GRANTED;
    if (consent->denied || is_denied(consent, registry, player)) {
        uint64_t last_denied = change.grant ? proto_observe(&game->consent_frame) : head;
        consent->denied_through = max_u64(consent->denied_through, last_denied);
    }
    if (change.grant) {
        consent->answer = PROTO_CONSENT_GRANTED;
        denials_remove(&registry->denials, player);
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
            denials_remove(&registry->denials, player);
        deliver_release(registry->deliver, player->app);
    }
    if (!change.grant || !committed)
        return;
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
