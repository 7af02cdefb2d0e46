/* Reading what the daemon writes back. */
#include <hiccup.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "client/core/client.h"

#define DEFAULT_THRESHOLD_MS 50.0

/* How long hiccup_flush() sleeps between checks that the daemon and the session still exist. */
#define FLUSH_SLICE_NS (50 * NS_PER_MS)

static hiccup_family_stats family_stats(const struct proto_family *family)
{
    return (hiccup_family_stats){
        .frames = family->frames,
        .hiccups = family->hiccups,
        .min_ms = (double)family->min_ns / 1e6,
        .mean_ms = family->frames ? (double)family->sum_ns / family->frames / 1e6 : 0,
        .max_ms = (double)family->max_ns / 1e6,
    };
}

static hiccup_window_stats read_window(const struct proto_feedback *feedback)
{
    struct proto_window copies[2];
    uint64_t stamps[2] = {0, 0};
    for (int attempt = 0; attempt < 4 && !stamps[0] && !stamps[1]; attempt++)
        for (int i = 0; i < 2; i++)
            stamps[i] = proto_record_read(feedback->window[i], &copies[i], sizeof copies[i]);
    if (!stamps[0] && !stamps[1])
        return (hiccup_window_stats){.threshold_ms = DEFAULT_THRESHOLD_MS};

    const struct proto_window *window = &copies[stamps[1] > stamps[0]];
    return (hiccup_window_stats){
        .frames = window->present.frames,
        .played_ms = (double)window->present.sum_ns / 1e6,
        .threshold_ms = proto_to_double(window->threshold_ns) / 1e6,
        .cpu = family_stats(&window->cpu),
        .gpu = family_stats(&window->gpu),
        .present = family_stats(&window->present),
    };
}

int hiccup_window(hiccup_window_stats *out, size_t size)
{
    if (!out)
        return -EINVAL;
    memset(out, 0, size);
    struct session *session = session_acquire();
    if (!session)
        return -ENOTCONN;
    bool connected = link_check(session, clock_ns(CLOCK_MONOTONIC));
    if (connected) {
        hiccup_window_stats stats = read_window(&session->shm->feedback);
        memcpy(out, &stats, size < sizeof stats ? size : sizeof stats);
        session->shm->game.window_reads++;
    }
    session_release(session);
    return connected ? 0 : -ENOTCONN;
}

static void sleep_while_equal(proto_u32 *word, uint32_t value, uint64_t ns)
{
    /* SYS_futex takes two longs whatever the size of time_t. */
    const long timeout[2] = {0, (long)ns};
    int saved_errno = errno;
    syscall(SYS_futex, word, FUTEX_WAIT, value, timeout);
    errno = saved_errno;
}

/* If another thread is connecting, the flush waits to see what comes of it. */
static bool may_be_answered(struct session *session)
{
    struct link *link = &session->link;
    return link_probe(session) || link->connecting || link->connections != link->lost_connections;
}

static int flush(struct session *session, uint64_t deadline_ns)
{
    uint32_t ticket = ++session->shm->game.flushes;
    proto_u32 *done = &session->shm->feedback.flushes_done;
    if (!may_be_answered(session))
        return -ENOTCONN;
    link_wake(session);
    uint32_t connections = session->link.connections;

    for (bool slept = false;; slept = true) {
        uint32_t seen = proto_observe(done);
        if ((int32_t)(seen - ticket) >= 0)
            return 0;
        /* A flush survives a daemon restart, but gives up on a daemon that keeps disconnecting. */
        if (slept && (!(session->play & PLAY_RUNNING) || !may_be_answered(session) ||
                      session->link.connections - connections > 2))
            return -ENOTCONN;
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= deadline_ns)
            return -ETIMEDOUT;
        uint64_t left_ns = deadline_ns - now_ns;
        sleep_while_equal(done, seen, left_ns < FLUSH_SLICE_NS ? left_ns : FLUSH_SLICE_NS);
    }
}

int hiccup_flush(int timeout_ms)
{
    uint64_t deadline_ns =
        timeout_ms < 0 ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC) + (uint64_t)timeout_ms * NS_PER_MS;
    struct session *session = session_acquire();
    if (!session)
        return -ENOTCONN;
    int result = flush(session, deadline_ns);
    session_release(session);
    return result;
}
