#include "daemon/deliver/sender.h"

#include <string.h>
#include <sys/random.h>

#include "daemon/log/log.h"

/* After this many refused events in a row, the rest are sent at one a second. */
#define UNPACED_REFUSALS 8

static const struct retry_verdict store_failed = {
    RETRY_SOON, "the store cannot be read or written",
    .advice = "Check the disk that holds the state directory. The log has the cause."};

static const struct retry_verdict some_refused = {
    RETRY_BISECT, "the endpoint takes some events, but answers others with HTTP 403 or 5xx",
    .advice = "A firewall may dislike their text, such as a scene's name. They are kept and tried "
              "again; 'hiccup events' lists them as waiting."};

static uint64_t delay_ns(enum retry_action action, unsigned failures, int64_t retry_after_s)
{
    uint32_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (uint32_t)monotonic_ns() << 16;
    return retry_delay_ns(action, failures, retry_after_s, random);
}

static void note_problem(struct sender *sender, const struct retry_verdict *verdict)
{
    bool changed = strcmp(sender->verdict.problem, verdict->problem) != 0;
    sender->verdict = *verdict;
    /* The log is rate-limited by call site. With two, a flaky network cannot hide an error. */
    if (changed && (verdict->action == RETRY_SOON || verdict->action == RETRY_UNSURE))
        log_warning("%s: %s; trying again", sender->label, verdict->problem);
    else if (changed)
        log_error("%s: %s. %s", sender->label, verdict->problem, verdict->advice);
}

static void clear_problem(struct sender *sender)
{
    sender->verdict = (struct retry_verdict){0};
    sender->failures = sender->skipped = sender->rechecks = 0;
    sender->recheck_ns = 0;
}

static struct sender_next back_off(struct sender *sender, const struct retry_verdict *verdict,
                                   int64_t retry_after_s)
{
    batch_free(&sender->batch);
    note_problem(sender, verdict);
    return (struct sender_next){true, delay_ns(verdict->action, sender->failures++, retry_after_s)};
}

/* If the store fails, keep the ids and mark them later. Otherwise they would be resent forever. */
static struct sender_next mark(struct sender *sender, enum store_outcome outcome, bool more)
{
    sender->outcome = outcome;
    if (store_mark(sender->store, sender->batch.ids, sender->batch.count, outcome) == 0) {
        batch_free(&sender->batch);
        return (struct sender_next){.more = more};
    }
    note_problem(sender, &store_failed);
    return (struct sender_next){true, delay_ns(RETRY_SOON, sender->failures++, 0)};
}

static struct sender_next on_accepted(struct sender *sender, int64_t last_id, bool held)
{
    sender->last_delivery_ms = unix_ms();
    bypass_accepted(&sender->bypass, held, monotonic_ns());
    if (!sender->bypass.some_refused) {
        if (sender->verdict.action != RETRY_NONE)
            log_info("%s: delivering again", sender->label);
        clear_problem(sender);
    }
    sender->failures = 0;
    bool more = held || batch_bisect_accepted(&sender->bisect, last_id) || sender->batch.full;
    if (!more)
        sender->bisect = (struct batch_bisect){0};
    return mark(sender, STORE_DELIVERED, more || sender->bypass.last_id);
}

/* Holds the batch back, with any events that were skipped before it. */
static struct sender_next start_bypass(struct sender *sender, const struct retry_verdict *verdict)
{
    struct bypass *bypass = &sender->bypass;
    uint64_t newer_wait_ns = bypass->credit ? 0 : delay_ns(verdict->action, sender->failures++, 0);
    bypass_hold(bypass, sender->batch.ids[0], sender->batch.ids[sender->batch.count - 1],
                monotonic_ns(), delay_ns(verdict->action, 0, 0), newer_wait_ns);
    note_problem(sender, bypass->some_refused ? &some_refused : verdict);
    sender->bisect = (struct batch_bisect){0};
    sender->recheck_ns = 0;
    batch_free(&sender->batch);
    return (struct sender_next){.more = true};
}

static struct sender_next on_held_refused(struct sender *sender, int64_t last_id,
                                          const struct retry_verdict *verdict)
{
    struct bypass *bypass = &sender->bypass;
    enum bypass_wait wait =
        bypass_refused(bypass, last_id, sender->batch.count, verdict->may_be_firewall);
    note_problem(sender, bypass->some_refused ? &some_refused : verdict);
    enum retry_action action = bypass->some_refused ? RETRY_SOON : verdict->action;
    if (wait == BYPASS_PACE)
        bypass->due_ns = monotonic_ns() + delay_ns(RETRY_SOON, 0, 0);
    else if (wait == BYPASS_BACK_OFF)
        bypass->due_ns = monotonic_ns() + delay_ns(action, bypass->waits++, 0);
    batch_free(&sender->batch);
    return (struct sender_next){.more = true};
}

static struct sender_next on_refused(struct sender *sender, int64_t last_id,
                                     const struct retry_verdict *verdict)
{
    unsigned rounds = verdict->action == RETRY_UNSURE ? BATCH_BISECT_ROUNDS_IF_UNSURE : 1;
    enum batch_bisect_step step =
        batch_bisect_refused(&sender->bisect, last_id, sender->batch.count, rounds);
    if (step == BATCH_BISECT_REJECTED) {
        log_warning("%s: one event is set aside, because %s but takes others", sender->label,
                    verdict->problem);
        return mark(sender, STORE_REJECTED, true);
    }
    batch_free(&sender->batch);
    if (step == BATCH_BISECT_HALVED)
        return (struct sender_next){.more = true};

    note_problem(sender, verdict);
    if (!sender->recheck_ns)
        sender->recheck_ns = monotonic_ns() + delay_ns(RETRY_SOON, sender->rechecks++, 0);
    bool paced = ++sender->skipped > UNPACED_REFUSALS;
    return (struct sender_next){true, paced ? delay_ns(RETRY_SOON, 0, 0) : 0};
}

static bool add_event(void *batch, int64_t id, const char *json, size_t size)
{
    return batch_add(batch, id, json, size);
}

static int fill_batch(struct sender *sender, const struct store_route *route, int64_t after_id,
                      int64_t max_id, size_t max_events)
{
    batch_free(&sender->batch);
    batch_start(&sender->batch, sender->settings->write_key, unix_ms(),
                max_events ? max_events : BATCH_MAX_EVENTS);
    sender->batch.max_id = max_id;
    return store_each_waiting(sender->store, route, after_id, add_event, &sender->batch);
}

static int fill_with_newer(struct sender *sender, const struct store_route *route, int64_t after_id,
                           size_t max_events)
{
    int64_t held_id = sender->bypass.last_id;
    return fill_batch(sender, route, after_id > held_id ? after_id : held_id, INT64_MAX,
                      max_events);
}

/* When there is nothing newer to send, resends the skipped events one at a time, in turn. */
static int choose_newer(struct sender *sender, const struct store_route *route)
{
    struct batch_bisect *bisect = &sender->bisect;
    int error = fill_with_newer(sender, route, bisect->skipped_id, bisect->max_events);
    if (error || sender->batch.count || monotonic_ns() < sender->recheck_ns)
        return error;
    sender->recheck_ns = 0;
    if (bisect->skipped_id)
        error = fill_with_newer(sender, route, sender->rechecked_id, 1);
    if (bisect->skipped_id && !error && !sender->batch.count)
        error = fill_with_newer(sender, route, 0, 1);
    sender->rechecked_id = sender->batch.count ? sender->batch.ids[0] : 0;
    if (!error && !sender->batch.count) {
        *bisect = (struct batch_bisect){0};
        if (!sender->bypass.last_id)
            clear_problem(sender);
    }
    return error;
}

static int choose_held(struct sender *sender, const struct store_route *route)
{
    struct bypass *bypass = &sender->bypass;
    struct bypass_range range = bypass_next(bypass);
    int error = fill_batch(sender, route, range.after_id, bypass->last_id, range.max_events);
    /* That place is past the last held event that still waits. */
    if (!error && !sender->batch.count && !bypass->credit)
        error = fill_batch(sender, route, bypass->pass.skipped_id, bypass->last_id, 1);
    if (!error && !sender->batch.count && !bypass->credit)
        error = fill_batch(sender, route, 0, bypass->last_id, 1);
    if (error || sender->batch.count)
        return error;
    if (bypass_end_pass(bypass)) {
        bypass->due_ns = monotonic_ns() + delay_ns(RETRY_SLOWLY, bypass->waits++, 0);
        return 0;
    }
    sender->bisect = (struct batch_bisect){0};
    return choose_newer(sender, route);
}

/* Newer events come before those that the bypass holds. */
static int choose_batch(struct sender *sender, const struct store_route *route)
{
    struct bypass *bypass = &sender->bypass;
    uint64_t now_ns = monotonic_ns();
    if (now_ns >= bypass->newer_due_ns)
        bypass->newer_due_ns = 0;
    int error = bypass->newer_due_ns ? 0 : choose_newer(sender, route);
    if (!error && !sender->batch.count && bypass->last_id && now_ns >= bypass->due_ns)
        error = choose_held(sender, route);
    return error;
}

uint64_t sender_recheck_ns(const struct sender *sender)
{
    const struct bypass *bypass = &sender->bypass;
    uint64_t due_ns = bypass->newer_due_ns ? bypass->newer_due_ns : sender->recheck_ns;
    return min_u64(due_ns ? due_ns : UINT64_MAX, bypass->last_id ? bypass->due_ns : UINT64_MAX);
}

struct sender_next sender_attempt(struct sender *sender, const struct store_route *route)
{
    struct batch *batch = &sender->batch;
    if (batch->count)
        return mark(sender, sender->outcome, true);
    if (choose_batch(sender, route) != 0)
        return back_off(sender, &store_failed, 0);

    struct http_response response;
    bool any = batch->count;
    if (any)
        batch_finish(batch, sender->settings->gzip);
    if (!any || !http_post(sender->http, &batch->body, &response)) {
        batch_free(batch);
        return (struct sender_next){.more = any};
    }
    struct retry_verdict verdict = retry_classify(&response, sender->settings->accept_html);
    buffer_free(&response.body);
    buffer_free(&batch->body);

    int64_t last_id = batch->ids[batch->count - 1];
    bool held = last_id <= sender->bypass.last_id;
    if (verdict.action == RETRY_NONE)
        return on_accepted(sender, last_id, held);
    if (verdict.may_be_firewall && held)
        return on_held_refused(sender, last_id, &verdict);
    /* Most 5xx pass at once, and a plain second try keeps the events in order. */
    if (verdict.may_be_firewall &&
        (verdict.action == RETRY_SLOWLY || sender->failures || sender->bypass.last_id))
        return start_bypass(sender, &verdict);
    if (verdict.action == RETRY_BISECT || verdict.action == RETRY_UNSURE) {
        struct sender_next next = (held ? on_held_refused : on_refused)(sender, last_id, &verdict);
        if (response.retry_after_s > 0) {
            note_problem(sender, &verdict);
            next.pause_ns = delay_ns(RETRY_SOON, 0, response.retry_after_s);
        }
        return next;
    }
    /* On a slow link a full batch might never get through. */
    if (response.error == CURLE_OPERATION_TIMEDOUT || response.status == 408)
        batch_bisect_halve(&sender->bisect, batch->count);
    return back_off(sender, &verdict, response.retry_after_s);
}
