/*
 * Pauses and cuts: which frames count, and where windows break.
 *
 * A pause or a resume takes effect with one compare-and-swap of the session's `play`. What must
 * precede the next frame is done before that swap, in ways that do no harm if the swap then fails.
 */
#include <hiccup.h>

#include "client/core/client.h"

/* Values of `dt_frames_left`. */
#define DT_RUNNING UINT32_MAX
#define DT_LATE_FRAMES 3

_Static_assert(HICCUP_LOADING == PROTO_PAUSE_LOADING, "the protocol passes reasons through");

/* Cuts the window for a pause that has begun. If two threads both do, the second cut is spare. */
static void cut_if_due(struct session *session)
{
    uint64_t play = session->play;
    if (play & PLAY_CUT_DUE) {
        session->shm->game.cuts++;
        while (play & PLAY_CUT_DUE &&
               !atomic_compare_exchange_weak(&session->play, &play, play & ~PLAY_CUT_DUE))
            continue;
    }
}

/* The next frame reuses the id of a frame that the pause discarded. Clear that frame's GPU time. */
static void clear_discarded_frame(struct session *session, uint64_t paused)
{
    struct proto_session *shm = session->shm;
    proto_u64 *word = &shm->gpu[(shm->game.head + 1) % PROTO_GPU_WORDS];
    uint64_t seen = *word;
    if (session->play == paused)
        atomic_compare_exchange_strong(word, &seen, 0);
}

/* Copies the reasons to shared memory, and again if they have changed meanwhile. */
static void share_reasons(struct session *session)
{
    proto_u32 *word = &session->shm->game.pause_reasons;
    for (;;) {
        uint32_t shared = *word, reasons = session->play & PLAY_REASONS;
        if (shared == reasons)
            return;
        atomic_compare_exchange_strong(word, &shared, reasons);
    }
}

/* Returns false if another thread has changed `play` first. */
static bool try_change(struct session *session, unsigned add, unsigned remove)
{
    struct proto_game *game = &session->shm->game;
    /* Read before `play`, so that it is no later than the time of a change that overtakes ours. */
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t play = session->play, loading_since_ns = game->loading_since_ns;
    uint64_t before = play & PLAY_REASONS, after = (before | add) & ~remove & PLAY_REASONS;
    if (after == before)
        return true;
    if (play & PLAY_CUT_DUE) {
        cut_if_due(session);
        return false;
    }

    bool starts_loading = after & ~before & PROTO_PAUSE_LOADING;
    bool ends_loading = before & ~after & PROTO_PAUSE_LOADING;
    if (starts_loading)
        raise_to(&game->loading_since_ns, now_ns);
    if (!after) {
        clear_discarded_frame(session, play);
        raise_to(&game->resume_ns, now_ns);
    }
    uint64_t next = ((play & ~PLAY_REASONS) + PLAY_CHANGE) | after | (before ? 0 : PLAY_CUT_DUE);
    if (!atomic_compare_exchange_strong(&session->play, &play, next))
        return false;

    if (starts_loading)
        game->loading_count++;
    if (ends_loading && now_ns > loading_since_ns)
        game->loading_ns += now_ns - loading_since_ns;
    cut_if_due(session);
    share_reasons(session);
    link_wake(session);
    return true;
}

static void apply_reasons(struct session *session, unsigned add, unsigned remove)
{
    while (!try_change(session, add, remove))
        continue;
    /* The same change may have been made by a thread that has not got this far. */
    cut_if_due(session);
    share_reasons(session);
}

static void change_reasons(unsigned add, unsigned remove)
{
    struct session *session = session_acquire();
    if (!session)
        return;
    apply_reasons(session, add, remove);
    session_release(session);
}

void pause_for_dt(struct session *session)
{
    if (client_get()->dt_frames_left == DT_RUNNING)
        apply_reasons(session, PROTO_PAUSE_DT, 0);
}

void pause_skip_frame(struct session *session)
{
    proto_u32 *frames_left = &client_get()->dt_frames_left;
    uint32_t left = *frames_left;
    if (!(session->play & PROTO_PAUSE_DT) || left == DT_RUNNING)
        return;
    if (left > 1) {
        atomic_compare_exchange_strong(frames_left, &left, left - 1);
        return;
    }
    apply_reasons(session, 0, PROTO_PAUSE_DT);
    /* Another run may have started since `left` was read. */
    pause_for_dt(session);
}

void pause_add(unsigned reasons)
{
    if (reasons & PROTO_PAUSE_DT)
        client_get()->dt_frames_left = DT_RUNNING;
    change_reasons(reasons, 0);
}

void pause_remove(unsigned reasons)
{
    if (reasons & PROTO_PAUSE_DT)
        client_get()->dt_frames_left = DT_LATE_FRAMES;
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
    struct session *session = session_acquire();
    if (!session)
        return;
    session->shm->game.cuts++;
    session_release(session);
}
