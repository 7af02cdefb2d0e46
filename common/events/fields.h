/*
 * The one table of the events and their properties. Code that writes or reads a property names it
 * with FIELD(), which compiles only if the table has that name.
 *
 * A new property also needs an entry in proto/events.schema.json and docs/events.md; a test
 * compares the three. Its name must start with a prefix that proto/keys.h reserves, because games
 * may use any other name for keys of their own.
 */
#ifndef COMMON_EVENTS_FIELDS_H
#define COMMON_EVENTS_FIELDS_H

#include "common/base/base.h"
#include "proto/session.h"

enum event_type {
    EVENT_PERFORMANCE_REPORT,
    EVENT_SESSION_START,
    EVENT_SESSION_END,
    EVENT_HANG,
    EVENT_CUT_REPORT,
    EVENT_HICCUP,
    EVENT_TYPES,
};

struct event_type_info {
    char name[24];
    bool is_session_event; /* `session_events = false` in the config turns it off */
};

extern const struct event_type_info event_types[EVENT_TYPES];

#define EVENT_NAME(type) (event_types[type].name)

/* Returns EVENT_TYPES for NULL, and for a name that this version does not know. */
enum event_type event_type_of(const char *name);

/* Sent once for each family of times, with the family's prefix: see family_field(). */
#define FAMILY_FIELDS(X)               \
    X(samples_amount, INT)             \
    X(hiccups_samples_amount, INT)     \
    X(hiccups_in_thousand_frames, INT) \
    X(hiccups_time, FLOAT)             \
    X(hiccups_excess_time, FLOAT)      \
    X(hiccups_min, FLOAT)              \
    X(hiccups_max, FLOAT)              \
    X(hiccups_avg, FLOAT)              \
    X(min_frame_time, FLOAT)           \
    X(max_frame_time, FLOAT)           \
    X(mean_frame_time, FLOAT)          \
    X(frame_time_percentile_5, FLOAT)  \
    X(frame_time_percentile_10, FLOAT) \
    X(frame_time_percentile_20, FLOAT) \
    X(frame_time_percentile_50, FLOAT) \
    X(frame_time_percentile_75, FLOAT) \
    X(frame_time_percentile_80, FLOAT) \
    X(frame_time_percentile_90, FLOAT) \
    X(frame_time_percentile_95, FLOAT) \
    X(frame_time_percentile_99, FLOAT) \
    X(frame_time_histogram, TEXT)

#define OTHER_FIELDS(X)                        \
    /* Every event */                          \
    X(session_id, TEXT)                        \
    X(source, TEXT)                            \
    X(sample_rate, FLOAT)                      \
    /* A window */                             \
    X(report_index, INT)                       \
    X(window_end, TEXT)                        \
    X(cpu_time_source, TEXT)                   \
    X(present_time_source, TEXT)               \
    X(hiccups_threshold, FLOAT)                \
    X(total_time, FLOAT)                       \
    X(fps, FLOAT)                              \
    X(fps_1_percent_low, FLOAT)                \
    X(frames_missed, INT)                      \
    X(session_played_seconds, FLOAT)           \
    X(frame_parts, TEXT)                       \
    X(hiccups_with_stack, INT)                 \
    X(present_hiccups_time_cpu, FLOAT)         \
    X(present_hiccups_time_scheduler, FLOAT)   \
    X(present_hiccups_time_io, FLOAT)          \
    X(present_hiccups_time_blocked, FLOAT)     \
    X(present_hiccups_time_gpu, FLOAT)         \
    X(present_hiccups_time_shader, FLOAT)      \
    X(present_hiccups_time_unknown, FLOAT)     \
    X(samples, TEXT)                           \
    X(gpu_samples, TEXT)                       \
    X(system_used_memory, FLOAT)               \
    X(peak_used_memory, FLOAT)                 \
    X(total_used_memory, FLOAT)                \
    /* session_start */                        \
    X(system_cpu_model, TEXT)                  \
    X(system_cpu_cores, INT)                   \
    X(system_total_memory, FLOAT)              \
    X(system_kernel, TEXT)                     \
    X(system_architecture, TEXT)               \
    X(system_distribution, TEXT)               \
    /* session_end */                          \
    X(end_reason, TEXT)                        \
    X(frames_total, INT)                       \
    X(frames_reported, INT)                    \
    X(frames_tail, INT)                        \
    X(frames_discarded, INT)                   \
    X(frames_lost, INT)                        \
    X(frames_invalid, INT)                     \
    /* hiccup */                               \
    X(hiccup_count, INT)                       \
    X(hiccup_total_time, FLOAT)                \
    X(hiccup_lost_time, FLOAT)                 \
    X(hiccup_max_time, FLOAT)                  \
    X(hiccup_cause, TEXT)                      \
    X(hiccup_thread, TEXT)                     \
    X(hiccup_stack, TEXT)                      \
    X(hiccup_modules, TEXT)                    \
    X(hiccup_stack_id, TEXT)                   \
    X(hiccup_stack_missing, TEXT)              \
    X(hiccup_file, TEXT)                       \
    X(hiccup_holder_thread, TEXT)              \
    X(hiccup_holder_stack, TEXT)               \
    /* daemon/probes/loading.c */              \
    X(session_loading_pauses, INT)             \
    X(session_loading_seconds, FLOAT)          \
    X(session_quit_while_loading, BOOL)        \
    /* daemon/probes/causes/ */                \
    X(worst_hiccup_cause, TEXT)                \
    X(hiccups_cause_cpu, INT)                  \
    X(hiccups_cause_scheduler, INT)            \
    X(hiccups_cause_io, INT)                   \
    X(hiccups_cause_blocked, INT)              \
    X(hiccups_cause_gpu, INT)                  \
    X(hiccups_cause_shader, INT)               \
    X(hiccups_cause_unknown, INT)              \
    /* daemon/probes/conditions.c */           \
    X(hiccups_ms_per_second, FLOAT)            \
    X(bottleneck, TEXT)                        \
    X(system_available_memory, FLOAT)          \
    X(system_cpu_pressure, FLOAT)              \
    X(system_memory_pressure, FLOAT)           \
    X(system_io_pressure, FLOAT)               \
    X(system_on_battery, BOOL)                 \
    /* daemon/probes/hang.c */                 \
    X(duration, FLOAT)                         \
    X(cause, TEXT)                             \
    X(hung_for, FLOAT)                         \
    /* daemon/probes/gpu/ */                   \
    X(gpu_passes, ARRAY)                       \
    X(gpu_barriers_per_frame, FLOAT)           \
    X(gpu_redundant_barriers_per_frame, FLOAT) \
    X(gpu_used_memory, FLOAT)                  \
    X(gpu_memory_budget, FLOAT)                \
    /* daemon/probes/layer.c */                \
    X(present_width, INT)                      \
    X(present_height, INT)                     \
    X(present_mode, TEXT)                      \
    X(gpu_pipelines_created, INT)              \
    X(gpu_pipeline_creation_time, FLOAT)       \
    X(session_launch_id, TEXT)                 \
    X(session_pipelines_created, INT)          \
    X(session_pipeline_creation_time, FLOAT)   \
    /* daemon/probes/profile/ */               \
    X(worst_hiccup_zone, TEXT)                 \
    X(worst_hiccup_zone_time, FLOAT)           \
    X(hiccup_zone, TEXT)                       \
    X(hiccup_profile_losses, INT)              \
    X(frame_allocations, INT)                  \
    X(frame_frees, INT)                        \
    X(frame_allocated_memory, FLOAT)

#define FIELD_INDEX(name, type) FIELD_INDEX_##name,
enum {
    FAMILY_FIELDS(FIELD_INDEX) OTHER_FIELDS(FIELD_INDEX) EVENT_FIELDS
};
#undef FIELD_INDEX

#define FIELD_NAME_SIZE 48

struct event_field {
    char name[FIELD_NAME_SIZE]; /* an array, so that FIELD() can stand in a static initializer */
    enum {
        FIELD_INT,
        FIELD_FLOAT,
        FIELD_BOOL,
        FIELD_TEXT,
        FIELD_ARRAY
    } type;
    bool per_family;
};

extern const struct event_field event_fields[EVENT_FIELDS];

#define FIELD(property) (event_fields[FIELD_INDEX_##property].name)

/* The three times that a frame has. PRESENT is the interval from one frame to the next. */
enum family {
    FAMILY_CPU,
    FAMILY_GPU,
    FAMILY_PRESENT,
    FAMILIES,
};

/* Returned by value, so that `family_field(…).text` can be an argument. */
struct field_name {
    char text[sizeof "present_" + FIELD_NAME_SIZE];
};

/* One of FAMILY_FIELDS with that family's prefix, such as "gpu_max_frame_time". */
struct field_name family_field(enum family family, const char *field);

/* The values of `present_time_source`, of `source` and of `cause`. */
const char *times_name(bool displayed);
const char *source_name(enum proto_source source);
const char *cause_name(enum proto_cause cause);

/* The property that counts a window's hiccups of that cause, and the one that sums their ms. */
const char *cause_field(enum proto_cause cause);
struct field_name cause_time_field(enum proto_cause cause);

/* A time is a hiccup if it is strictly above the threshold. */
static inline bool is_hiccup(uint64_t ns, double threshold_ns)
{
    return (double)ns > threshold_ns;
}

#endif
