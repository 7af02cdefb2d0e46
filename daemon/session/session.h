/* One run of one game: its shared memory, read into windows and events. */
#ifndef DAEMON_SESSION_SESSION_H
#define DAEMON_SESSION_SESSION_H

#include <sys/socket.h>

#include "daemon/probes/probe_set.h"
#include "daemon/procfs/process.h"
#include "daemon/report/windower.h"
#include "daemon/session/store_writer.h"

#define SESSION_RECENT_FRAMES 240U

struct session {
    struct list link;
    struct ingest *ingest;
    struct mapping mapping;
    struct proto_session *shm;
    struct checkpoint state;
    struct outlet *outlet;
    struct windower windower;
    struct keys keys;
    struct probe_host host;
    struct probes probes;
    bool enabled;
    bool denied;     /* by the player, as of the last reading */
    bool superseded; /* a layer's, in a process that has a client of its own */
    const char *end_reason;

    /* When things last happened, on the monotonic clock. */
    uint64_t opened_ns;
    uint64_t now_ns; /* the reading under way */
    uint64_t last_frame_ns;
    uint64_t last_window_read_ns;
    uint64_t last_discard_saved_ns;
    uint64_t memory_read_ns;

    int64_t start_unix_ms;
    struct process_memory memory;
    uint64_t frames_total; /* the game's own count, as last read */
    uint32_t flushes;
    uint32_t window_reads;
    uint64_t window_stamp;

    /* For `hiccup top`. */
    uint64_t recent_ns[SESSION_RECENT_FRAMES];
    uint64_t recent_count;
    cJSON *last_report;
};

/* Returns NULL, or why the game is refused, to follow "it ". It reads no frame yet. */
const char *session_open(struct session **out, struct ingest *ingest, const struct ucred *peer,
                         int memory_fd);

/* Follows a reload. */
void session_configure(struct session *session);

/*
 * Reads all that is new. Returns NULL and how soon to read again, or what the game did wrong, and
 * then the session must be ended.
 */
const char *session_read(struct session *session, uint64_t *again_in_ns);

/* Renews `memory` if it is older than that. With 0, once in each reading of the ring. */
void session_read_memory(struct session *session, uint64_t max_age_ns);

/* Whether the game has said goodbye, or the session is otherwise due to be ended. */
bool session_is_over(const struct session *session);

/* These read once more and free the session. The next daemon goes on with a suspended one. */
void session_end(struct session *session);
void session_suspend(struct session *session);

/* ---- session_player.c ---- */

/* A denial deletes the checkpoints of all copies of a game. Their older grants must not undo it. */
void session_recall_grant(struct session *session);

/* Takes in consent, the sample rate and the ids. Call it after reading `head`. */
void session_read_player(struct session *session, uint64_t head);

/* Gives the events that follow the player's ids at that frame; with UINT64_MAX, the latest. */
void session_read_ids(struct session *session, uint64_t frame);

/* ---- session_events.c ---- */

extern const struct windower_hooks session_hooks;

/* Stores `session_start`, once. */
void session_announce(struct session *session);

/* The game's strings and gauges, as of that frame, and its memory. */
void session_sample(struct session *session, uint64_t frame, cJSON *keys, struct key_totals *totals,
                    cJSON *properties);

/* ---- session_status.c ---- */

/* This game in the answers to "status" and "live". The second leaves the statistics to be added. */
cJSON *session_status(const struct session *session);
cJSON *session_live(struct session *session);

#endif
