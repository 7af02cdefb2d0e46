/*
 * A writer laps a reader as fast as it can. Every frame must be read whole or counted as lost.
 * It needs only libc, so that it can be built for other architectures.
 */
#include <pthread.h>
#include <stdio.h>

#include "proto/ring.h"

#define MIN_READ 1000000U
#define MIN_LOST 20000U

static struct proto_session shm;
static atomic_bool enough;

/* Both halves of each word differ from frame to frame, so that a torn word shows too. */
static struct proto_frame frame_for(uint64_t id)
{
    uint64_t bits = id * UINT64_C(0x9e3779b97f4a7c15);
    return (struct proto_frame){bits, ~bits, bits + 1, bits + 2, bits + 3, (uint32_t)id, 1, bits};
}

static void *write_frames(void *unused)
{
    for (uint64_t id = 1; !enough; id++) {
        struct proto_frame frame = frame_for(id);
        proto_gpu_write(&shm, id, id % PROTO_MAX_TIME_NS);
        proto_ring_write(&shm, id, &frame);
    }
    return unused;
}

int main(void)
{
    pthread_t writer;
    if (pthread_create(&writer, NULL, write_frames, NULL) != 0)
        return 2;
    uint64_t read = 0, lost = 0, wrong = 0;
    while (read < MIN_READ || lost < MIN_LOST) {
        /* Start at the oldest slot, which is the one being overwritten. */
        uint64_t head = proto_observe(&shm.game.head), gpu_ns;
        for (uint64_t i = 0; head >= PROTO_RING_FRAMES && i < 64; i++) {
            uint64_t id = head - PROTO_RING_FRAMES + i * i / 4;
            struct proto_frame frame, expected = frame_for(id);
            bool whole = id && proto_ring_read(&shm, id, &frame);
            *(whole ? &read : &lost) += 1;
            wrong += whole && memcmp(&frame, &expected, sizeof frame) != 0;
            wrong += proto_gpu_read(&shm, id, &gpu_ns) && gpu_ns != id % PROTO_MAX_TIME_NS;
        }
    }
    enough = true;
    pthread_join(writer, NULL);

    /* At rest, the ring holds exactly its last 1024 frames. */
    struct proto_frame frame;
    uint64_t head = shm.game.head, held = 0;
    for (uint64_t back = 0; back < 2 * PROTO_RING_FRAMES && back < head; back++)
        held += proto_ring_read(&shm, head - back, &frame);
    printf("%zu-bit: %ju wrong, %ju held\n", 8 * sizeof(void *), (uintmax_t)wrong, (uintmax_t)held);
    return wrong || held != PROTO_RING_FRAMES;
}
