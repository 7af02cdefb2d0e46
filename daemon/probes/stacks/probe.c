/*
 * The call stack of each hiccup and hang. The game's sampler process does the work. This tells it
 * when a frame is overdue and when that frame has ended, and adds its replies to the events.
 */
#include "daemon/probes/probe.h"

#include <stdlib.h>

#include "common/base/stack_access.h"
#include "daemon/log/log.h"
#include "daemon/probes/overdue.h"
#include "daemon/probes/stacks/binaries.h"
#include "daemon/probes/stacks/opt_in.h"
#include "daemon/probes/stacks/recent.h"
#include "daemon/probes/stacks/reply.h"

/* More than the frames that can be read before the first of them settles. */
#define RESULTS 32U

/* The pause before a new sampler doubles with each failure since the last stack. */
#define FIRST_RESTART_NS (100 * NS_PER_MS)
#define LONGEST_RESTART_NS (60 * NS_PER_S)

/* A sampler ends itself if it is stuck. One that owes a reply for longer has been stopped. */
#define REPLY_LIMIT_NS (6 * NS_PER_S)

/* A hiccup that the sampler was asked to blame. `frame` is 0 once the session has the result. */
struct result {
    uint64_t frame;
    uint64_t asked_ns;
    bool awaited;      /* the session holds its window back */
    cJSON *properties; /* NULL until the reply */
};

struct stacks {
    struct list link;
    struct probe_host *host;
    bool accessible; /* this daemon may look into the game */
    struct sampler_process *sampler;
    enum stack_missing absence; /* the reason for a hiccup that the sampler has not seen */
    uint64_t restart_ns;
    uint64_t restart_pause_ns;
    bool has_reader;
    struct opt_in opt_in;
    struct binaries binaries;
    struct recent_stacks recent;

    uint64_t sampled_frame; /* 0 for none */
    cJSON *preview;         /* of that frame, for a hang */
    struct result results[RESULTS];
    size_t result_count;
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    if (host->source == PROTO_SOURCE_REPLAY)
        return NULL;
    struct stacks *stacks = xcalloc(1, sizeof *stacks);
    stacks->host = host;
    stacks->accessible = host->pid && stack_access_covers(host->uid);
    stacks->absence = STACK_MISSING_UNSAMPLED;
    list_append(&host->unwinder->games, &stacks->link);
    return stacks;
}

static struct result *find_result(struct stacks *stacks, uint64_t frame)
{
    for (size_t i = 0; frame && i < RESULTS; i++)
        if (stacks->results[i].frame == frame)
            return &stacks->results[i];
    return NULL;
}

/* Takes over `properties`. */
static void resolve(struct stacks *stacks, struct result *result, cJSON *properties)
{
    if (!result || result->properties) {
        cJSON_Delete(properties);
    } else if (result->awaited) {
        stacks->host->services->complete_hiccup(stacks->host->context, result->frame, properties);
        *result = (struct result){0};
    } else {
        result->properties = properties;
    }
}

static void forget_frame(struct stacks *stacks)
{
    stacks->sampled_frame = 0;
    cJSON_Delete(stacks->preview);
    stacks->preview = NULL;
}

static void stop_sampler(struct stacks *stacks, enum stack_missing why)
{
    stacks->absence = why;
    if (!stacks->sampler)
        return;
    sampler_process_stop(stacks->sampler, why == STACK_MISSING_FAILED);
    stacks->sampler = NULL;
    stacks->has_reader = false;
    forget_frame(stacks);
    for (size_t i = 0; i < RESULTS; i++)
        if (stacks->results[i].frame)
            resolve(stacks, &stacks->results[i], missing_to_properties(why));
}

static void give_up_sampler(struct stacks *stacks)
{
    stop_sampler(stacks, STACK_MISSING_FAILED);
    stacks->restart_pause_ns =
        min_u64(max_u64(2 * stacks->restart_pause_ns, FIRST_RESTART_NS), LONGEST_RESTART_NS);
    stacks->restart_ns = monotonic_ns() + stacks->restart_pause_ns;
}

static void stop(void *state)
{
    struct stacks *stacks = state;
    for (size_t i = 0; i < RESULTS; i++) {
        cJSON_Delete(stacks->results[i].properties);
        stacks->results[i] = (struct result){0};
    }
    stop_sampler(stacks, STACK_MISSING_OFF);
    opt_in_close(&stacks->opt_in);
    recent_stacks_free(&stacks->recent);
    list_remove(&stacks->link);
    free(stacks);
}

static void on_reply(void *context, const struct sampler_reply *reply)
{
    struct stacks *stacks = context;
    if (!reply) {
        give_up_sampler(stacks);
        return;
    }
    if (!reply->missing) {
        stacks->restart_pause_ns = 0;
        for (size_t i = 0; i < COUNT_OF(reply->binaries); i++)
            binaries_link(&stacks->binaries, stacks->host->unwinder, &reply->binaries[i]);
    }
    cJSON *properties = reply_to_properties(reply, stacks->host->config.file_names);
    if (reply->command == SAMPLER_BLAME) {
        recent_stacks_add(&stacks->recent, reply->frame, properties);
        resolve(stacks, find_result(stacks, reply->frame), properties);
    } else if (reply->frame == stacks->sampled_frame) {
        cJSON_Delete(stacks->preview);
        stacks->preview = properties;
    } else {
        cJSON_Delete(properties);
    }
}

/* Returns false if there is no sampler, or if it has just failed. */
static bool send_request(struct stacks *stacks, struct sampler_request request, int fd)
{
    if (stacks->sampler && sampler_process_send(stacks->sampler, &request, sizeof request, fd) != 0)
        give_up_sampler(stacks);
    return stacks->sampler;
}

static void start_sampler(struct stacks *stacks)
{
    const struct probe_host *host = stacks->host;
    int error = sampler_process_start(&stacks->sampler, host->unwinder, host->pid, host->uid,
                                      on_reply, stacks);
    if (error == -EUSERS) {
        stacks->absence = STACK_MISSING_BUDGET;
    } else if (error) {
        log_warning("%s: cannot start a stack sampler: %s", host->app, strerror(-error));
        give_up_sampler(stacks);
    } else {
        stacks->absence = STACK_MISSING_UNSAMPLED;
    }
}

static bool reply_is_overdue(const struct stacks *stacks, uint64_t now_ns)
{
    for (const struct result *result = stacks->results; result < stacks->results + RESULTS;
         result++)
        if (result->frame && !result->properties && now_ns > result->asked_ns + REPLY_LIMIT_NS)
            return true;
    return false;
}

/* The sampler starts with the session, because starting takes as long as a short hiccup. */
static void before_read(void *state, uint64_t now_ns)
{
    struct stacks *stacks = state;
    const struct probe_host *host = stacks->host;
    bool ending =
        proto_peek(&host->shm->feedback.dismissed) || proto_peek(&host->shm->game.said_goodbye);
    if (host->muted || !host->config.stacks || !host->config.causes)
        stop_sampler(stacks, STACK_MISSING_OFF);
    else if (!stacks->accessible)
        stop_sampler(stacks, STACK_MISSING_DENIED);
    else if (stacks->sampler && reply_is_overdue(stacks, now_ns))
        give_up_sampler(stacks);
    else if (!stacks->sampler && now_ns >= stacks->restart_ns && !ending)
        start_sampler(stacks);
    opt_in_ask(&stacks->opt_in, stacks->sampler, host->unwinder->has_perf);
    if (stacks->sampled_frame)
        opt_in_relay(&stacks->opt_in, stacks->sampled_frame, stacks->sampler);
}

static void offer_reader(struct stacks *stacks)
{
    int fd = unwinder_find_reader(stacks->host->unwinder, stacks->host->pid);
    stacks->has_reader =
        fd >= 0 && send_request(stacks, (struct sampler_request){.command = SAMPLER_READER}, fd);
}

static void frame_overdue(void *state, const struct overdue_sample *sample)
{
    struct stacks *stacks = state;
    const struct probe_host *host = stacks->host;
    /* A debugger or SIGSTOP holds a thread wherever it happened to be. */
    if (!stacks->sampler || !sample->tid || sample->state == THREAD_STOPPED)
        return;
    if (sample->frame != stacks->sampled_frame) {
        forget_frame(stacks);
        if (!stacks->has_reader)
            offer_reader(stacks);
    }
    struct sampler_request request = {
        .command = SAMPLER_SAMPLE,
        .tid = sample->tid,
        .frame = sample->frame,
        .age_ns = sample->age_ns,
        .end_ns = UINT64_MAX,
        .past_threshold = sample->age_ns >= proto_peek(&host->shm->feedback.threshold_ns),
    };
    if (!send_request(stacks, request, -1))
        return;
    stacks->sampled_frame = sample->frame;

    /* A `hang` event does not wait, so its stack must be at hand. */
    uint64_t hang_after_ns = host->config.hang_after_ns;
    request.command = SAMPLER_PREVIEW;
    if (hang_after_ns && sample->age_ns >= hang_after_ns / 2 && !host->hang->since_ns)
        send_request(stacks, request, -1);
}

static void frame_read(void *state, const struct frame *frame)
{
    struct stacks *stacks = state;
    if (frame->id != stacks->sampled_frame || !is_hiccup(frame->interval_ns, frame->threshold_ns))
        return;
    /* The game's clock is another one if it has a time namespace of its own. */
    uint64_t now_ns = monotonic_ns();
    struct sampler_request request = {
        .command = SAMPLER_BLAME,
        .frame = frame->id,
        .age_ns = frame->interval_ns,
        .end_ns = now_ns - frame->end_ns <= REPLY_LIMIT_NS ? frame->end_ns : now_ns,
    };
    forget_frame(stacks);
    struct result *result = &stacks->results[stacks->result_count++ % RESULTS];
    cJSON_Delete(result->properties);
    *result = (struct result){.frame = frame->id, .asked_ns = now_ns};
    send_request(stacks, request, -1);
}

static uint64_t after_read(void *state, uint64_t now_ns)
{
    (void)now_ns;
    struct stacks *stacks = state;
    const struct probe_host *host = stacks->host;
    if (stacks->sampled_frame &&
        (stacks->sampled_frame <= host->last_frame || proto_peek(&host->shm->game.pause_reasons))) {
        send_request(stacks, (struct sampler_request){.command = SAMPLER_DISCARD}, -1);
        forget_frame(stacks);
    }
    return 0;
}

/* Takes over `from`, whose members replace those of the same name. */
static void move_properties(cJSON *to, cJSON *from)
{
    json_move_members(to, from);
    cJSON_Delete(from);
}

static void describe_hiccup(void *state, const struct frame *frame, struct probe_hiccup *hiccup)
{
    struct stacks *stacks = state;
    struct result *result = find_result(stacks, frame->id);
    if (!result) {
        move_properties(hiccup->properties, missing_to_properties(stacks->absence));
    } else if (result->properties) {
        move_properties(hiccup->properties, result->properties);
        *result = (struct result){0};
    } else {
        result->awaited = hiccup->incomplete = true;
    }
}

static void describe_freeze(void *state, struct probe_freeze *freeze)
{
    const struct stacks *stacks = state;
    if (freeze->properties)
        move_properties(freeze->properties, stacks->preview
                                                ? cJSON_Duplicate(stacks->preview, true)
                                                : missing_to_properties(stacks->absence));
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    (void)open;
    struct stacks *stacks = state;
    recent_stacks_add_live(&stacks->recent, game);
}

const struct probe probe_stacks = {
    .start = start,
    .stop = stop,
    .before_read = before_read,
    .frame_overdue = frame_overdue,
    .frame_read = frame_read,
    .after_read = after_read,
    .describe_hiccup = describe_hiccup,
    .add_live = add_live,
    .describe_freeze = describe_freeze,
};

/* Hands the add-on to the session's stacks probe, and so needs no state of its own. */
static void *attach_opt_in(struct probe_host *host, void *memory)
{
    LIST_EACH (struct stacks, stacks, &host->unwinder->games)
        if (stacks->host == host)
            opt_in_open(&stacks->opt_in, memory, host->pid);
    return NULL;
}

const struct probe probe_stacks_opt_in = {
    .addon = PROTO_ADDON_STACKS,
    .memory_size = sizeof(struct proto_stacks),
    .start = attach_opt_in,
};
