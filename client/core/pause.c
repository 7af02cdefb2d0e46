/* Pauses and cuts: which frames count, and where windows break. */
#include <hiccup.h>

#include "client/core/client.h"
#include "proto/ring.h"

#define DT_LATE_FRAMES 3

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

/* The next frame reuses the id of a frame that the pause discarded. Clear that frame's data. */
static void clear_discarded_frame(struct client *client)
{
    struct proto_session *shm = client->shm;
    uint64_t id = proto_peek(&shm->game.head) + 1;
    proto_gpu_erase(shm, id);

    proto_u64 *newest = shm->stalls[(proto_peek(&shm->game.stall_count) - 1) % PROTO_STALLS];
    struct proto_stall stall, none = {.frame = id};
    if (proto_record_read(newest, &stall, sizeof stall) && stall.frame == id)
        proto_record_write(newest, ++client->stall_writes, &none, sizeof none);
}

/* The caller holds the lock, in a session. */
static void apply_reasons(struct client *client, unsigned add, unsigned remove)
{
    struct proto_game *game = &client->shm->game;
    unsigned before = proto_peek(&game->pause_reasons), after = (before | add) & ~remove;
    if (after != before) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if ((before ^ after) & PROTO_PAUSE_LOADING)
            time_loading(game, after & PROTO_PAUSE_LOADING, now_ns);
        if (!before) {
            proto_publish(&client->epoch, 0);
            game->cuts++;
        }
        if (!after) {
            clear_discarded_frame(client);
            proto_publish(&game->resume_ns, now_ns);
            proto_publish(&client->epoch, client_next_serial());
        }
        proto_publish(&game->pause_reasons, after);
        link_wake(client);
    }
}

static void change_reasons(unsigned add, unsigned remove)
{
    struct client *client = client_lock();
    if (!client)
        return;
    apply_reasons(client, add, remove);
    client_unlock(client);
}

static void set_dt_running(bool running)
{
    struct client *client = client_create();
    if (!client)
        return;
    pthread_mutex_lock(&client->lock);
    client->dt_running = running;
    proto_publish(&client->dt_frames_left, running ? 0 : DT_LATE_FRAMES);
    client_unlock(client);
}

void pause_skip_frame(struct client *client)
{
    if (!proto_peek(&client->dt_frames_left) || !client_lock())
        return;
    if (client->dt_frames_left && --client->dt_frames_left == 0)
        apply_reasons(client, 0, PROTO_PAUSE_DT);
    client_unlock(client);
}

void pause_add(unsigned reasons)
{
    if (reasons & PROTO_PAUSE_DT)
        set_dt_running(true);
    change_reasons(reasons, 0);
}

void pause_remove(unsigned reasons)
{
    if (reasons & PROTO_PAUSE_DT)
        set_dt_running(false);
    change_reasons(0, reasons & ~PROTO_PAUSE_DT);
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
