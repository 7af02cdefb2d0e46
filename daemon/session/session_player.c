/* What the player has said: their answer on consent, and their ids. */
#include "daemon/session/orphan.h"
#include "daemon/session/session.h"

/* By this run's answer, or by one from an earlier run or from another that is running. */
static bool is_denied(const struct session *session)
{
    struct store_player player = checkpoint_player(&session->state);
    return session->state.consent == PROTO_CONSENT_DENIED ||
           denials_have(&session->ingest->denials, &player);
}

void session_recall_grant(struct session *session)
{
    uint64_t stored_grant = proto_observe(&session->shm->feedback.stored_grant);
    if (!stored_grant || !is_denied(session))
        return;
    session->state.consent = PROTO_CONSENT_GRANTED;
    session->state.denials = (uint32_t)(stored_grant - 1);
}

static void read_consent(struct session *session, uint64_t head)
{
    const struct proto_game *game = &session->shm->game;
    struct checkpoint *state = &session->state;
    uint32_t consent = proto_observe(&game->consent), denials = proto_observe(&game->denials);
    bool denies = state->consent != PROTO_CONSENT_DENIED &&
                  (denials != state->denials || consent == PROTO_CONSENT_DENIED);
    state->denials = denials;
    if (denies)
        state->consent = PROTO_CONSENT_DENIED;

    /* A game that flips its answer without end must not grow the queue: end on a denial. */
    bool grants = consent == PROTO_CONSENT_GRANTED && state->consent != PROTO_CONSENT_GRANTED &&
                  outlet_has_room(session->outlet);
    if (session->denied || is_denied(session)) {
        state->user_id[0] = state->anonymous_id[0] = '\0';
        state->denied_through =
            max_u64(state->denied_through, grants ? proto_observe(&game->consent_frame) : head);
    }
    if (denies) {
        outlet_save_consent(session->outlet);
        orphans_forget(session->ingest, state->uid, state->app);
    }
    if (grants) {
        state->consent = PROTO_CONSENT_GRANTED;
        outlet_save_consent(session->outlet);
    }
    session->denied = is_denied(session);
}

void session_read_ids(struct session *session, uint64_t frame)
{
    struct checkpoint *state = &session->state;
    if (session->denied)
        return;
    keys_read_id(&session->keys, PROTO_TEXT_USER_ID, frame, state->user_id);
    keys_read_id(&session->keys, PROTO_TEXT_ANONYMOUS_ID, frame, state->anonymous_id);
}

void session_read_player(struct session *session, uint64_t head)
{
    read_consent(session, head);
    double rate = proto_to_double(proto_observe(&session->shm->game.sample_rate));
    session->state.sample_rate = rate >= 0 && rate <= 1 ? rate : 1;
    session_read_ids(session, UINT64_MAX);
}
