/*
 * Passes the player's consent and the sample rate to the daemon, which enforces them.
 *
 * The answer and the count of denials change together, as the one word that they share. A denial is
 * counted by the grant that replaces it. If it were counted at once, a 0.1.0 daemon, which reads
 * the answer and then the count, could see the old grant with the new count: "denied, then
 * granted".
 */
#include <hiccup.h>

#include "client/core/client.h"

_Static_assert(HICCUP_CONSENT_GRANTED == PROTO_CONSENT_GRANTED &&
                   HICCUP_CONSENT_DENIED == PROTO_CONSENT_DENIED,
               "the protocol passes answers through");
_Static_assert(offsetof(struct proto_game, consent) % 8 == 0 &&
                   offsetof(struct proto_game, denials) == offsetof(struct proto_game, consent) + 4,
               "the two share a word");

union consent {
    struct {
        uint32_t answer;
        uint32_t denials;
    };
    uint64_t word;
};

static proto_u64 *consent_word(struct proto_game *game)
{
    return (void *)&game->consent;
}

/* Returns whether the answer has changed. */
static bool deny(struct session *session)
{
    struct proto_game *game = &session->shm->game;
    union consent seen = {.word = *consent_word(game)}, next;
    if (seen.answer != PROTO_CONSENT_DENIED) {
        /* Cut the window, so that no report mixes frames from before and after a denial. */
        game->cuts++;
        raise_to(&game->consent_frame, game->head);
    }
    do {
        /* A repeated denial changes the word too, if that is needed to make an older grant fail. */
        bool overrules = seen.answer == PROTO_CONSENT_DENIED && session->grants_in_progress;
        next = (union consent){{PROTO_CONSENT_DENIED, seen.denials + overrules}};
    } while (!atomic_compare_exchange_weak(consent_word(game), &seen.word, next.word));
    return seen.answer != PROTO_CONSENT_DENIED;
}

/* Tries only once: an answer that another thread gives meanwhile is the later one, and stands. */
static bool grant(struct session *session)
{
    struct proto_game *game = &session->shm->game;
    session->grants_in_progress++;
    union consent seen = {.word = *consent_word(game)};
    bool changed = false, after_denial = seen.answer == PROTO_CONSENT_DENIED;
    if (seen.answer != PROTO_CONSENT_GRANTED) {
        if (after_denial)
            game->cuts++;
        raise_to(&game->consent_frame, game->head);
        union consent next = {{PROTO_CONSENT_GRANTED, seen.denials + after_denial}};
        changed = atomic_compare_exchange_strong(consent_word(game), &seen.word, next.word);
    }
    session->grants_in_progress--;
    return changed;
}

void hiccup_set_consent(int consent)
{
    if (consent != HICCUP_CONSENT_GRANTED && consent != HICCUP_CONSENT_DENIED)
        return;
    struct session *session = session_acquire();
    if (!session)
        return;
    bool changed = consent == HICCUP_CONSENT_DENIED ? deny(session) : grant(session);
    if (changed && link_probe(session))
        link_wake(session);
    session_release(session);
}

void hiccup_set_sample_rate(double rate)
{
    struct session *session = rate >= 0 && rate <= 1 ? session_acquire() : NULL;
    if (!session)
        return;
    proto_publish(&session->shm->game.sample_rate, proto_from_double(rate));
    session_release(session);
}
