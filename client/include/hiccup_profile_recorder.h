/* The flight recorder behind hiccup_profile.h. Include that header, and use its macros. */
#ifndef HICCUP_PROFILE_RECORDER_H
#define HICCUP_PROFILE_RECORDER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The name is copied on first use, so the code that holds it may be unloaded afterwards. */
struct hiccup_profile_site {
    const char *name;
    uint32_t cached;
};
#define HICCUP_PROFILE_SITE_(variable, name) static struct hiccup_profile_site variable = {name, 0}

typedef uint64_t hiccup_profile_zone;
struct hiccup_profile_queue;

#pragma GCC visibility push(default)
hiccup_profile_zone hiccup_profile_begin(struct hiccup_profile_site *site);
void hiccup_profile_close(hiccup_profile_zone zone);
void hiccup_profile_rename(const char *name);
void hiccup_profile_tag(const char *key, const char *value);

void hiccup_profile_thread(const char *name);
void hiccup_profile_fiber_enter(const char *name);
void hiccup_profile_fiber_leave(void);

void hiccup_profile_frame(const char *name);
void hiccup_profile_plot(const char *name, double value);
void hiccup_profile_plot_config(const char *name, int format);
void hiccup_profile_message(const char *text, uint32_t color);

/* Tells gcc that the memory is not read, or it warns that a new block is uninitialized. */
#if __GNUC__ >= 11
__attribute__((access(none, 1)))
#endif
void hiccup_profile_alloc(const void *pointer, size_t size);
#if __GNUC__ >= 11
__attribute__((access(none, 1)))
#endif
void hiccup_profile_free(const void *pointer);

/* The times are CLOCK_MONOTONIC. Without calibration, only their differences are exact. */
void hiccup_profile_gpu_pass(struct hiccup_profile_queue *queue, const char *name, uint64_t frame,
                             uint64_t begin_ns, uint64_t end_ns, int calibrated);
#pragma GCC visibility pop

/* Passes the zone on by value, so that it can stay in a register. */
static inline void hiccup_profile_end(const hiccup_profile_zone *zone)
{
    hiccup_profile_close(*zone);
}

static inline void hiccup_profile_gpu_open(struct hiccup_profile_queue *queue)
{
    (void)queue;
}

static inline void hiccup_profile_gpu_flush(struct hiccup_profile_queue *queue)
{
    (void)queue;
}

#ifdef __cplusplus
}
#endif
#endif
