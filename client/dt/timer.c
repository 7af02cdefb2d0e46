/* The calls of hiccup_dt.h except hiccup_dt_zone(): settings, running, and results. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef HICCUP_DT_NO_CLOCK
#include <time.h>
#endif

#include "client/dt/dt.h"

/* The two functions that the header substitutes under HICCUP_DT_FLOATS. */
typedef void float_callback(const hiccup_dt_result_float *results, size_t count, void *context);
#pragma GCC visibility push(default)
const hiccup_dt_result_float *hiccup_dt_results_float(size_t *count);
void hiccup_dt_set_done_callback_float(float_callback *callback, void *context);
#pragma GCC visibility pop

struct listener {
    hiccup_dt_callback *on_doubles;
    float_callback *on_floats;
    void *context;
};

/* A run's outcome: nothing yet, a report and its table, or the reason for a failure. */
struct outcome {
    struct dt_report *report;
    const char *text;
};

static struct {
    pthread_mutex_t lock; /* taken before the lock of the zones */
    struct proto_dt_settings settings;
    uint64_t seed;
    bool printing;
    struct listener listener;

    bool start_wanted;
    struct dt_run *run;
    bool run_is_remote;

    struct outcome results;
    struct dt_report *cleared; /* a callback or another thread may still be reading it */

    /* The members below need no lock. unlock() refreshes the two that a game polls. */
    atomic_bool running;
    const char *_Atomic result_text;
    uint64_t slice_ns; /* the time of the last slice, or 0 if it read no clock */
} dt = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .settings = {.samples = 100, .warmup = 10, .rounds = 1},
    .printing = true,
};

static const char no_memory[] = "There is not enough memory for a run.\n";

static void lock(void)
{
    pthread_mutex_lock(&dt.lock);
}

/* A slice never waits for another thread. It leaves its frame out, and the next one is sampled. */
static bool lock_for_slice(void)
{
    if (pthread_mutex_trylock(&dt.lock) == 0)
        return true;
    dt.slice_ns = 0;
    return false;
}

static void unlock(void)
{
    proto_publish(&dt.result_text, dt.results.text);
    proto_publish(&dt.running, dt.start_wanted || dt.run);
    pthread_mutex_unlock(&dt.lock);
}

static void before_fork(void)
{
    lock();
    dt_zones_lock();
}

static void after_fork(void)
{
    dt_zones_unlock();
    unlock();
}

/* A child must not inherit a lock that a thread of its parent holds. */
__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}

/* ---- The life of a run ---- */

static void end_run(void)
{
    dt_zones_idle();
    dt_run_free(dt.run);
    dt.run = NULL;
    dt_session_pause(false);
}

static void cancel_run(void)
{
    dt.start_wanted = false;
    if (dt.run && dt.run_is_remote)
        dt_remote_set_state(PROTO_DT_CANCELLED);
    if (dt.run)
        end_run();
    else
        dt_zones_idle();
}

static void clear_results(void)
{
    if (dt.results.report)
        dt.cleared = dt.results.report;
    dt.results = (struct outcome){0};
}

static struct outcome begin_run(struct proto_dt_settings settings, bool for_remote)
{
    dt.run_is_remote = for_remote;
    dt_session_pause(true);
    dt.run = dt_run_start(settings, dt.seed);
    if (dt.run)
        return (struct outcome){0};
    end_run();
    return (struct outcome){.text = no_memory};
}

static struct outcome continue_run(double frame_ms)
{
    bool continues = dt_run_add_frame(dt.run, frame_ms);
    if (dt.run_is_remote)
        dt_remote_progress(dt.run);
    if (continues)
        return (struct outcome){0};
    struct outcome outcome = {.text = dt.run->failure};
    if (!outcome.text) {
        outcome.report = dt_report_make(dt.run);
        outcome.text = outcome.report ? outcome.report->table : no_memory;
    }
    end_run();
    return outcome;
}

/* `frame_ms` is NULL if the frame's length is unknown. */
static struct outcome step(const double *frame_ms)
{
    if (dt.run && dt.run_is_remote && !dt_remote_wanted())
        cancel_run();

    struct proto_dt_settings asked = dt.settings;
    if (dt_remote_take(&asked)) {
        /* A request can replace the last one between the check above and here. */
        if (dt.run && dt.run_is_remote)
            end_run();
        if (!dt.run && !dt.start_wanted)
            return begin_run(asked, true);
        dt_remote_set_state(PROTO_DT_BUSY);
    }
    if (dt.start_wanted) {
        dt.start_wanted = false;
        return begin_run(dt.settings, false);
    }
    return dt.run && frame_ms ? continue_run(*frame_ms) : (struct outcome){0};
}

static void notify_game(struct outcome outcome, bool printing, struct listener listener)
{
    if (printing) {
        fputs(outcome.text, stdout);
        fflush(stdout);
    }
    const struct dt_report *report = outcome.report;
    size_t count = report ? report->count : 0;
    if (listener.on_doubles)
        listener.on_doubles(report ? report->results : NULL, count, listener.context);
    if (listener.on_floats)
        listener.on_floats(report ? report->float_results : NULL, count, listener.context);
}

/* Releases the lock before the done callback, so that the callback can call any function. */
static void finish_slice(struct outcome outcome)
{
    dt_report_free(dt.cleared);
    dt.cleared = NULL;
    bool own = outcome.text && !dt.run_is_remote;
    if (own) {
        dt.results = outcome;
    } else if (outcome.text) {
        dt_remote_finish(outcome.report, outcome.text);
        dt_report_free(outcome.report);
    }
    bool printing = dt.printing;
    struct listener listener = dt.listener;
    unlock();
    if (own)
        notify_game(outcome, printing, listener);
}

void hiccup_dt_slice_ms(double frame_ms)
{
    if (!lock_for_slice())
        return;
    dt.slice_ns = 0;
    finish_slice(step(&frame_ms));
}

#ifndef HICCUP_DT_NO_CLOCK
static uint64_t read_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Reads the clock on entry and on exit, so that the timer's own work counts in no frame. */
void hiccup_dt_slice(void)
{
    if (!lock_for_slice())
        return;
    bool timed = dt.run && dt.slice_ns;
    double frame_ms = timed ? (double)(read_clock_ns() - dt.slice_ns) / 1e6 : 0;
    struct outcome outcome = step(timed ? &frame_ms : NULL);
    dt.slice_ns = dt.run ? read_clock_ns() : 0;
    finish_slice(outcome);
}
#endif

void hiccup_dt_start(void)
{
    lock();
    if (!dt.run || dt.run_is_remote) {
        cancel_run();
        clear_results();
        dt.start_wanted = true;
        dt_zones_apply(DT_BASELINE);
    }
    unlock();
}

void hiccup_dt_cancel(void)
{
    lock();
    cancel_run();
    unlock();
}

bool hiccup_dt_running(void)
{
    return proto_observe(&dt.running);
}

void hiccup_dt_factory_reset(void)
{
    lock();
    cancel_run();
    clear_results();
    dt_zones_forget();
    unlock();
}

/* ---- Settings ---- */

static int set_in_range(uint32_t *setting, int value, int min, uint32_t max)
{
    if (value < min || (uint32_t)value > max)
        return -EINVAL;
    lock();
    *setting = (uint32_t)value;
    unlock();
    return 0;
}

int hiccup_dt_set_sample_count(int count)
{
    return set_in_range(&dt.settings.samples, count, 1, PROTO_DT_MAX_SAMPLES);
}

int hiccup_dt_set_warmup_runs(int count)
{
    return set_in_range(&dt.settings.warmup, count, 0, PROTO_DT_MAX_WARMUP);
}

int hiccup_dt_set_rounds(int count)
{
    return set_in_range(&dt.settings.rounds, count, 1, PROTO_DT_MAX_ROUNDS);
}

int hiccup_dt_set_unit(int unit)
{
    return set_in_range(&dt.settings.in_fps, unit, HICCUP_DT_MS, HICCUP_DT_FPS);
}

void hiccup_dt_set_seed(uint64_t seed)
{
    lock();
    dt.seed = seed;
    unlock();
}

void hiccup_dt_set_printing(bool on)
{
    lock();
    dt.printing = on;
    unlock();
}

static void set_listener(struct listener listener)
{
    lock();
    dt.listener = listener;
    unlock();
}

void hiccup_dt_set_done_callback(hiccup_dt_callback *callback, void *context)
{
    set_listener((struct listener){.on_doubles = callback, .context = context});
}

void hiccup_dt_set_done_callback_float(float_callback *callback, void *context)
{
    set_listener((struct listener){.on_floats = callback, .context = context});
}

void hiccup_dt_allow_remote(bool allowed)
{
    lock();
    dt_remote_allow(allowed);
    unlock();
}

/* ---- Results ---- */

bool hiccup_dt_results_ready(void)
{
    return proto_observe(&dt.result_text);
}

const char *hiccup_dt_result_string(void)
{
    const char *text = proto_observe(&dt.result_text);
    return text ? text : "";
}

/* Returns a copy, because another thread may free the report once the lock is released. */
static struct dt_report current_report(size_t *count)
{
    lock();
    struct dt_report report = dt.results.report ? *dt.results.report : (struct dt_report){0};
    unlock();
    if (count)
        *count = report.count;
    return report;
}

const hiccup_dt_result *hiccup_dt_results(size_t *count)
{
    return current_report(count).results;
}

const hiccup_dt_result_float *hiccup_dt_results_float(size_t *count)
{
    return current_report(count).float_results;
}

void hiccup_dt_clear_results(void)
{
    lock();
    clear_results();
    unlock();
}
