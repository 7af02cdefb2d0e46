/* The interface of proto/private.h. */
#include "proto/private.h"
#include "client/core/client.h"

static const proto_u32 *session_serial(void)
{
    struct client *client = client_create();
    return client ? &client->serial : NULL;
}

static void *share(uint32_t addon, size_t size)
{
    struct client *client = addon < PROTO_ADDONS ? client_lock() : NULL;
    if (!client)
        return NULL;
    struct segment *segment = &client->addons[addon];
    if (!segment->memory) {
        struct caller caller = caller_save();
        segment->memory = descriptor_map_new(&segment->file, NULL, size);
        segment->size = size;
        link_attach(client);
        caller_restore(caller);
    }
    void *memory = segment->size == size ? segment->memory : NULL;
    client_unlock(client);
    return memory;
}

static uint64_t last_frame(void)
{
    struct client *client = proto_observe(&hiccup_client);
    return proto_observe(&client->serial) ? proto_observe(&client->shm->game.head) : 0;
}

static bool paused(void)
{
    struct client *client = proto_observe(&hiccup_client);
    return !proto_observe(&client->epoch);
}

static void wake(void)
{
    struct client *client = client_lock();
    if (!client)
        return;
    link_wake(client);
    client_unlock(client);
}

static bool connected(void)
{
    struct client *client = client_lock();
    if (!client)
        return false;
    bool result = link_check(client, clock_ns(CLOCK_MONOTONIC));
    client_unlock(client);
    return result;
}

static void session_id(char out[PROTO_UUID_SIZE])
{
    out[0] = '\0';
    struct client *client = client_lock();
    if (!client)
        return;
    proto_uuid_format(client->shm->identity.session_id, out);
    client_unlock(client);
}

const struct hiccup_private hiccup_private_v1 = {
    .init = client_init,
    .session_serial = session_serial,
    .share = share,
    .submit = frame_submit,
    .last_frame = last_frame,
    .paused = paused,
    .pause = pause_add,
    .resume = pause_remove,
    .wake = wake,
    .connected = connected,
    .session_id = session_id,
};
