/* Tracy's C API behind hiccup_profile.h. Include that header, and use its macros. */
#ifndef HICCUP_PROFILE_TRACY_H
#define HICCUP_PROFILE_TRACY_H

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <tracy/TracyC.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HICCUP_PROFILE_SITE_(variable, name)                                                \
    static const struct ___tracy_source_location_data variable = {name, __func__, __FILE__, \
                                                                  __LINE__, 0}

/* One copy for the whole process, however many files and libraries include this. */
#define HICCUP_TRACY_SHARED_ __attribute__((weak, visibility("default")))

/* An inlined function could reuse a thread-local's address after its fiber has changed threads. */
#define HICCUP_TRACY_FIBER_SAFE_ static __attribute__((noinline, unused))

/* ---- Zones. Tracy tags a zone through its handle, so the innermost one is kept at hand. ---- */

typedef struct hiccup_profile_zone {
    TracyCZoneCtx own;
    TracyCZoneCtx parent;
} hiccup_profile_zone;

struct hiccup_tracy_thread {
    TracyCZoneCtx innermost;
    TracyCZoneCtx before_fiber;
    TracyCZoneCtx *fiber; /* where the running fiber keeps its innermost zone while it waits */
    int in_fiber;
};
extern __thread struct hiccup_tracy_thread hiccup_tracy_thread_;
HICCUP_TRACY_SHARED_ __thread struct hiccup_tracy_thread hiccup_tracy_thread_;

/* Tracy asserts that a text is shorter than 65,535 bytes. */
static inline size_t hiccup_tracy_length(const char *text)
{
    size_t length = strlen(text);
    return length < 65534 ? length : 65534;
}

HICCUP_TRACY_FIBER_SAFE_ hiccup_profile_zone
hiccup_profile_begin(const struct ___tracy_source_location_data *site)
{
    hiccup_profile_zone zone = {___tracy_emit_zone_begin(site, 1), hiccup_tracy_thread_.innermost};
    hiccup_tracy_thread_.innermost = zone.own;
    return zone;
}

HICCUP_TRACY_FIBER_SAFE_ void hiccup_profile_end(const hiccup_profile_zone *zone)
{
    hiccup_tracy_thread_.innermost = zone->parent;
    ___tracy_emit_zone_end(zone->own);
}

HICCUP_TRACY_FIBER_SAFE_ void hiccup_profile_rename(const char *name)
{
    if (name)
        ___tracy_emit_zone_name(hiccup_tracy_thread_.innermost, name, hiccup_tracy_length(name));
}

HICCUP_TRACY_FIBER_SAFE_ void hiccup_profile_tag(const char *key, const char *value)
{
    char text[512];
    if (key && value && hiccup_tracy_thread_.innermost.active &&
        snprintf(text, sizeof text, "%s: %s", key, value) > 0)
        ___tracy_emit_zone_text(hiccup_tracy_thread_.innermost, text, strlen(text));
}

/* ---- Threads and fibers ---- */

static inline void hiccup_profile_thread(const char *name)
{
    if (name)
        ___tracy_set_thread_name(name);
}

#ifdef TRACY_FIBERS
#define HICCUP_TRACY_FIBERS_ 4096
struct hiccup_tracy_fiber {
    const char *name;
    TracyCZoneCtx innermost;
};
extern struct hiccup_tracy_fiber hiccup_tracy_fibers_[HICCUP_TRACY_FIBERS_];
HICCUP_TRACY_SHARED_ struct hiccup_tracy_fiber hiccup_tracy_fibers_[HICCUP_TRACY_FIBERS_];

/* NULL if there is no free slot. That fiber then cannot tag a zone opened before a yield. */
static inline TracyCZoneCtx *hiccup_tracy_find_fiber(const char *name)
{
    uint64_t start = (uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (unsigned i = 0; i < 64; i++) {
        struct hiccup_tracy_fiber *fiber =
            &hiccup_tracy_fibers_[(start + i) % HICCUP_TRACY_FIBERS_];
        const char *found = NULL;
        if (__atomic_compare_exchange_n(&fiber->name, &found, name, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) ||
            found == name)
            return &fiber->innermost;
    }
    return NULL;
}

HICCUP_TRACY_FIBER_SAFE_ void hiccup_profile_fiber_leave(void)
{
    struct hiccup_tracy_thread *thread = &hiccup_tracy_thread_;
    if (!thread->in_fiber)
        return;
    if (thread->fiber)
        *thread->fiber = thread->innermost;
    thread->innermost = thread->before_fiber;
    thread->in_fiber = 0;
    ___tracy_fiber_leave();
}

HICCUP_TRACY_FIBER_SAFE_ void hiccup_profile_fiber_enter(const char *name)
{
    struct hiccup_tracy_thread *thread = &hiccup_tracy_thread_;
    TracyCZoneCtx none;
    memset(&none, 0, sizeof none); /* its members depend on Tracy's version and flags */
    hiccup_profile_fiber_leave();
    if (!name)
        return;
    thread->before_fiber = thread->innermost;
    thread->fiber = hiccup_tracy_find_fiber(name);
    thread->innermost = thread->fiber ? *thread->fiber : none;
    thread->in_fiber = 1;
    ___tracy_fiber_enter(name);
}
#else
static inline void hiccup_profile_fiber_leave(void)
{
}

static inline void hiccup_profile_fiber_enter(const char *name)
{
    (void)name;
}
#endif

/* ---- Moments, values and memory ---- */

static inline void hiccup_profile_frame(const char *name)
{
    ___tracy_emit_frame_mark(name);
}

static inline void hiccup_profile_plot(const char *name, double value)
{
    if (name)
        ___tracy_emit_plot(name, value);
}

static inline void hiccup_profile_plot_config(const char *name, int format)
{
    int type = format == HICCUP_PLOT_BYTES     ? TracyPlotFormatMemory
               : format == HICCUP_PLOT_PERCENT ? TracyPlotFormatPercentage
                                               : TracyPlotFormatNumber;
    if (name)
        ___tracy_emit_plot_config(name, type, 0, 1, 0);
}

static inline void hiccup_profile_message(const char *text, uint32_t color)
{
    if (text && color) {
        TracyCMessageC(text, hiccup_tracy_length(text), color & 0xffffff);
    } else if (text) {
        TracyCMessage(text, hiccup_tracy_length(text));
    }
}

/*
 * Static destructors need calls that do nothing once Tracy has shut down. Tracy 0.13 names those
 * "secure", and 0.14 has no others.
 */
static inline void hiccup_profile_alloc(const void *pointer, size_t size)
{
    if (pointer) {
#ifdef TracyCSecureAlloc
        TracyCSecureAlloc(pointer, size);
#else
        TracyCAlloc(pointer, size);
#endif
    }
}

static inline void hiccup_profile_free(const void *pointer)
{
    if (pointer) {
#ifdef TracyCSecureFree
        TracyCSecureFree(pointer);
#else
        TracyCFree(pointer);
#endif
    }
}

/* ---- GPU queues. Passes come on CLOCK_MONOTONIC, so that is the clock Tracy is told of. ---- */

/* The words of hiccup_profile_queue.state. The rest hold the ends of the passes still open. */
enum {
    HICCUP_TRACY_CONTEXT_,
    HICCUP_TRACY_QUERY_,
    HICCUP_TRACY_DEPTH_,
    HICCUP_TRACY_ENDS_,
    HICCUP_TRACY_MAX_DEPTH_ = 9
};

extern unsigned hiccup_tracy_contexts_;
HICCUP_TRACY_SHARED_ unsigned hiccup_tracy_contexts_;

#ifdef CLOCK_MONOTONIC
static inline int64_t hiccup_tracy_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
#else
/* Strict ISO C hides the declaration. */
int hiccup_tracy_clock_gettime(int clock_id, long now[2]) __asm__("clock_gettime");
static inline int64_t hiccup_tracy_now_ns(void)
{
    long now[2];
    hiccup_tracy_clock_gettime(1, now);
    return now[0] * INT64_C(1000000000) + now[1];
}
#endif

/* Tracy's own GPU contexts count up from 0, so these count down. */
static inline void hiccup_profile_gpu_open(struct hiccup_profile_queue *queue)
{
    const uint8_t vulkan = 2;
    uint8_t id = (uint8_t)(254 - __atomic_fetch_add(&hiccup_tracy_contexts_, 1, __ATOMIC_RELAXED));
    struct ___tracy_gpu_new_context_data context = {hiccup_tracy_now_ns(), 1, id, 0, vulkan};
    struct ___tracy_gpu_context_name_data name = {id, queue->name, (uint16_t)strlen(queue->name)};
    queue->state[HICCUP_TRACY_CONTEXT_] = id;
    ___tracy_emit_gpu_new_context_serial(context);
    ___tracy_emit_gpu_context_name_serial(name);
}

static inline struct ___tracy_gpu_time_data hiccup_tracy_query(struct hiccup_profile_queue *queue,
                                                               uint64_t ns)
{
    struct ___tracy_gpu_time_data query = {(int64_t)ns,
                                           (uint16_t)queue->state[HICCUP_TRACY_QUERY_]++,
                                           (uint8_t)queue->state[HICCUP_TRACY_CONTEXT_]};
    return query;
}

static inline void hiccup_tracy_end_pass(struct hiccup_profile_queue *queue)
{
    uint64_t end_ns = queue->state[HICCUP_TRACY_ENDS_ + --queue->state[HICCUP_TRACY_DEPTH_]];
    struct ___tracy_gpu_time_data query = hiccup_tracy_query(queue, end_ns);
    struct ___tracy_gpu_zone_end_data end = {query.queryId, query.context};
    ___tracy_emit_gpu_zone_end_serial(end);
    ___tracy_emit_gpu_time_serial(query);
}

/* Passes arrive in order of their start. A pass stays open while later ones nest inside it. */
static inline void hiccup_profile_gpu_pass(struct hiccup_profile_queue *queue, const char *name,
                                           uint64_t frame, uint64_t begin_ns, uint64_t end_ns,
                                           int calibrated)
{
    uint64_t *depth = &queue->state[HICCUP_TRACY_DEPTH_], *ends = &queue->state[HICCUP_TRACY_ENDS_];
    (void)frame;
    (void)calibrated;
    while (*depth && (*depth == HICCUP_TRACY_MAX_DEPTH_ || ends[*depth - 1] < end_ns))
        hiccup_tracy_end_pass(queue);
    ends[(*depth)++] = end_ns;

    struct ___tracy_gpu_time_data query = hiccup_tracy_query(queue, begin_ns);
    struct ___tracy_gpu_zone_begin_data begin = {___tracy_alloc_srcloc_name(0, "", 0, queue->name,
                                                                            strlen(queue->name),
                                                                            name, strlen(name), 0),
                                                 query.queryId, query.context};
    ___tracy_emit_gpu_zone_begin_alloc_serial(begin);
    ___tracy_emit_gpu_time_serial(query);
}

/* Ends a frame's passes, and keeps the two clocks from drifting apart. */
static inline void hiccup_profile_gpu_flush(struct hiccup_profile_queue *queue)
{
    while (queue->state[HICCUP_TRACY_DEPTH_])
        hiccup_tracy_end_pass(queue);
    struct ___tracy_gpu_time_sync_data now = {hiccup_tracy_now_ns(),
                                              (uint8_t)queue->state[HICCUP_TRACY_CONTEXT_]};
    ___tracy_emit_gpu_time_sync_serial(now);
}

#ifdef __cplusplus
}
#endif
#endif
