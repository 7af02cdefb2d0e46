#include "daemon/session/store_writer.h"

#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/report/saved_window.h"

/* Upper estimates of the memory of an event's JSON tree, and of each of the game's keys in it. */
#define EVENT_BYTES (6 * KIB)
#define KEY_BYTES 512U

struct store_writer {
    struct list link;
    struct store_writers *writers;
    uid_t uid;
    const struct checkpoint *state; /* NULL once closed */
    struct proto_feedback *feedback;
    struct write_job *newest; /* NULL while nothing is queued */
    size_t queued_bytes;
    uint64_t receipts;
};

/* One job for the store's thread, with copies of all that it reads. */
struct write_job {
    struct store_job base;
    struct checkpoint state;
    bool ends_session;
    struct buffer open_window;
    struct consent_change consent;
    struct event event; /* none if its `properties` is NULL */
    /* Kept for retries: a failed commit may have stored them. */
    char message_id[PROTO_UUID_SIZE];
    char hiccup_message_ids[EVENT_MAX_HICCUPS][PROTO_UUID_SIZE];
    struct store_rules rules;
    bool urgent;
    struct pending_trace *trace;
    bool to_send;
    atomic_bool forgotten; /* set by the loop at any time */

    /* Only the loop uses these. */
    struct list link;
    struct store_writer *writer;
    size_t size_bytes;
    bool answers_flush;
    uint32_t flush_ticket;
};

/* ---- On the store's thread ---- */

static struct store_record record_of(const struct write_job *job)
{
    return (struct store_record){
        .player = checkpoint_player(&job->state),
        .app_version = job->state.app_version,
        .session_id = job->state.session_id,
    };
}

static int admit(const struct write_job *job, struct store *store, enum event_type type,
                 struct store_admission *admission)
{
    const struct checkpoint *state = &job->state;
    struct store_candidate candidate = {
        .player = checkpoint_player(state),
        .rules = job->rules,
        .own_anonymous_id = state->anonymous_id[0] ? state->anonymous_id : NULL,
        .urgent = job->urgent && type != EVENT_HICCUP,
        .is_minor = type == EVENT_HICCUP || type == EVENT_CUT_REPORT,
        .unix_ms = job->event.unix_ms,
    };
    return store_admit(store, &candidate, admission);
}

/* Frees `json`. */
static int add_event(struct write_job *job, struct store *store, enum event_type type,
                     enum store_fate fate, char *json)
{
    struct store_record record = record_of(job);
    record.kind = STORE_EVENT;
    record.fate = fate;
    record.name = EVENT_NAME(type);
    record.unix_ms = job->event.unix_ms;
    record.json = json;
    job->to_send |= fate == STORE_OUTBOX;
    int error = store_add(store, &record);
    free(json);
    return error;
}

static int store_hiccup(struct write_job *job, struct store *store, unsigned index)
{
    struct store_admission admission;
    int error = admit(job, store, EVENT_HICCUP, &admission);
    if (error || admission.fate == STORE_DROP)
        return error;
    struct event_ids ids = {job->hiccup_message_ids[index], admission.anonymous_id,
                            job->state.user_id};
    return add_event(job, store, EVENT_HICCUP, admission.fate,
                     event_render_hiccup(&job->event, index, &ids));
}

/*
 * The event is admitted before its `hiccup` events, so that they cannot take its place under the
 * daily cap. It is stored after them, so that `session_end` is a session's last event.
 */
static int store_event(struct write_job *job, struct store *store)
{
    struct event *event = &job->event;
    struct store_admission admission;
    int error = admit(job, store, event->type, &admission);
    if (error || admission.fate == STORE_DROP)
        return error;
    for (unsigned i = 0; i < event->hiccup_count && !error; i++)
        error = store_hiccup(job, store, i);
    if (error)
        return error;
    struct event_ids ids = {job->message_id, admission.anonymous_id, job->state.user_id};
    return add_event(job, store, event->type, admission.fate, event_render(event, &ids));
}

static int store_trace(const struct write_job *job, struct store *store)
{
    char *json = pending_trace_write(job->trace);
    struct store_record record = record_of(job);
    record.kind = STORE_TRACE;
    record.fate = STORE_HISTORY;
    record.name = "trace";
    record.unix_ms = unix_ms();
    record.json = json;
    int error = store_add(store, &record);
    free(json);
    return error;
}

static int store_state(const struct write_job *job, struct store *store)
{
    const struct checkpoint *state = &job->state;
    if (job->ends_session)
        return store_drop_checkpoint(store, state->uid, state->session_id);
    char *json = checkpoint_print(state);
    int error = store_save_checkpoint(
        store, &(struct store_checkpoint){state->uid, state->session_id, json,
                                          job->open_window.data, job->open_window.size});
    free(json);
    return error;
}

static int run_job(struct store_job *base, struct store *store)
{
    struct write_job *job = CONTAINER_OF(base, struct write_job, base);
    bool forgotten = job->forgotten;
    if (job->trace)
        return forgotten ? 0 : store_trace(job, store);
    /* Consent comes first, because the store keeps no checkpoint of a denied player. */
    struct store_player player = checkpoint_player(&job->state);
    int error = consent_change_store(job->consent, &player, store);
    if (!error && (!forgotten || job->ends_session))
        error = store_state(job, store);
    if (!error && !forgotten && job->event.properties)
        error = store_event(job, store);
    return error;
}

/* ---- On the loop ---- */

static void end_flush(struct proto_feedback *feedback, uint32_t ticket)
{
    proto_publish(&feedback->flushes_done, ticket);
    syscall(SYS_futex, &feedback->flushes_done, FUTEX_WAKE, INT_MAX);
}

static void leave_receipt(struct store_writer *writer, const struct write_job *job)
{
    const struct account *account = &job->state.account;
    struct proto_receipt receipt = {account->reports, account->reported, account->discarded,
                                    account->lost, account->invalid};
    if (writer->feedback && job->state.announced && !job->trace)
        proto_record_write(writer->feedback->receipt, ++writer->receipts, &receipt, sizeof receipt);
}

static void free_if_done(struct store_writer *writer)
{
    if (writer->state || writer->newest)
        return;
    list_remove(&writer->link);
    free(writer);
}

static void job_done(struct store_job *base, bool committed)
{
    struct write_job *job = CONTAINER_OF(base, struct write_job, base);
    struct store_writer *writer = job->writer;
    struct store_player player = checkpoint_player(&job->state);
    consent_change_done(job->consent, writer->writers->consent, &player, writer->feedback,
                        committed);
    if (committed && job->to_send)
        deliver_notify(writer->writers->deliver, player.app, job->urgent);
    if (committed)
        leave_receipt(writer, job);
    /* A job that failed is not tried again, so the game must not go on waiting for it. */
    if (job->answers_flush && writer->feedback)
        end_flush(writer->feedback, job->flush_ticket);

    writer->queued_bytes -= job->size_bytes;
    writer->writers->queued_bytes -= job->size_bytes;
    if (writer->newest == job)
        writer->newest = NULL;
    free_if_done(writer);
    list_remove(&job->link);
    event_free(&job->event);
    buffer_free(&job->open_window);
    pending_trace_free(job->trace);
    free(job);
}

static struct write_job *new_job(struct store_writer *writer)
{
    struct write_job *job = xcalloc(1, sizeof *job);
    job->base = (struct store_job){.run = run_job, .done = job_done};
    job->writer = writer;
    job->state = *writer->state;
    job->size_bytes = sizeof *job;
    return job;
}

static void queue_job(struct write_job *job)
{
    struct store_writer *writer = job->writer;
    writer->newest = job;
    list_append(&writer->writers->jobs, &job->link);
    writer->queued_bytes += job->size_bytes;
    writer->writers->queued_bytes += job->size_bytes;
    store_queue_add(writer->writers->queue, &job->base);
}

/* A name may have been taken under an earlier config, such as one without an endpoint. */
static void remove_file_names(struct event *event)
{
    cJSON_DeleteItemFromObjectCaseSensitive(event->properties, FIELD(hiccup_file));
    for (unsigned i = 0; i < event->hiccup_count; i++)
        cJSON_DeleteItemFromObjectCaseSensitive(event->hiccups[i].detail, FIELD(hiccup_file));
}

static void attach_event(struct write_job *job, struct event *event, bool urgent)
{
    struct app_config app =
        remote_config_for(job->writer->writers->remote, job->state.app, job->state.app_version);
    if (!app.enabled || !consent_allows_events(&job->state.consent) ||
        (event_types[event->type].is_session_event && !app.report.session_events)) {
        event_free(event);
        return;
    }
    if (!app.report.file_names)
        remove_file_names(event);
    job->event = *event;
    job->event.samples = app.report.samples && event->type != EVENT_CUT_REPORT;
    uuid_random(job->message_id);
    for (unsigned i = 0; i < event->hiccup_count; i++) {
        uuid_random(job->hiccup_message_ids[i]);
        job->size_bytes +=
            EVENT_BYTES + KEY_BYTES * (size_t)cJSON_GetArraySize(event->hiccups[i].strings);
    }
    job->urgent = urgent;
    job->rules = (struct store_rules){
        .has_endpoint = app.segment.endpoint[0],
        .sample_rate = fmin(app.segment.sample_rate, job->state.sample_rate),
        .max_events_per_day = app.segment.max_events_per_day,
    };
    json_add_float(event->properties, FIELD(sample_rate), job->rules.sample_rate);
    job->size_bytes += EVENT_BYTES + KEY_BYTES * (size_t)cJSON_GetArraySize(event->keys) +
                       (event->window ? window_size_bytes(event->window) : 0);
}

void store_writers_init(struct store_writers *writers, struct store_queue *queue,
                        struct deliver *deliver, struct consent_registry *consent,
                        const struct remote *remote)
{
    *writers = (struct store_writers){
        .queue = queue, .deliver = deliver, .consent = consent, .remote = remote};
    list_init(&writers->open);
    list_init(&writers->jobs);
}

void store_writers_forget(struct store_writers *writers, uid_t uid, const char *app)
{
    LIST_EACH (struct write_job, job, &writers->jobs)
        if ((uid == ANY_UID || job->state.uid == uid) && (!app || !strcmp(job->state.app, app)))
            job->forgotten = true;
}

struct store_writer *store_writer_open(struct store_writers *writers,
                                       const struct checkpoint *state,
                                       struct proto_feedback *feedback)
{
    struct store_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct store_writer){
        .writers = writers, .uid = state->uid, .state = state, .feedback = feedback};
    list_append(&writers->open, &writer->link);
    return writer;
}

void store_writer_close(struct store_writer *writer)
{
    writer->state = NULL;
    writer->feedback = NULL;
    free_if_done(writer);
}

bool store_writers_have_room(struct store_writers *writers, uid_t uid)
{
    if (writers->queued_bytes < QUEUE_MAX_USER_BYTES)
        return true;
    size_t user_bytes = 0;
    LIST_EACH (struct store_writer, writer, &writers->open)
        user_bytes += writer->uid == uid ? writer->queued_bytes : 0;
    return writers->queued_bytes < QUEUE_MAX_BYTES && user_bytes < QUEUE_MAX_USER_BYTES;
}

bool store_writer_has_room(const struct store_writer *writer)
{
    return writer->queued_bytes < QUEUE_MAX_SESSION_BYTES &&
           store_writers_have_room(writer->writers, writer->uid);
}

static void queue_state(struct store_writer *writer, struct event *event, bool urgent,
                        bool ends_session)
{
    struct write_job *job = new_job(writer);
    job->ends_session = ends_session;
    if (event)
        attach_event(job, event, urgent);
    queue_job(job);
}

void store_writer_save(struct store_writer *writer, struct event *event, bool urgent)
{
    queue_state(writer, event, urgent, false);
}

void store_writer_finish(struct store_writer *writer, struct event *event, bool urgent)
{
    queue_state(writer, event, urgent, true);
}

void store_writer_save_consent(struct store_writer *writer, struct consent_change change)
{
    struct write_job *job = new_job(writer);
    job->consent = change;
    queue_job(job);
}

void store_writer_save_window(struct store_writer *writer, const struct window *open)
{
    struct write_job *job = new_job(writer);
    window_save(open, &job->open_window);
    queue_job(job);
}

void store_writer_add_trace(struct store_writer *writer, struct pending_trace *trace)
{
    size_t size_bytes = pending_trace_size_bytes(trace);
    if (writer->queued_bytes + size_bytes > QUEUE_MAX_SESSION_BYTES / 2 ||
        !store_writer_has_room(writer)) {
        log_warning("%s: left out a trace: the queue to the store is long", writer->state->app);
        pending_trace_free(trace);
        return;
    }
    struct write_job *job = new_job(writer);
    job->trace = trace;
    job->size_bytes += size_bytes;
    queue_job(job);
}

void store_writer_answer_flush(struct store_writer *writer, uint32_t ticket)
{
    if (!writer->newest) {
        end_flush(writer->feedback, ticket);
        return;
    }
    writer->newest->answers_flush = true;
    writer->newest->flush_ticket = ticket;
}
