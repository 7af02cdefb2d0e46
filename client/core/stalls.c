/*
 * hiccup_note_stall(). Any thread adds to a word for each cause, and the thread that ends the frame
 * moves the sums to shared memory. Each word names its epoch, so a pause voids what it holds.
 */
#include <hiccup.h>

#include "client/core/client.h"

/* The low bits hold an hour, and the others the epoch. */
#define TIME_BITS 42
#define TIME_MASK ((UINT64_C(1) << TIME_BITS) - 1)

static uint64_t epoch_tag(uint64_t epoch)
{
    return epoch / PLAY_CHANGE << TIME_BITS;
}

static uint64_t time_in_epoch(uint64_t word, uint64_t epoch)
{
    return (word & ~TIME_MASK) == epoch_tag(epoch) ? word & TIME_MASK : 0;
}

static void add_stall(struct session *session, proto_u64 *word, uint64_t ns)
{
    uint64_t seen = *word, sum;
    do {
        uint64_t epoch = session->play;
        if (!is_playing(epoch))
            return;
        uint64_t sum_ns = time_in_epoch(seen, epoch) + ns;
        sum = epoch_tag(epoch) | (sum_ns < TIME_MASK ? sum_ns : TIME_MASK);
    } while (!atomic_compare_exchange_weak(word, &seen, sum));
    session->has_stalls = true;
}

void hiccup_note_stall(int cause, uint64_t ns)
{
    if (cause <= PROTO_CAUSE_UNKNOWN || cause >= PROTO_CAUSES || ns > PROTO_MAX_TIME_NS)
        return;
    struct session *session = session_acquire();
    if (!session)
        return;
    add_stall(session, &session->stalls[cause], ns);
    session_release(session);
}

void stalls_publish(struct session *session, uint64_t epoch, uint64_t id)
{
    session->has_stalls = false;
    struct proto_stall stall = {.frame = id};
    for (size_t cause = 0; cause < PROTO_CAUSES; cause++)
        stall.ns[cause] = time_in_epoch(atomic_exchange(&session->stalls[cause], 0), epoch);

    struct proto_session *shm = session->shm;
    uint64_t count = proto_peek(&shm->game.stall_count);
    proto_record_write(shm->stalls[count % PROTO_STALLS], count + 1, &stall, sizeof stall);
    proto_publish(&shm->game.stall_count, count + 1);
}
