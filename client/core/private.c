/* The interface of proto/private.h. */
#include "proto/private.h"
#include "client/core/client.h"

static const proto_u32 *session_serial(void)
{
    return &client_get()->serial;
}

static uint64_t last_frame(void)
{
    struct session *session = proto_observe(&client_get()->current);
    return session ? proto_observe(&session->shm->game.head) : 0;
}

static bool paused(void)
{
    struct session *session = proto_observe(&client_get()->current);
    return !session || !is_playing(proto_observe(&session->play));
}

static void wake(void)
{
    struct session *session = session_acquire();
    if (!session)
        return;
    link_wake(session);
    session_release(session);
}

static bool connected(void)
{
    struct session *session = session_acquire();
    if (!session)
        return false;
    bool result = link_check(session, clock_ns(CLOCK_MONOTONIC));
    session_release(session);
    return result;
}

static void session_id(char out[PROTO_UUID_SIZE])
{
    out[0] = '\0';
    struct session *session = session_acquire();
    if (!session)
        return;
    proto_uuid_format(session->shm->identity.session_id, out);
    session_release(session);
}

const struct hiccup_private hiccup_private_v1 = {
    .init = client_init,
    .session_serial = session_serial,
    .share = addon_share,
    .submit = frame_submit,
    .last_frame = last_frame,
    .paused = paused,
    .pause = pause_add,
    .resume = pause_remove,
    .wake = wake,
    .connected = connected,
    .session_id = session_id,
};
