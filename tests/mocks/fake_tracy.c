/*
 * Tracy's C API, checked against its real header, and the timer pool: each call prints itself. The
 * pool has two finished frames, with passes out of order, nested, untimed and on another queue.
 */
#define TRACY_FIBERS
#include <hiccup_vulkan.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <tracy/TracyC.h>

static const void *last_block;
static char last_location[128];

TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *srcloc,
                                       int32_t active)
{
    static uint32_t id;
    printf("zone_begin %u '%s' in %s at %s:%u\n", ++id, srcloc->name, srcloc->function,
           strrchr(srcloc->file, '/') + 1, srcloc->line);
    return (TracyCZoneCtx){id, active};
}

void ___tracy_emit_zone_end(TracyCZoneCtx ctx)
{
    printf("zone_end %u%s\n", ctx.id, ctx.active ? "" : " inactive");
}

void ___tracy_emit_zone_name(TracyCZoneCtx ctx, const char *txt, size_t size)
{
    printf("zone_name %u '%.*s'\n", ctx.id, (int)size, txt);
}

void ___tracy_emit_zone_text(TracyCZoneCtx ctx, const char *txt, size_t size)
{
    printf("zone_text %u '%.*s'\n", ctx.id, (int)size, txt);
}

void ___tracy_set_thread_name(const char *name)
{
    printf("set_thread_name '%s'\n", name);
}

void ___tracy_fiber_enter(const char *fiber)
{
    printf("fiber_enter '%s'\n", fiber);
}

void ___tracy_fiber_leave(void)
{
    puts("fiber_leave");
}

void ___tracy_emit_plot_config(const char *name, int32_t type, int32_t step, int32_t fill,
                               uint32_t color)
{
    printf("plot_config '%s' %s step %d fill %d color %x\n", name,
           type == TracyPlotFormatMemory       ? "memory"
           : type == TracyPlotFormatPercentage ? "percentage"
           : type == TracyPlotFormatNumber     ? "number"
                                               : "?",
           step, fill, color);
}

void ___tracy_emit_plot(const char *name, double val)
{
    printf("plot '%s' %g\n", name, val);
}

#ifdef TracyCSecureAlloc /* Tracy 0.13 */
void ___tracy_emit_memory_alloc_callstack(const void *ptr, size_t size, int32_t depth,
                                          int32_t secure)
{
    last_block = ptr;
    printf("alloc %zu depth %d secure %d\n", size, depth, secure);
}

void ___tracy_emit_memory_free_callstack(const void *ptr, int32_t depth, int32_t secure)
{
    printf("free %s depth %d secure %d\n", ptr == last_block ? "that" : "another", depth, secure);
}

void ___tracy_emit_message(const char *txt, size_t size, int32_t callstack_depth)
{
    printf("message '%.*s' depth %d\n", (int)size, txt, callstack_depth);
}

void ___tracy_emit_messageC(const char *txt, size_t size, uint32_t color, int32_t callstack_depth)
{
    printf("messageC '%.*s' color %x depth %d\n", (int)size, txt, color, callstack_depth);
}
#else /* Tracy 0.14, in which every allocation is "secure" and a colour of 0 is none */
void ___tracy_emit_memory_alloc_callstack(const void *ptr, size_t size, int32_t depth)
{
    last_block = ptr;
    printf("alloc %zu depth %d secure 1\n", size, depth);
}

void ___tracy_emit_memory_free_callstack(const void *ptr, int32_t depth)
{
    printf("free %s depth %d secure 1\n", ptr == last_block ? "that" : "another", depth);
}

void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t callstack_depth, size_t size,
                             const char *txt)
{
    (void)severity;
    if (color)
        printf("messageC '%.*s' color %x depth %d\n", (int)size, txt, (unsigned)color,
               callstack_depth);
    else
        printf("message '%.*s' depth %d\n", (int)size, txt, callstack_depth);
}
#endif

void ___tracy_emit_frame_mark(const char *name)
{
    printf("frame_mark %s\n", name ? name : "NULL");
}

/* A time between the program's start and now can only have come from the same clock. */
static int64_t start_ns;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((constructor)) static void start(void)
{
    start_ns = now_ns();
}

static const char *when(int64_t ns)
{
    return ns >= start_ns && ns <= now_ns() ? "now" : "another time";
}

void ___tracy_emit_gpu_new_context_serial(const struct ___tracy_gpu_new_context_data data)
{
    printf("gpu_new_context %u at %s period %g flags %u type %u\n", data.context,
           when(data.gpuTime), data.period, data.flags, data.type);
}

void ___tracy_emit_gpu_context_name_serial(const struct ___tracy_gpu_context_name_data data)
{
    printf("gpu_context_name %u '%.*s'\n", data.context, data.len, data.name);
}

uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *source, size_t sourceSz,
                                    const char *function, size_t functionSz, const char *name,
                                    size_t nameSz, uint32_t color)
{
    (void)line, (void)source, (void)sourceSz, (void)color;
    return (uint64_t)snprintf(last_location, sizeof last_location, "'%.*s' in %.*s", (int)nameSz,
                              name, (int)functionSz, function);
}

void ___tracy_emit_gpu_zone_begin_alloc_serial(const struct ___tracy_gpu_zone_begin_data data)
{
    printf("gpu_zone_begin %u:%u %s\n", data.context, data.queryId,
           data.srcloc == strlen(last_location) ? last_location : "?");
}

void ___tracy_emit_gpu_zone_end_serial(const struct ___tracy_gpu_zone_end_data data)
{
    printf("gpu_zone_end %u:%u\n", data.context, data.queryId);
}

void ___tracy_emit_gpu_time_serial(const struct ___tracy_gpu_time_data data)
{
    printf("gpu_time %u:%u %" PRId64 "\n", data.context, data.queryId, data.gpuTime);
}

void ___tracy_emit_gpu_time_sync_serial(const struct ___tracy_gpu_time_sync_data data)
{
    printf("gpu_time_sync %u at %s\n", data.context, when(data.gpuTime));
}

uint32_t hiccup_vk_begin(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd,
                         const char *name)
{
    static uint32_t handle;
    printf("vk_begin %u '%s' on queue %u\n", ++handle, pool && cmd ? name : "?", queue);
    return handle;
}

void hiccup_vk_end(hiccup_vk_pool *pool, VkCommandBuffer cmd, uint32_t pass)
{
    printf("vk_end %u\n", pool && cmd ? pass : 0);
}

const hiccup_vk_frame *hiccup_vk_next_result(const hiccup_vk_pool *pool, uint64_t *cursor)
{
    static const hiccup_vk_pass passes[] = {
        {.name = "graphics", .queue = 0, .timed = true, .begin_ns = 50, .end_ns = 900},
        {.name = "blur", .queue = 1, .timed = true, .begin_ns = 500, .end_ns = 600},
        {.name = "untimed", .queue = 1},
        {.name = "particles", .queue = 1, .timed = true, .begin_ns = 100, .end_ns = 400},
        {.name = "sort", .queue = 1, .timed = true, .begin_ns = 200, .end_ns = 300},
    };
    static const hiccup_vk_frame frames[] = {
        {.calibrated = true, .passes = passes, .pass_count = 5},
        {.recorded_ns = 7000, .passes = passes, .pass_count = 2},
    };
    return pool && *cursor < 2 ? &frames[(*cursor)++] : NULL;
}
