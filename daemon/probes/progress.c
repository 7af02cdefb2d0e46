#include "daemon/probes/progress.h"

#include "proto/ring.h"

/* Readings are a second apart at most, so an older timestamp comes from another time namespace. */
#define MAX_AGE_NS (2 * NS_PER_S)

bool progress_update(struct progress *progress, const struct probe_host *host, uint64_t now_ns)
{
    const struct proto_game *game = &host->shm->game;
    /* Ignore the time before the first frame, unless the game has already paused once. */
    bool playing =
        !proto_observe(&game->pause_reasons) && (host->last_frame || proto_peek(&game->cuts));
    uint64_t resume_ns = proto_peek(&game->resume_ns);
    if (playing && progress->playing && host->last_frame == progress->last_frame &&
        resume_ns == progress->resume_ns)
        return false;

    struct proto_frame frame;
    bool has_frame = host->last_frame && proto_ring_read(host->shm, host->last_frame, &frame);
    uint64_t since_ns = max_u64(has_frame ? frame.end_ns : 0, resume_ns);
    *progress = (struct progress){
        .playing = playing,
        .since_ns = now_ns - since_ns <= MAX_AGE_NS ? since_ns : now_ns,
        .last_frame = host->last_frame,
        .resume_ns = resume_ns,
    };
    return true;
}
