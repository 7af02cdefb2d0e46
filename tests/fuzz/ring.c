/* Any contents of a session's and its add-ons' memory, changing while the daemon reads it. */
#include "proto/ring.h"
#include "daemon/session/session.h"
#include "tests/fuzz/harness.h"

static void write_word(struct input *input, const struct memory *memory, size_t from, size_t size)
{
    size_t index = (size_t)(take(input, 1 + take(input, 1) % 3) % (size / 8));
    ((uint64_t *)((char *)memory->bytes + from))[index] = take(input, 1 + take(input, 1) % 8);
}

static void write_frames(struct input *input, struct proto_session *shm)
{
    struct proto_frame frame = {
        .cpu_ns = take(input, 4),
        .interval_ns = take(input, 4),
        .wait_ns = take(input, 4),
        .end_ns = monotonic_ns(),
        .target_fps = shm->game.target_fps,
        .cuts = shm->game.cuts,
    };
    for (uint64_t count = take(input, 1) % 20; count; count--) {
        proto_ring_write(shm, shm->game.head + 1, &frame);
        if (frame.cpu_ns & 1)
            proto_gpu_write(shm, shm->game.head, frame.wait_ns);
    }
}

static void read_and_check(void)
{
    connections_serve_games(&ingest.connections);
    LIST_EACH (struct session, session, &ingest.sessions.running) {
        const struct windower *windower = &session->windower;
        uint64_t frames = account_frames(&session->state.account);
        for (const struct window *window = windower->oldest_closed; window; window = window->next)
            frames += window_frames(window) + window->lost + window->invalid;
        const struct window *open = windower->open;
        assert(frames + window_frames(open) + open->lost + open->invalid == session->frames_total);
        cJSON_Delete(session_live(session));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    int fd = connect_to_daemon();
    struct memory session = session_memory_open(), addon = memory_open(ADDON_BYTES);
    proto_send(fd, PROTO_HELLO, 0, NULL, session.fd);

    for (int steps = 0; input.size && steps < 200; steps++) {
        size_t keys_at = offsetof(struct proto_session, keys);
        switch (take(&input, 1) % 8) {
        case 0:
            write_word(&input, &session, 0, offsetof(struct proto_session, ring));
            break;
        case 1:
            write_word(&input, &session, 0, session.size);
            break;
        case 2:
            write_word(&input, &session, keys_at, session.size - keys_at);
            break;
        case 3:
        case 4:
            write_word(&input, &addon, 0, addon.size);
            break;
        case 5:
            proto_send(fd, PROTO_ATTACH, (uint32_t)take(&input, 1) % 8, NULL, addon.fd);
            break;
        case 6:
            write_frames(&input, session.bytes);
            break;
        default:
            read_and_check();
        }
    }
    disconnect_from_daemon(fd);
    memory_close(&session);
    memory_close(&addon);
    return 0;
}
