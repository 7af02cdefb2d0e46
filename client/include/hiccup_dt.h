/*
 * hiccup_dt.h: the differential timer. What would the frame cost without this?
 * Link with `pkg-config --cflags --libs hiccup-dt`, or compile share/hiccup/dt/hiccup_dt.c.
 *
 *     #include <hiccup_dt.h>
 *
 *     int main(void)
 *     {
 *         hiccup_dt_start();
 *         while (!hiccup_dt_results_ready()) {
 *             if (hiccup_dt_zone("shadows"))
 *                 draw_shadows();
 *             if (hiccup_dt_zone("water"))
 *                 draw_water();
 *             present();
 *             hiccup_dt_slice();
 *         }
 *     }
 *
 * A run times frames with every zone on, then with each zone left out, and prints a table. It needs
 * no daemon and no hiccup_init. If the game uses hiccup.h too, no frame of a run is reported.
 *
 * One thread at a time calls hiccup_dt_slice. The other calls are safe from any thread and from the
 * done callback, but not from a signal handler. hiccup_dt_zone, the slices, hiccup_dt_running,
 * hiccup_dt_results_ready and hiccup_dt_result_string never wait for another thread; the rest share
 * a mutex. A slice that finds it taken leaves its frame out of the run.
 *
 * Define before including:
 *     HICCUP_DT_FLOATS     results are float instead of double
 *     HICCUP_DT_NO_CLOCK   there is no hiccup_dt_slice, only hiccup_dt_slice_ms
 *     HICCUP_DT_DISABLE    every zone is true and every call is gone; HICCUP_DISABLE implies it
 */
#ifndef HICCUP_DT_H
#define HICCUP_DT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(HICCUP_DISABLE) && !defined(HICCUP_DT_DISABLE)
#define HICCUP_DT_DISABLE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Units for hiccup_dt_set_unit. */
#define HICCUP_DT_MS 0
#define HICCUP_DT_FPS 1

/* One configuration of a run. All times are in ms, whatever the table's unit. It never grows. */
#define HICCUP_DT_RESULT_(real)                                                     \
    const char *name;         /* the zone left out; "all" for the baseline */       \
    const real *sorted_times; /* shortest first */                                  \
    size_t sample_count;                                                            \
    real median;                                                                    \
    real mean;                                                                      \
    real worst;                                                                     \
    real std_dev;    /* Bessel-corrected; 0 for one sample */                       \
    real saving;     /* how much shorter the mean frame is without the zone */      \
    real saving_low; /* the 95% confidence interval, or else equal to the saving */ \
    real saving_high;                                                               \
    bool has_interval; /* for a zone, after more than one round */                  \
    bool significant;  /* the interval excludes 0 */

typedef struct hiccup_dt_result_double {
    HICCUP_DT_RESULT_(double)
} hiccup_dt_result_double;

typedef struct hiccup_dt_result_float {
    HICCUP_DT_RESULT_(float)
} hiccup_dt_result_float;

#undef HICCUP_DT_RESULT_

/* One library serves both types. Use hiccup_dt_real and hiccup_dt_result. */
#ifdef HICCUP_DT_FLOATS
typedef float hiccup_dt_real;
typedef hiccup_dt_result_float hiccup_dt_result;
#define hiccup_dt_results hiccup_dt_results_float
#define hiccup_dt_set_done_callback hiccup_dt_set_done_callback_float
#else
typedef double hiccup_dt_real;
typedef hiccup_dt_result_double hiccup_dt_result;
#endif

typedef void hiccup_dt_callback(const hiccup_dt_result *results, size_t count, void *context);

#ifndef HICCUP_DT_DISABLE
#pragma GCC visibility push(default)

/* ---- In every frame ---- */

/*
 * Whether to do the work of that name; false only while a run leaves it out. Zones may nest and
 * repeat. The name is copied, and shown up to 255 bytes. NULL, and every zone after the first 1024,
 * is always true.
 */
bool hiccup_dt_zone(const char *name);

#ifndef HICCUP_DT_NO_CLOCK
/* A frame ends here, just before or after presenting. It reads the clock only during a run. */
void hiccup_dt_slice(void);
#endif

/* Instead of hiccup_dt_slice, with the game's own frame time. Ignored unless from 0 to an hour. */
void hiccup_dt_slice_ms(double frame_ms);

/* ---- Settings for the next run. Out of range, they return -EINVAL and change nothing. ---- */

/* Frames timed for each configuration, over all rounds: 1 to 100,000; default 100. */
int hiccup_dt_set_sample_count(int count);

/* Frames not timed after each change of configuration: 0 to 100,000; default 10. */
int hiccup_dt_set_warmup_runs(int count);

/*
 * 1 to 1,000; default 1. More than one splits the samples into that many blocks, takes them in
 * random order, and gives each saving a confidence interval. Every block has at least one sample.
 */
int hiccup_dt_set_rounds(int count);

/* The same seed gives the same order of blocks. The default is 0. */
void hiccup_dt_set_seed(uint64_t seed);

/* Whether the table shows HICCUP_DT_MS (the default) or HICCUP_DT_FPS. */
int hiccup_dt_set_unit(int unit);

/* Whether a finished run prints its table to stdout. It does by default. */
void hiccup_dt_set_printing(bool on);

/* Called by the slice that ends a run, with what hiccup_dt_results gives. NULL removes it. */
void hiccup_dt_set_done_callback(hiccup_dt_callback *callback, void *context);

/*
 * Lets the game's own user start runs with `hiccup dt`; off by default. It needs a session of
 * hiccup.h. Such a run leaves the game's results alone, prints nothing and calls nothing back.
 */
void hiccup_dt_allow_remote(bool allowed);

/* ---- Runs ---- */

/* Clears the results; a run starts at the next slice. Does nothing during the game's own run. */
void hiccup_dt_start(void);

/* Ends any run without results, and turns every zone on. */
void hiccup_dt_cancel(void);

/* True from the start of a run, by the game or by `hiccup dt`, until its end. */
bool hiccup_dt_running(void);

/* ---- Results. Pointers stay valid until the first slice after the results are cleared. ---- */

/* Also true after a run that failed: then there are no results, and the string says why. */
bool hiccup_dt_results_ready(void);

/* The table, or "". */
const char *hiccup_dt_result_string(void);

/* The baseline, then the zones in the order first seen; or NULL and 0. */
const hiccup_dt_result *hiccup_dt_results(size_t *count);

void hiccup_dt_clear_results(void);

/* Cancels, clears the results and forgets the zones. The settings stay. */
void hiccup_dt_factory_reset(void);

#pragma GCC visibility pop
#else

/* Functions rather than macros, so that arguments keep their type checks and side effects. */
#ifdef __GNUC__
#define HICCUP_DT_OFF_ static inline __attribute__((always_inline, unused))
#else
#define HICCUP_DT_OFF_ static inline
#endif
/* clang-format off */
HICCUP_DT_OFF_ bool hiccup_dt_zone(const char *name) { (void)name; return true; }
HICCUP_DT_OFF_ void hiccup_dt_slice(void) {}
HICCUP_DT_OFF_ void hiccup_dt_slice_ms(double frame_ms) { (void)frame_ms; }
HICCUP_DT_OFF_ int hiccup_dt_set_sample_count(int count) { (void)count; return 0; }
HICCUP_DT_OFF_ int hiccup_dt_set_warmup_runs(int count) { (void)count; return 0; }
HICCUP_DT_OFF_ int hiccup_dt_set_rounds(int count) { (void)count; return 0; }
HICCUP_DT_OFF_ void hiccup_dt_set_seed(uint64_t seed) { (void)seed; }
HICCUP_DT_OFF_ int hiccup_dt_set_unit(int unit) { (void)unit; return 0; }
HICCUP_DT_OFF_ void hiccup_dt_set_printing(bool on) { (void)on; }
HICCUP_DT_OFF_ void hiccup_dt_set_done_callback(hiccup_dt_callback *f, void *c) { (void)f, (void)c; }
HICCUP_DT_OFF_ void hiccup_dt_allow_remote(bool allowed) { (void)allowed; }
HICCUP_DT_OFF_ void hiccup_dt_start(void) {}
HICCUP_DT_OFF_ void hiccup_dt_cancel(void) {}
HICCUP_DT_OFF_ bool hiccup_dt_running(void) { return false; }
HICCUP_DT_OFF_ bool hiccup_dt_results_ready(void) { return false; }
HICCUP_DT_OFF_ const char *hiccup_dt_result_string(void) { return ""; }
HICCUP_DT_OFF_ const hiccup_dt_result *hiccup_dt_results(size_t *count) { if (count) *count = 0; return NULL; }
HICCUP_DT_OFF_ void hiccup_dt_clear_results(void) {}
HICCUP_DT_OFF_ void hiccup_dt_factory_reset(void) {}
/* clang-format on */

#endif

#ifdef __cplusplus
}
#endif
#endif
