/* Passes the player's consent and the sample rate to the daemon, which enforces them. */
#include <hiccup.h>

#include "client/core/client.h"

_Static_assert(HICCUP_CONSENT_GRANTED == PROTO_CONSENT_GRANTED &&
                   HICCUP_CONSENT_DENIED == PROTO_CONSENT_DENIED,
               "the protocol passes answers through");

void hiccup_set_consent(int consent)
{
    if (consent != HICCUP_CONSENT_GRANTED && consent != HICCUP_CONSENT_DENIED)
        return;
    struct client *client = client_lock();
    if (!client)
        return;
    struct proto_game *game = &client->shm->game;
    if (proto_peek(&game->consent) != (uint32_t)consent) {
        /* Cut the window, so that no report mixes frames from before and after a denial. */
        if (consent == HICCUP_CONSENT_DENIED || proto_peek(&game->consent) == PROTO_CONSENT_DENIED)
            game->cuts++;
        proto_publish(&game->consent_frame, proto_peek(&game->head));
        if (consent == HICCUP_CONSENT_DENIED)
            game->denials++;
        proto_publish(&game->consent, (uint32_t)consent);
        if (link_probe(client))
            link_wake(client);
    }
    client_unlock(client);
}

void hiccup_set_sample_rate(double rate)
{
    struct client *client = proto_observe(&hiccup_client);
    if (proto_observe(&client->serial) && rate >= 0 && rate <= 1)
        proto_publish(&client->shm->game.sample_rate, proto_from_double(rate));
}
