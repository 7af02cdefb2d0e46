/*
 * Queues one session's events, traces and checkpoints for the store's thread, which renders them.
 * They wait in memory while the disk is slow or full, up to the limits below.
 */
#ifndef DAEMON_SESSION_STORE_WRITER_H
#define DAEMON_SESSION_STORE_WRITER_H

#include "common/base/list.h"
#include "daemon/probes/profile/pending_trace.h"
#include "daemon/remote/remote.h"
#include "daemon/session/checkpoint.h"
#include "daemon/store/queue.h"

#define QUEUE_MAX_BYTES (128 * MIB)
#define QUEUE_MAX_USER_BYTES (96 * MIB)
#define QUEUE_MAX_SESSION_BYTES (16 * MIB)

/* What the writers of all sessions share. */
struct store_writers {
    struct store_queue *queue;
    struct deliver *deliver;
    struct consent_registry *consent;
    const struct remote *remote;
    struct list open;
    struct list jobs;
    size_t queued_bytes;
};

void store_writers_init(struct store_writers *writers, struct store_queue *queue,
                        struct deliver *deliver, struct consent_registry *consent,
                        const struct remote *remote);
bool store_writers_have_room(struct store_writers *writers, uid_t uid);

/* Drops the queued events and traces of that user: of one game, or with NULL of all games. */
#define ANY_UID ((uid_t)-1)
void store_writers_forget(struct store_writers *writers, uid_t uid, const char *app);

struct store_writer;

/* Keeps all three pointers until it is closed. `feedback` is NULL for a game that has gone. */
struct store_writer *store_writer_open(struct store_writers *writers,
                                       const struct checkpoint *state,
                                       struct proto_feedback *feedback);
/* What it has queued is still stored. */
void store_writer_close(struct store_writer *writer);

bool store_writer_has_room(const struct store_writer *writer);

/*
 * Each of these queues the checkpoint as it is now, in one transaction with its argument. They take
 * over `event`, which may be NULL. An urgent event is sent at once.
 */
void store_writer_save(struct store_writer *writer, struct event *event, bool urgent);
void store_writer_save_consent(struct store_writer *writer, struct consent_change change);
void store_writer_save_window(struct store_writer *writer, const struct window *open);

/* Like store_writer_save(), but deletes the checkpoint. */
void store_writer_finish(struct store_writer *writer, struct event *event, bool urgent);

/* Takes over a sealed trace. It is dropped if it would take room that reports may need. */
void store_writer_add_trace(struct store_writer *writer, struct pending_trace *trace);

/* Lets the game's hiccup_flush() return once all that is queued by now is stored. */
void store_writer_answer_flush(struct store_writer *writer, uint32_t ticket);

#endif
