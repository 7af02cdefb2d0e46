#include "daemon/session/store_writer.h"

#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/log/log.h"

/* A generous figure for an event's JSON tree, and for each of the game's keys in it. */
#define EVENT_BYTES (6 * KIB)
#define KEY_BYTES 512U

struct outlet {
    struct list link;
    struct ingest *ingest;
    uid_t uid;
    const struct checkpoint *state; /* NULL once closed */
    struct proto_feedback *feedback;
    struct parcel *newest; /* NULL while nothing is queued */
    size_t queued_bytes;
    uint64_t receipts;
};

/* One job for the store's thread, with copies of all that it reads. */
struct parcel {
    struct store_job job;
    struct checkpoint state;
    bool ends_session;
    struct buffer open_window;
    enum proto_consent consent;
    struct event event;
    char message_id[PROTO_UUID_SIZE]; /* a commit that seemed to fail may have stored it already */
    struct store_rules rules;
    bool urgent;
    struct pending_trace *trace;
    enum store_fate fate;

    /* For the loop alone. */
    struct outlet *outlet;
    size_t size_bytes;
    bool answers_flush;
    uint32_t flush_ticket;
};

/* ---- On the store's thread ---- */

static struct store_record record_of(const struct parcel *parcel)
{
    return (struct store_record){
        .player = checkpoint_player(&parcel->state),
        .app_version = parcel->state.app_version,
        .session_id = parcel->state.session_id,
    };
}

static int store_event(struct parcel *parcel, struct store *store)
{
    const struct checkpoint *state = &parcel->state;
    struct store_record record = record_of(parcel);
    struct store_candidate candidate = {
        .player = record.player,
        .rules = parcel->rules,
        .own_anonymous_id = state->anonymous_id[0] ? state->anonymous_id : NULL,
        .urgent = parcel->urgent,
        .unix_ms = parcel->event.unix_ms,
    };
    struct store_admission admission;
    int error = store_admit(store, &candidate, &admission);
    if (error || admission.fate == STORE_DROP)
        return error;

    char *json =
        event_render(&parcel->event, &(struct event_ids){parcel->message_id, admission.anonymous_id,
                                                         state->user_id});
    record.kind = STORE_EVENT;
    record.fate = parcel->fate = admission.fate;
    record.name = parcel->event.name;
    record.unix_ms = parcel->event.unix_ms;
    record.json = json;
    error = store_add(store, &record);
    free(json);
    return error;
}

static int store_trace(const struct parcel *parcel, struct store *store)
{
    char *json = pending_trace_write(parcel->trace);
    struct store_record record = record_of(parcel);
    record.kind = STORE_TRACE;
    record.fate = STORE_HISTORY;
    record.name = "trace";
    record.unix_ms = unix_ms();
    record.json = json;
    int error = store_add(store, &record);
    free(json);
    return error;
}

static int store_state(const struct parcel *parcel, struct store *store)
{
    const struct checkpoint *state = &parcel->state;
    if (parcel->ends_session)
        return store_drop_checkpoint(store, state->uid, state->session_id);
    char *json = checkpoint_print(state);
    int error = store_save_checkpoint(
        store, &(struct store_checkpoint){state->uid, state->session_id, json,
                                          parcel->open_window.data, parcel->open_window.size});
    free(json);
    return error;
}

static int run_parcel(struct store_job *job, struct store *store)
{
    struct parcel *parcel = CONTAINER_OF(job, struct parcel, job);
    if (parcel->trace)
        return store_trace(parcel, store);
    /* The answer comes first: the store keeps no checkpoint of a player who is denied. */
    struct store_player player = checkpoint_player(&parcel->state);
    int error = parcel->consent ? store_set_consent(store, &player, parcel->consent) : 0;
    if (!error)
        error = store_state(parcel, store);
    if (!error && parcel->event.name)
        error = store_event(parcel, store);
    return error;
}

/* ---- On the loop ---- */

static void end_flush(struct proto_feedback *feedback, uint32_t ticket)
{
    proto_publish(&feedback->flushes_done, ticket);
    syscall(SYS_futex, &feedback->flushes_done, FUTEX_WAKE, INT_MAX);
}

static void leave_receipt(struct outlet *outlet, const struct parcel *parcel)
{
    const struct account *account = &parcel->state.account;
    struct proto_receipt receipt = {account->reports, account->reported, account->discarded,
                                    account->lost, account->invalid};
    if (outlet->feedback && parcel->state.announced && !parcel->trace)
        proto_record_write(outlet->feedback->receipt, ++outlet->receipts, &receipt, sizeof receipt);
}

static void free_if_done(struct outlet *outlet)
{
    if (outlet->state || outlet->newest)
        return;
    list_remove(&outlet->link);
    free(outlet);
}

static void denial_done(struct ingest *ingest, const struct parcel *parcel, bool committed)
{
    struct store_player player = checkpoint_player(&parcel->state);
    if (!committed && ingest->closed) {
        /* The player's events are still there, so delivery stays held to the end. */
        store_note_denial(ingest->store, &player);
        return;
    }
    /* The store refuses only a player with no events, past its limit, which so bounds ours too. */
    if (!committed)
        denials_remove(&ingest->denials, &player);
    deliver_release(ingest->deliver, player.app);
}

static void parcel_done(struct store_job *job, bool committed)
{
    struct parcel *parcel = CONTAINER_OF(job, struct parcel, job);
    struct outlet *outlet = parcel->outlet;
    if (parcel->consent == PROTO_CONSENT_DENIED)
        denial_done(outlet->ingest, parcel, committed);
    if (committed) {
        if (parcel->fate == STORE_OUTBOX || parcel->consent == PROTO_CONSENT_GRANTED)
            deliver_notify(outlet->ingest->deliver, parcel->state.app, parcel->urgent);
        if (parcel->consent == PROTO_CONSENT_GRANTED && outlet->feedback)
            proto_publish(&outlet->feedback->stored_grant, (uint64_t)parcel->state.denials + 1);
        leave_receipt(outlet, parcel);
    }
    /* Also after a refusal, which is final: the game would wait for ever. */
    if (parcel->answers_flush && outlet->feedback)
        end_flush(outlet->feedback, parcel->flush_ticket);

    outlet->queued_bytes -= parcel->size_bytes;
    outlet->ingest->queued_bytes -= parcel->size_bytes;
    if (outlet->newest == parcel)
        outlet->newest = NULL;
    free_if_done(outlet);
    event_free(&parcel->event);
    buffer_free(&parcel->open_window);
    pending_trace_free(parcel->trace);
    free(parcel);
}

static struct parcel *new_parcel(struct outlet *outlet)
{
    struct parcel *parcel = xcalloc(1, sizeof *parcel);
    parcel->job = (struct store_job){.run = run_parcel, .done = parcel_done};
    parcel->outlet = outlet;
    parcel->state = *outlet->state;
    parcel->size_bytes = sizeof *parcel;
    return parcel;
}

static void queue_parcel(struct parcel *parcel)
{
    struct outlet *outlet = parcel->outlet;
    outlet->newest = parcel;
    outlet->queued_bytes += parcel->size_bytes;
    outlet->ingest->queued_bytes += parcel->size_bytes;
    store_queue_add(outlet->ingest->queue, &parcel->job);
}

static void enclose(struct parcel *parcel, struct event *event, bool urgent)
{
    const struct app_config *app =
        config_for_app(parcel->outlet->ingest->config, parcel->state.app);
    bool is_session_event = !strncmp(event->name, "session_", strlen("session_"));
    if (!app->enabled || parcel->state.consent == PROTO_CONSENT_DENIED ||
        (is_session_event && !app->report.session_events)) {
        event_free(event);
        return;
    }
    parcel->event = *event;
    parcel->event.samples = app->report.samples;
    uuid_random(parcel->message_id);
    parcel->urgent = urgent;
    parcel->rules = (struct store_rules){
        .has_endpoint = app->segment.endpoint[0],
        .sample_rate = fmin(app->segment.sample_rate, parcel->state.sample_rate),
        .max_events_per_day = app->segment.max_events_per_day,
    };
    json_add_float(event->properties, "sample_rate", parcel->rules.sample_rate);
    parcel->size_bytes += EVENT_BYTES + KEY_BYTES * (size_t)cJSON_GetArraySize(event->keys) +
                          (event->window ? window_size_bytes(event->window) : 0);
}

struct outlet *outlet_open(struct ingest *ingest, const struct checkpoint *state,
                           struct proto_feedback *feedback)
{
    struct outlet *outlet = xcalloc(1, sizeof *outlet);
    *outlet =
        (struct outlet){.ingest = ingest, .uid = state->uid, .state = state, .feedback = feedback};
    list_append(&ingest->outlets, &outlet->link);
    return outlet;
}

void outlet_close(struct outlet *outlet)
{
    outlet->state = NULL;
    outlet->feedback = NULL;
    free_if_done(outlet);
}

bool outlet_user_has_room(struct ingest *ingest, uid_t uid)
{
    if (ingest->queued_bytes < QUEUE_MAX_USER_BYTES)
        return true;
    size_t user_bytes = 0;
    LIST_EACH (struct outlet, outlet, &ingest->outlets)
        user_bytes += outlet->uid == uid ? outlet->queued_bytes : 0;
    return ingest->queued_bytes < QUEUE_MAX_BYTES && user_bytes < QUEUE_MAX_USER_BYTES;
}

bool outlet_has_room(const struct outlet *outlet)
{
    return outlet->queued_bytes < QUEUE_MAX_SESSION_BYTES &&
           outlet_user_has_room(outlet->ingest, outlet->uid);
}

struct event outlet_new_event(const struct outlet *outlet, const char *name, int64_t unix_ms)
{
    const struct checkpoint *state = outlet->state;
    struct event event = {
        .name = name,
        .unix_ms = unix_ms,
        .properties = cJSON_CreateObject(),
        .context = cJSON_CreateObject(),
    };
    json_add_text(event.properties, "session_id", state->session_id);
    json_add_text(event.properties, "source", source_name(state->source));

    cJSON *app = json_child(event.context, "app"), *os = json_child(event.context, "os");
    cJSON *library = json_child(event.context, "library");
    json_add_text(app, "name", state->app);
    json_add_text(app, "version", state->app_version);
    json_add_text(os, "name", "Linux");
    json_add_text(os, "version", outlet->ingest->machine.kernel.release);
    json_add_text(library, "name", "hiccup");
    json_add_text(library, "version", HICCUP_BUILD_VERSION);
    if (state->source != PROTO_SOURCE_REPLAY)
        machine_describe_device(&outlet->ingest->machine.device, event.context);
    /* Without it, a receiver records the address that the request came from. */
    json_add_text(event.context, "ip", "0.0.0.0");
    return event;
}

static void queue_state(struct outlet *outlet, struct event *event, bool urgent, bool ends_session)
{
    struct parcel *parcel = new_parcel(outlet);
    parcel->ends_session = ends_session;
    if (event)
        enclose(parcel, event, urgent);
    queue_parcel(parcel);
}

void outlet_save(struct outlet *outlet, struct event *event, bool urgent)
{
    queue_state(outlet, event, urgent, false);
}

void outlet_finish(struct outlet *outlet, struct event *event, bool urgent)
{
    queue_state(outlet, event, urgent, true);
}

void outlet_save_consent(struct outlet *outlet)
{
    struct ingest *ingest = outlet->ingest;
    struct store_player player = checkpoint_player(outlet->state);
    struct parcel *parcel = new_parcel(outlet);
    parcel->consent = outlet->state->consent;
    if (parcel->consent == PROTO_CONSENT_DENIED) {
        denials_add(&ingest->denials, &player);
        deliver_hold(ingest->deliver, player.app);
    } else {
        denials_remove(&ingest->denials, &player);
    }
    queue_parcel(parcel);
}

void outlet_save_window(struct outlet *outlet, const struct window *open)
{
    struct parcel *parcel = new_parcel(outlet);
    window_save(open, &parcel->open_window);
    queue_parcel(parcel);
}

void outlet_add_trace(struct outlet *outlet, struct pending_trace *trace)
{
    size_t size_bytes = pending_trace_size_bytes(trace);
    if (outlet->queued_bytes + size_bytes > QUEUE_MAX_SESSION_BYTES / 2 ||
        !outlet_has_room(outlet)) {
        log_warning("%s: left out a trace: the queue to the store is long", outlet->state->app);
        pending_trace_free(trace);
        return;
    }
    struct parcel *parcel = new_parcel(outlet);
    parcel->trace = trace;
    parcel->size_bytes += size_bytes;
    queue_parcel(parcel);
}

void outlet_answer_flush(struct outlet *outlet, uint32_t ticket)
{
    if (!outlet->newest) {
        end_flush(outlet->feedback, ticket);
        return;
    }
    outlet->newest->answers_flush = true;
    outlet->newest->flush_ticket = ticket;
}
