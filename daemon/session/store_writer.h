/*
 * One session's way to the store. Events and traces are rendered on the store's thread. They wait
 * in memory while the disk is slow or full, up to these limits, past which frames count as lost.
 */
#ifndef DAEMON_SESSION_STORE_WRITER_H
#define DAEMON_SESSION_STORE_WRITER_H

#include "daemon/probes/profile/pending_trace.h"
#include "daemon/report/event.h"
#include "daemon/session/checkpoint.h"
#include "daemon/session/ingest.h"

#define QUEUE_MAX_BYTES (128 * MIB)
#define QUEUE_MAX_USER_BYTES (96 * MIB)
#define QUEUE_MAX_SESSION_BYTES (16 * MIB)

struct outlet;

/* It keeps both pointers until it is closed. `feedback` is NULL for a game that has gone. */
struct outlet *outlet_open(struct ingest *ingest, const struct checkpoint *state,
                           struct proto_feedback *feedback);
/* What it has queued is still stored. */
void outlet_close(struct outlet *outlet);

bool outlet_has_room(const struct outlet *outlet);
bool outlet_user_has_room(struct ingest *ingest, uid_t uid);

/* An event with the parts that all of this session's have. */
struct event outlet_new_event(const struct outlet *outlet, const char *name, int64_t unix_ms);

/*
 * Each of these stores the state as it is now, and the event with it unless that is NULL.
 * They take over the event. An urgent one is sent at once.
 */
void outlet_save(struct outlet *outlet, struct event *event, bool urgent);
void outlet_save_consent(struct outlet *outlet);
void outlet_save_window(struct outlet *outlet, const struct window *open);

/* Forgets the session instead. */
void outlet_finish(struct outlet *outlet, struct event *event, bool urgent);

/* Takes over a sealed trace. It is dropped rather than crowd out reports. */
void outlet_add_trace(struct outlet *outlet, struct pending_trace *trace);

/* Ends the game's hiccup_flush once all that is queued by now is stored. */
void outlet_answer_flush(struct outlet *outlet, uint32_t ticket);

#endif
