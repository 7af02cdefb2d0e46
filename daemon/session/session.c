#include "daemon/session/session.h"

#include <stdlib.h>

#include "common/base/text.h"
#include "daemon/log/log.h"
#include "daemon/session/events.h"
#include "proto/ring.h"

#define READ_PERIOD_NS NS_PER_S
#define HUD_READ_PERIOD_NS (250 * NS_PER_MS)
#define HUD_LINGER_NS (2 * NS_PER_S)
#define GPU_TIMEOUT_NS (5 * NS_PER_S)

/* How long a reading may be put off. At twice as many frames, the game would have to wake us. */
#define MAX_PUT_OFF_NS (250 * NS_PER_MS)
#define MAX_PUT_OFF_FRAMES 128U

/* Memory is read this often, so that a crashed game's `session_end` has a recent figure. */
#define MEMORY_PERIOD_NS (5 * NS_PER_S)

/*
 * `session_start` waits for the first frame, so that it has the ids and the consent set before. It
 * then waits for the remote settings, until a flush or another event must follow it.
 */
#define ANNOUNCE_TIMEOUT_NS (2 * NS_PER_S)

/* No real game reaches this frame id, and below it every count is exact in JSON. */
#define MAX_FRAME_ID (UINT64_C(1) << 49)

static void on_timer(uv_timer_t *timer);

static void copy_name(char out[PROTO_NAME_SIZE], char *name)
{
    name[PROTO_NAME_SIZE - 1] = '\0';
    text_stored_name(out, PROTO_NAME_SIZE, name);
}

/* 0.1.0 stored an invalid name without its hash. A game keeps it while a denial stands under it. */
static void keep_denied_name(struct session *session, const char *name)
{
    char legacy[PROTO_NAME_SIZE];
    text_legacy_name(legacy, sizeof legacy, name);
    struct store_player player = {session->state.uid, legacy};
    if (player_set_has(&session->sessions->consent->denials, &player))
        memcpy(session->state.app, legacy, sizeof legacy);
}

static const char *read_identity(struct session *session, const struct ucred *peer)
{
    struct proto_identity identity = session->shm->identity;
    if (identity.magic == PROTO_MAGIC && identity.version > PROTO_VERSION)
        return "speaks a newer protocol; upgrade hiccup";
    if (identity.magic != PROTO_MAGIC || !identity.version || identity.source >= PROTO_SOURCES ||
        !identity.app_name[0])
        return "sent memory that does not hold a session";

    struct checkpoint *state = &session->state;
    *state = (struct checkpoint){.uid = peer->uid, .source = identity.source, .sample_rate = 1};
    proto_uuid_format(identity.session_id, state->session_id);
    copy_name(state->app, identity.app_name);
    keep_denied_name(session, identity.app_name);
    copy_name(state->app_version, identity.app_version);
    static const uint8_t no_launch[sizeof identity.launch_id];
    if (memcmp(identity.launch_id, no_launch, sizeof no_launch) != 0)
        proto_uuid_format(identity.launch_id, state->launch_id);
    session->start_unix_ms = (int64_t)(identity.start_unix_ns / NS_PER_MS);
    return NULL;
}

static const char *check_admission(struct session *session)
{
    /* The game may have reconnected while its session ended. Its last frames would count twice. */
    if (proto_observe(&session->shm->feedback.dismissed))
        return "sent a session that has ended";
    LIST_EACH (struct session, other, &session->sessions->running)
        if (other->state.uid == session->state.uid &&
            !strcmp(other->state.session_id, session->state.session_id))
            return "has the session id of a game that is connected";
    if (!store_writers_have_room(session->sessions->writers, session->state.uid))
        return "came while the queue to the store is full";
    return NULL;
}

/* One process is counted once, by its own client rather than by the layer. */
static void prefer_client_to_layer(struct session *session)
{
    LIST_EACH (struct session, other, &session->sessions->running) {
        if (!session->state.pid || other->state.pid != session->state.pid)
            continue;
        enum proto_source ours = session->state.source, theirs = other->state.source;
        session->superseded |= ours == PROTO_SOURCE_LAYER && theirs == PROTO_SOURCE_CLIENT;
        other->superseded |= theirs == PROTO_SOURCE_LAYER && ours == PROTO_SOURCE_CLIENT;
    }
}

/* True if the game's receipt is ahead of the store, which has then been damaged or replaced. */
static bool resume_from_receipt(struct session *session)
{
    struct proto_receipt receipt;
    if (!proto_record_read(session->shm->feedback.receipt, &receipt, sizeof receipt) ||
        (receipt.reports | receipt.reported | receipt.discarded | receipt.lost | receipt.invalid) >=
            MAX_FRAME_ID)
        return false;
    session->state.announced = true;
    struct account account = {
        .reports = receipt.reports,
        .reported = receipt.reported,
        .discarded = receipt.discarded,
        .lost = receipt.lost,
        .invalid = receipt.invalid,
        .played_ns = session->state.account.played_ns,
    };
    if (account_frames(&account) <= account_frames(&session->state.account))
        return false;
    session->state.account = account;
    return true;
}

static void publish_window(struct session *session)
{
    struct proto_feedback *feedback = &session->shm->feedback;
    struct window *open = session->windower.open;
    window_recount(open);
    double target_fps = proto_to_double(proto_observe(&session->shm->game.target_fps));
    double threshold_ns = window_frames(open)
                              ? open->threshold_ns
                              : hiccup_threshold_ns(&session->host.config, target_fps);
    struct proto_window window = {
        .threshold_ns = proto_from_double(threshold_ns),
        .cpu = open->series[FAMILY_CPU].summary,
        .gpu = open->series[FAMILY_GPU].summary,
        .present = open->series[FAMILY_PRESENT].summary,
    };
    uint64_t stamp = ++session->window_stamp;
    proto_record_write(feedback->window[stamp % 2], stamp, &window, sizeof window);
    proto_publish(&feedback->threshold_ns, (uint64_t)threshold_ns);
    proto_publish(&feedback->read, session->windower.position);
}

static void configure(struct session *session)
{
    const struct checkpoint *state = &session->state;
    struct app_config app =
        remote_config_for(session->sessions->remote, state->app, state->app_version);
    session->host.config = app.report;
    session->enabled = app.enabled;
}

/*
 * Also while the remote settings have turned the game off, since they may turn it on again. They
 * cannot raise a sample rate of 0 in the config or from the game.
 */
static void refresh_settings(struct session *session)
{
    struct sessions *sessions = session->sessions;
    struct store_player player = checkpoint_player(&session->state);
    const struct app_config *app = config_for_app(sessions->remote->config, player.app);
    bool may_be_sampled = app->segment.sample_rate > 0 && session->state.sample_rate > 0;
    if (session->superseded || !may_be_sampled ||
        !consent_allows_sending(&session->state.consent, sessions->consent, &player,
                                app->segment.require_consent))
        return;
    remote_refresh(sessions->remote, &player, session->needs_settings, session->now_ns);
    session->needs_settings = false;
}

/* Reads the player's consent, sample rate and ids. `head` must have been read before. */
static void read_player(struct session *session, uint64_t head)
{
    const struct proto_game *game = &session->shm->game;
    struct checkpoint *state = &session->state;
    struct store_player player = checkpoint_player(state);
    /* A grant waits for room, so a game that keeps flipping its answer cannot grow the queue. */
    struct consent_change change =
        consent_update(&state->consent, session->sessions->consent, &player, game, head,
                       store_writer_has_room(session->writer));
    if (change.denial || !consent_allows_events(&state->consent))
        state->user_id[0] = state->anonymous_id[0] = '\0';
    if (change.denial || change.grant)
        store_writer_save_consent(session->writer, change);
    if (change.denial) {
        orphans_forget(session->sessions->orphans, state->uid, state->app);
        remote_cancel(session->sessions->remote, &player);
    }

    double rate = proto_to_double(proto_observe(&game->sample_rate));
    state->sample_rate = rate >= 0 && rate <= 1 ? rate : 1;
    session_read_ids(session, UINT64_MAX);
}

static void start(struct session *session, const struct ucred *peer)
{
    struct sessions *sessions = session->sessions;
    struct checkpoint *state = &session->state;
    struct proto_session *shm = session->shm;
    struct store_player player = checkpoint_player(state);
    struct orphan *orphan = orphan_claim(sessions->orphans, state->uid, state->session_id);
    if (orphan)
        *state = orphan->state;
    else
        consent_resume(&state->consent, sessions->consent, &player, &shm->feedback);
    if (resume_from_receipt(session) && orphan) {
        window_free(orphan->open);
        orphan->open = NULL;
    }
    state->pid = peer->pid;
    state->start_ticks = process_start_ticks(peer->pid);
    memcpy(state->boot_id, sessions->machine->boot_id, sizeof state->boot_id);

    session->opened_ns = session->now_ns = session->last_frame_ns = monotonic_ns();
    session->flushes = proto_peek(&shm->feedback.flushes_done);
    session->window_stamp =
        max_u64(proto_peek(&shm->feedback.window[0][0]), proto_peek(&shm->feedback.window[1][0]));
    session->keys.shm = shm;
    session->keys.app = state->app;
    session->writer = store_writer_open(sessions->writers, state, &shm->feedback);
    windower_init(&session->windower, &session_window_hooks, session, &session->host.config,
                  account_frames(&state->account), state->cuts, orphan ? orphan->open : NULL);
    session->frames_total = session->windower.position;
    session->played_ns = state->account.played_ns + window_played_ns(session->windower.open);
    uv_timer_init(sessions->loop, &session->timer);
    session->host = (struct probe_host){
        .app = state->app,
        .app_version = state->app_version,
        .session_id = state->session_id,
        .source = state->source,
        .uid = state->uid,
        .pid = state->pid,
        .shm = shm,
        .hang = &state->hang,
        .launch_id = state->launch_id,
        .last_frame = session->windower.position,
        .loop = sessions->loop,
        .machine = sessions->machine,
        .unwinder = sessions->unwinder,
        .services = &session_probe_services,
        .context = session,
    };
    session->needs_settings = !state->announced;
    configure(session);
    probes_start(&session->probes, &session->host);
    prefer_client_to_layer(session);
    list_append(&sessions->running, &session->link);
    publish_window(session);

    /* Read consent before orphan_free(), which resumes delivery. */
    read_player(session, session->frames_total);
    if (orphan) {
        orphan->open = NULL;
        orphan_free(sessions->orphans, orphan);
    }
    log_info("%s (pid %d): session %s %s", state->app, state->pid, state->session_id,
             state->announced ? "goes on" : "starts");
}

const char *session_open(struct session **out, struct sessions *sessions, const struct ucred *peer,
                         int memory_fd)
{
    struct session *session = xcalloc(1, sizeof *session);
    session->sessions = sessions;
    const char *refusal = mapping_open(&session->mapping, memory_fd, sizeof *session->shm);
    session->shm = session->mapping.memory;
    if (!refusal)
        refusal = read_identity(session, peer);
    if (!refusal)
        refusal = check_admission(session);
    if (refusal) {
        mapping_close(&session->mapping);
        free(session);
        return refusal;
    }
    start(session, peer);
    *out = session;
    return NULL;
}

void sessions_configure(struct sessions *sessions)
{
    LIST_EACH (struct session, session, &sessions->running)
        configure(session);
}

/* Starts a new window after a denial. The game does not, if the denial came from another run. */
static void cut_after_denial(struct session *session)
{
    struct windower *windower = &session->windower;
    const struct consent *consent = &session->state.consent;
    if (window_frames(windower->open) &&
        !consent_allows_frames(consent, windower->open->first_frame) &&
        consent_allows_frames(consent, windower->position + 1))
        windower_discard(windower);
}

static void read_frames(struct session *session, uint64_t head)
{
    struct windower *windower = &session->windower;
    session->frames_total = head;
    if (head > windower->position)
        session->last_frame_ns = session->now_ns;
    string_tracker_reset(&session->string_tracker);
    windower_collect(windower);
    if (head - windower->position > PROTO_RING_FRAMES)
        windower_lose(windower, head - windower->position - PROTO_RING_FRAMES);
    while (windower->position < head) {
        struct proto_frame slot;
        cut_after_denial(session);
        session->host.last_frame = windower->position + 1;
        if (proto_ring_read(session->shm, windower->position + 1, &slot))
            windower_add(windower, &slot);
        else
            windower_lose(windower, 1);
    }
}

static uint64_t time_to_next_read(struct session *session)
{
    uint32_t window_reads = proto_peek(&session->shm->game.window_reads);
    if (window_reads != session->window_reads)
        session->last_window_read_ns = session->now_ns;
    session->window_reads = window_reads;

    bool hud = window_reads && session->now_ns - session->last_window_read_ns < HUD_LINGER_NS;
    uint64_t period_ns =
        min_u64(hud ? HUD_READ_PERIOD_NS : READ_PERIOD_NS, session->host.config.interval_ns);
    /* Align to the period, so that all games share a wake-up. */
    uint64_t ahead_ns = session->now_ns + TIMER_EARLY_NS;
    return ahead_ns - ahead_ns % period_ns + period_ns - session->now_ns;
}

/* Not past the open window's end, which samples the gauges, nor while a closed one waits. */
static uint64_t longest_put_off_ns(const struct session *session)
{
    const struct windower *windower = &session->windower;
    uint64_t interval_ns = session->host.config.interval_ns;
    uint64_t left_ns = interval_ns - min_u64(interval_ns, window_played_ns(windower->open));
    return windower->newest_closed ? 0 : min_u64(left_ns, MAX_PUT_OFF_NS);
}

/* Returns whether a window is still held. */
static bool advance(struct session *session)
{
    uint64_t due_ns = reports_advance(session, session->now_ns);
    if (due_ns)
        uv_timer_start(&session->timer, on_timer, (due_ns - session->now_ns) / NS_PER_MS + 1, 0);
    else
        uv_timer_stop(&session->timer);
    return due_ns;
}

void session_advance_soon(struct session *session)
{
    if (session->reports.oldest_held)
        uv_timer_start(&session->timer, on_timer, 0, 0);
}

const char *session_read(struct session *session, uint64_t *again_in_ns)
{
    const struct proto_game *game = &session->shm->game;
    struct windower *windower = &session->windower;
    uint64_t now_ns = session->now_ns = monotonic_ns();

    /* Read `head` last, so that it covers every frame from before that flush and that cut. */
    uint32_t flushes = proto_observe(&game->flushes), cuts = proto_observe(&game->cuts);
    uint64_t head = proto_observe(&game->head);
    if (head < windower->position || head >= MAX_FRAME_ID)
        return "damaged its ring: the count of frames is impossible";
    bool flushing = flushes != session->flushes;

    read_player(session, head);
    session->host.muted = session_is_muted(session);
    keys_refresh(&session->keys);
    session_read_memory(session, MEMORY_PERIOD_NS);
    PROBES_CALL(&session->probes, before_read, now_ns);
    if (head || flushing || now_ns - session->opened_ns >= ANNOUNCE_TIMEOUT_NS) {
        refresh_settings(session);
        if (flushing || !remote_is_fetching(session->sessions->remote, session->state.app))
            session_announce(session);
    }

    read_frames(session, head);
    windower_cut(windower, cuts);
    if (windower->newest_closed && now_ns - session->last_frame_ns >= GPU_TIMEOUT_NS)
        windower_expire(windower, windower->newest_closed->last_frame);
    /* At a flush, a frame with 16 frames after it has its GPU time or will never get one. */
    if (flushing && windower->newest_closed && head > PROTO_GPU_LAG_FRAMES)
        windower_expire(windower,
                        min_u64(head - PROTO_GPU_LAG_FRAMES, windower->newest_closed->last_frame));
    if (flushing)
        windower_expire_cut_reports(windower);
    advance(session);
    publish_window(session);
    session->regular_read_ns = now_ns + time_to_next_read(session);
    session->put_off_until_ns = now_ns + longest_put_off_ns(session);
    *again_in_ns = probes_after_read(&session->probes, now_ns, session->regular_read_ns - now_ns);
    if (flushing)
        reports_flush(session, session->flushes = flushes);
    return NULL;
}

bool session_put_off_read(struct session *session, uint64_t *again_in_ns)
{
    uint64_t now_ns = monotonic_ns();
    if (now_ns >= session->put_off_until_ns ||
        now_ns + TIMER_EARLY_NS >= session->regular_read_ns || session->superseded ||
        proto_peek(&session->shm->game.head) - session->frames_total >= MAX_PUT_OFF_FRAMES)
        return false;
    *again_in_ns =
        probes_instead_of_read(&session->probes, now_ns, session->regular_read_ns - now_ns);
    return *again_in_ns;
}

bool session_is_over(const struct session *session)
{
    return session->superseded || proto_observe(&session->shm->game.said_goodbye);
}

static void on_timer_closed(uv_handle_t *timer)
{
    free(CONTAINER_OF(timer, struct session, timer));
}

static void free_session(struct session *session)
{
    probes_stop(&session->probes);
    windower_free(&session->windower);
    store_writer_close(session->writer);
    mapping_close(&session->mapping);
    cJSON_Delete(session->last_report);
    uv_close((uv_handle_t *)&session->timer, on_timer_closed);
}

static void on_timer(uv_timer_t *timer)
{
    struct session *session = CONTAINER_OF(timer, struct session, timer);
    struct sessions *sessions = session->sessions;
    session->now_ns = monotonic_ns();
    if (advance(session) || !session->end_reason)
        return;
    struct session **link = &sessions->ending;
    while (*link != session)
        link = &(*link)->next_ending;
    *link = session->next_ending;
    free_session(session);
    sessions->ending_done(sessions->ending_context);
}

void sessions_close(struct sessions *sessions)
{
    for (struct session *session; (session = sessions->ending);) {
        sessions->ending = session->next_ending;
        reports_drain(session);
        free_session(session);
    }
}

void session_end(struct session *session)
{
    proto_publish(&session->shm->feedback.dismissed, 1);
    bool over = session_is_over(session);
    uint64_t ignored_ns;
    bool damaged = session_read(session, &ignored_ns);
    session->end_reason = over && !damaged ? "exit" : "abnormal";
    session_announce(session);
    windower_end(&session->windower);
    log_info("%s (pid %d): session %s ends: %s", session->state.app, session->state.pid,
             session->state.session_id, session->superseded ? "superseded" : session->end_reason);
    list_remove(&session->link);
    if (!advance(session)) {
        free_session(session);
        return;
    }
    session->next_ending = session->sessions->ending;
    session->sessions->ending = session;
}

void session_suspend(struct session *session)
{
    uint64_t ignored_ns;
    session_read(session, &ignored_ns);
    windower_expire(&session->windower, UINT64_MAX);
    reports_drain(session);
    session->state.cuts = session->windower.cuts;
    store_writer_save_window(session->writer, session->windower.open);
    list_remove(&session->link);
    free_session(session);
}
