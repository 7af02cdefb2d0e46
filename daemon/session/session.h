/* One run of one game: its shared memory, read into windows and events. */
#ifndef DAEMON_SESSION_SESSION_H
#define DAEMON_SESSION_SESSION_H

#include <sys/socket.h>

#include "daemon/procfs/process.h"
#include "daemon/report/windower.h"
#include "daemon/session/orphan.h"
#include "daemon/session/probe_set.h"
#include "daemon/session/reports.h"
#include "daemon/session/string_tracker.h"

#define SESSION_RECENT_FRAMES 240U

/* The running sessions, and what they share. The owner sets all but `ending`. */
struct sessions {
    uv_loop_t *loop;
    struct machine *machine;
    struct unwinder *unwinder;
    struct consent_registry *consent;
    struct remote *remote;
    struct store_writers *writers;
    struct orphans *orphans;
    struct list running;

    /* Sessions whose game has gone, while a probe holds back their last events. */
    struct session *ending;
    void (*ending_done)(void *context); /* one of them has queued its `session_end` */
    void *ending_context;
};

/* Gives the running sessions the settings in force, after a reload or a fetch. */
void sessions_configure(struct sessions *sessions);

/* Ends the `ending` sessions without waiting. Call it before the store's queue closes. */
void sessions_close(struct sessions *sessions);

struct session {
    struct list link;
    struct session *next_ending;
    struct sessions *sessions;
    struct mapping mapping;
    struct proto_session *shm;
    struct checkpoint state;
    struct store_writer *writer;
    struct windower windower;
    struct reports reports;
    uv_timer_t timer; /* runs while a window is held */
    struct keys keys;
    struct string_tracker string_tracker;
    struct probe_host host;
    struct probes probes;
    bool enabled;
    bool needs_settings; /* the game has started, and its remote settings were not asked for yet */
    bool superseded;     /* a layer's session, in a process that also links the client */
    const char *end_reason;

    /* When things last happened, on the monotonic clock. */
    uint64_t opened_ns;
    uint64_t now_ns; /* the reading under way, or else the last one */
    uint64_t last_frame_ns;
    uint64_t last_window_read_ns;
    uint64_t last_discard_saved_ns;
    uint64_t memory_read_ns;

    /* The next regular reading. From `put_off_until_ns` on, any other wake-up brings one too. */
    uint64_t regular_read_ns;
    uint64_t put_off_until_ns;

    int64_t start_unix_ms;
    struct process_memory memory;
    uint64_t frames_total; /* the game's own count, as last read */
    uint64_t played_ns;    /* in all frames read so far */
    uint32_t flushes;
    uint32_t window_reads;
    uint64_t window_stamp;

    /* For `hiccup top`. */
    uint64_t recent_ns[SESSION_RECENT_FRAMES];
    uint64_t recent_count;
    cJSON *last_report;
};

/* Returns NULL, or why the game is refused: words to log after "it ". Reads no frame yet. */
const char *session_open(struct session **out, struct sessions *sessions, const struct ucred *peer,
                         int memory_fd);

/*
 * Reads all that is new in the shared memory, and says how soon to read again. Returns NULL, or the
 * protocol violation, after which the caller must end the session.
 */
const char *session_read(struct session *session, uint64_t *again_in_ns);

/*
 * For when that delay is over. Returns true, with the next delay, if the reading can wait. This
 * costs far less than session_read().
 */
bool session_put_off_read(struct session *session, uint64_t *again_in_ns);

/* Whether the game has said goodbye, or the session is otherwise due to be ended. */
bool session_is_over(const struct session *session);

/* Checks on the loop's next turn whether a held window can be released. */
void session_advance_soon(struct session *session);

/*
 * Both read the ring once more and take the session over. A session that ends may first wait up to
 * PROBE_HICCUP_WAIT_NS for a stack. The next daemon resumes a suspended one.
 */
void session_end(struct session *session);
void session_suspend(struct session *session);

/* This game's object in the answer to "status", and to "live" less the window's statistics. */
cJSON *session_status(const struct session *session);
cJSON *session_live(struct session *session);

#endif
