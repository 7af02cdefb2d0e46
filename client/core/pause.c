/* Pauses and cuts: which frames count, and where windows break. */
#include <hiccup.h>

#include "client/core/client.h"

_Static_assert(HICCUP_LOADING == PROTO_PAUSE_LOADING, "the protocol passes reasons through");

static void time_loading(struct proto_game *game, bool loading, uint64_t now_ns)
{
    if (loading) {
        proto_publish(&game->loading_since_ns, now_ns);
        game->loading_count++;
    } else {
        game->loading_ns += now_ns - proto_peek(&game->loading_since_ns);
    }
}

static void change_reasons(unsigned add, unsigned remove)
{
    struct client *client = client_lock();
    if (!client)
        return;
    struct proto_game *game = &client->shm->game;
    unsigned before = proto_peek(&game->pause_reasons), after = (before | add) & ~remove;
    if (after != before) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if ((before ^ after) & PROTO_PAUSE_LOADING)
            time_loading(game, after & PROTO_PAUSE_LOADING, now_ns);
        if (!before) {
            proto_publish(&client->run, 0);
            game->cuts++;
        }
        if (!after) {
            proto_publish(&game->resume_ns, now_ns);
            proto_publish(&client->run, client_unique());
        }
        proto_publish(&game->pause_reasons, after);
        link_wake(client);
    }
    client_unlock(client);
}

void pause_add(unsigned reasons)
{
    change_reasons(reasons, 0);
}

void pause_remove(unsigned reasons)
{
    change_reasons(0, reasons);
}

void hiccup_pause(unsigned reasons)
{
    pause_add(reasons & PROTO_PAUSE_PUBLIC);
}

void hiccup_resume(unsigned reasons)
{
    pause_remove(reasons & PROTO_PAUSE_PUBLIC);
}

void hiccup_end_window(void)
{
    struct client *client = proto_observe(&hiccup_client);
    if (proto_observe(&client->serial))
        client->shm->game.cuts++;
}
