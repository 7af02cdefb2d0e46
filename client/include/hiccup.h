/*
 * hiccup.h: frame-time telemetry for games. Link with `pkg-config --cflags --libs hiccup`.
 *
 *     #include <hiccup.h>
 *
 *     int main(void)
 *     {
 *         hiccup_init("my-game", "1.4.2");
 *
 *         hiccup_pause(HICCUP_LOADING);
 *         load_level();
 *         hiccup_set_string("scene", "harbour");
 *         hiccup_resume(HICCUP_LOADING);
 *
 *         while (running()) {
 *             hiccup_frame_begin();
 *             update_and_draw();
 *             hiccup_frame_end();
 *             present();
 *         }
 *         hiccup_shutdown();
 *     }
 *
 * The client writes frame times into shared memory; the daemon, hiccupd, does the rest. It may
 * start later than the game, restart, or never run.
 *
 * The client starts no thread, handles no signal, prints nothing and allocates nothing after
 * hiccup_init. A normal frame makes no system call. Only hiccup_start_daemon, hiccup_init,
 * hiccup_shutdown and hiccup_flush can wait: no other call sleeps or spins, whatever other threads
 * are doing. hiccup_allow_stacks opts in to the one exception, a timer signal.
 *
 * One thread at a time makes the calls under "Frames". All others, hiccup_init included, are safe
 * from any thread at any time, but not from a signal handler. A call does nothing in a forked child
 * or outside a session, or if its key is NULL. So values set before hiccup_init are ignored, and
 * each session starts with nothing set.
 *
 * Compile with -DHICCUP_DISABLE to remove every call; then no library is needed, and any C99 or
 * C++11 compiler will do. In the environment, HICCUP_DISABLE=1 or DO_NOT_TRACK=1 turns the client
 * off, and HICCUP_DEBUG=1 makes it print to stderr why it cannot reach the daemon.
 *
 * A 64-bit Windows build links hiccup.dll, which reports under Wine and Proton. On Windows itself
 * it does nothing, as with -DHICCUP_DISABLE. Its text is UTF-8, and its error numbers are those of
 * Windows' <errno.h>. From Wine 11 on, reading the clock is a system call there.
 *
 * In all of hiccup's headers, a name that ends in an underscore is private.
 */
#ifndef HICCUP_H
#define HICCUP_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reasons for hiccup_pause, which combine with |. The other bits are reserved. */
#define HICCUP_NOT_READY 1u
#define HICCUP_LOADING 2u
#define HICCUP_UNFOCUSED 4u

/* Causes for hiccup_note_stall. */
#define HICCUP_CAUSE_CPU 1
#define HICCUP_CAUSE_SCHEDULER 2
#define HICCUP_CAUSE_IO 3
#define HICCUP_CAUSE_BLOCKED 4
#define HICCUP_CAUSE_GPU 5
#define HICCUP_CAUSE_SHADER 6

/* Flags for hiccup_allow_stacks, which combine with |. */
#define HICCUP_STACKS_TIMER 1u
#define HICCUP_STACKS_PTRACER 2u

/* Answers for hiccup_set_consent, which ignores any other value. */
#define HICCUP_CONSENT_GRANTED 1
#define HICCUP_CONSENT_DENIED 2

/* Well-known keys, by the call that sets them. Any other valid name works too. */
/* hiccup_set_string */
#define HICCUP_KEY_QUALITY_LEVEL "quality_level"
#define HICCUP_KEY_SCENE "scene"
/* hiccup_set_int */
#define HICCUP_KEY_PLAYER_COUNT "player_count"
#define HICCUP_KEY_RUNNING_V8_ENGINES "running_v8_engines"
/* hiccup_set_bytes */
#define HICCUP_KEY_TOTAL_USED_MEMORY "total_used_memory"
#define HICCUP_KEY_GC_USED_MEMORY "gc_used_memory"
#define HICCUP_KEY_JSHEAP_USED "jsheap_used"
#define HICCUP_KEY_JSHEAP_TOTAL "jsheap_total"
#define HICCUP_KEY_JSHEAP_TOTAL_EXECUTABLE "jsheap_total_executable"
#define HICCUP_KEY_JSHEAP_LIMIT "jsheap_limit"
#define HICCUP_KEY_JSHEAP_USED_CURRENT_SCENE "jsheap_used_current_scene"
#define HICCUP_KEY_JSHEAP_TOTAL_CURRENT_SCENE "jsheap_total_current_scene"
#define HICCUP_KEY_JSHEAP_TOTAL_EXECUTABLE_CURRENT_SCENE "jsheap_total_executable_current_scene"
/* hiccup_add_bytes */
#define HICCUP_KEY_TOTAL_GC_ALLOC "total_gc_alloc"

/* Statistics of one kind of frame time. The times are 0 if `frames` is. This struct never grows. */
typedef struct hiccup_family_stats {
    uint32_t frames;
    uint32_t hiccups;
    double min_ms;
    double mean_ms;
    double max_ms;
} hiccup_family_stats;

/* Later versions add members at the end only. */
typedef struct hiccup_window_stats {
    uint64_t frames;
    double played_ms;
    double threshold_ms;
    hiccup_family_stats cpu;
    hiccup_family_stats gpu;
    hiccup_family_stats present;
} hiccup_window_stats;

#ifndef HICCUP_DISABLE
#ifndef _WIN32
#pragma GCC visibility push(default)
#endif

/* ---- Session ---- */

/*
 * For a game that ships hiccup's bundle: starts a daemon for this game alone, which takes all later
 * sessions and exits after the game. Call it before hiccup_init, with the same name: the player's
 * consent and unsent events are stored under it. `folder` is the bundle's, absolute or relative to
 * the executable's folder; NULL means "hiccup". The game gets no child, unless it reaps orphans.
 *
 * It waits at most 2 s. It starts nothing under `hiccup run`, if HICCUP_SOCKET is set, or if it has
 * succeeded before.
 *
 * Returns 0 or -errno: -EINVAL for no name, -ENAMETOOLONG, -EALREADY while a session runs, -ENOENT
 * without the bundle, -ENOEXEC if that cannot run here. A game can ignore the result.
 */
int hiccup_start_daemon(const char *app_name, const char *folder);

/*
 * Starts a session, unpaused. The name has 1 to 127 bytes; the version has up to 127 and may be
 * NULL. Returns 0, also with no daemon, or -errno: -EINVAL for no name, -ENAMETOOLONG for a
 * longer name or version, -EALREADY while a session runs. A game can ignore the result.
 * HICCUP_APP_VERSION in the environment, unless empty, replaces the version.
 */
int hiccup_init(const char *app_name, const char *app_version);

/* Ends the session. Leaving through exit() or the end of main does the same. */
void hiccup_shutdown(void);

/*
 * ---- Frames ----
 *
 * Ids count up from 1; 0 means that the frame is not recorded. A pause between a frame's begin and
 * its end discards the frame: the end returns 0, and the next frame gets the same id.
 */

/* Call it as the main thread starts a frame's work. Without it, CPU time is the interval. */
uint64_t hiccup_frame_begin(void);

/* Optional, after a begin: time spent waiting for the GPU or vsync, not CPU time. Calls add up. */
void hiccup_frame_wait(uint64_t ns);

/*
 * The frame's work is done; call it just before presenting. After hiccup_init or a resume, an end
 * with no begin only starts the clock.
 */
uint64_t hiccup_frame_end(void);

/* Instead of the three above, for an engine that times its frames itself. */
uint64_t hiccup_frame_submit(uint64_t cpu_ns, uint64_t interval_ns);

/* ---- More about a frame, from any thread ---- */

/* Sets a frame's GPU time. Call it once, during that frame or until the 17th after it ends. */
void hiccup_frame_gpu(uint64_t frame, uint64_t gpu_ns);

/* The current frame lost this much time to a HICCUP_CAUSE_* that only the game can know. */
void hiccup_note_stall(int cause, uint64_t ns);

/*
 * The daemon takes a slow frame's call stack from outside. Where the machine forbids that, these
 * let it through. Call this on the frame thread; what it allows lasts for the process.
 *
 * HICCUP_STACKS_TIMER: if the daemon may not use perf, the client handles SIGURG, gives the frame
 * thread a signal stack unless it has a large one, and restarts a timer in each frame.
 * HICCUP_STACKS_PTRACER: if Yama keeps out a daemon that takes stacks, the client names it in
 * prctl(PR_SET_PTRACER). A process has one such slot, which some crash reporters also use. Wine
 * needs it, so there this flag does nothing.
 *
 * Returns 0, -EINVAL, or -EBUSY without the timer if the game handles, ignores or blocks SIGURG.
 */
int hiccup_allow_stacks(unsigned how);

/* ---- What counts ---- */

/* The frame cap, which raises the hiccup threshold. Anything but a positive number means no cap. */
void hiccup_set_target_fps(double fps);

/*
 * While any reason is set, no frame is recorded. One resume clears a reason, however often it was
 * set. A pause cuts the open window: no report spans it.
 */
void hiccup_pause(unsigned reasons);
void hiccup_resume(unsigned reasons);

/* Cuts the open window as a pause does: for a teleport or a new scene. */
void hiccup_end_window(void);

/*
 * ---- The game's own keys ----
 *
 * A session has up to 64 keys of [a-z][a-z0-9_]{0,62}, and each keeps the type it was first set
 * with. The names that hiccup computes are reserved, as are those that start with hiccup, gpu_,
 * present_, frame, fps, session_, system_ or worst_. The daemon logs a key that is refused.
 */

/* Applies from the next frame to end. NULL or "" removes the key. Truncated to 255 bytes. */
void hiccup_set_string(const char *key, const char *value);

/* Gauges, read when a window closes, and cheap enough to set every frame. Bytes are sent as MiB. */
void hiccup_set_int(const char *key, int64_t value);
void hiccup_set_number(const char *key, double value);
void hiccup_set_bytes(const char *key, uint64_t bytes);

/* A counter: each report has the sum since the report before, in MiB. */
void hiccup_add_bytes(const char *key, uint64_t bytes);

/* ---- The player ---- */

/* Segment's userId and anonymousId, to join the game's other events. As for hiccup_set_string. */
void hiccup_set_user_id(const char *id);
void hiccup_set_anonymous_id(const char *id);

/*
 * The player's answer, which the daemon remembers. A denial stops new events, forgets the anonymous
 * id and deletes all that is stored of this player: unsent events, history and traces.
 * hiccup_window keeps working.
 */
void hiccup_set_consent(int consent);

/*
 * The share of players whose events are sent, from 0 to 1; other values are ignored. The lower of
 * this and the daemon's sample_rate applies.
 */
void hiccup_set_sample_rate(double rate);

/* ---- Reading back ---- */

/*
 * For a debug HUD: the window of the next report, as the daemon last saw it. Pass sizeof *out.
 * Returns 0, or -ENOTCONN with *out zeroed, or -EINVAL.
 */
int hiccup_window(hiccup_window_stats *out, size_t size);

/*
 * Waits for the daemon to catch up: all frames read, and all complete reports on disk. The open
 * window stays open. A negative time-out has no limit. Returns 0, -ENOTCONN or -ETIMEDOUT.
 */
int hiccup_flush(int timeout_ms);

#ifndef _WIN32
#pragma GCC visibility pop
#endif
#else

/* Functions rather than macros, so that arguments keep their type checks and side effects. */
#ifdef __GNUC__
#define HICCUP_OFF_ static inline __attribute__((always_inline, unused))
#else
#define HICCUP_OFF_ static inline
#endif
/* clang-format off */
HICCUP_OFF_ int hiccup_start_daemon(const char *n, const char *f) { (void)n, (void)f; return 0; }
HICCUP_OFF_ int hiccup_init(const char *n, const char *v) { (void)n, (void)v; return 0; }
HICCUP_OFF_ void hiccup_shutdown(void) {}
HICCUP_OFF_ uint64_t hiccup_frame_begin(void) { return 0; }
HICCUP_OFF_ void hiccup_frame_wait(uint64_t ns) { (void)ns; }
HICCUP_OFF_ uint64_t hiccup_frame_end(void) { return 0; }
HICCUP_OFF_ uint64_t hiccup_frame_submit(uint64_t c, uint64_t i) { (void)c, (void)i; return 0; }
HICCUP_OFF_ void hiccup_frame_gpu(uint64_t frame, uint64_t ns) { (void)frame, (void)ns; }
HICCUP_OFF_ void hiccup_note_stall(int cause, uint64_t ns) { (void)cause, (void)ns; }
HICCUP_OFF_ int hiccup_allow_stacks(unsigned how) { (void)how; return 0; }
HICCUP_OFF_ void hiccup_set_target_fps(double fps) { (void)fps; }
HICCUP_OFF_ void hiccup_pause(unsigned reasons) { (void)reasons; }
HICCUP_OFF_ void hiccup_resume(unsigned reasons) { (void)reasons; }
HICCUP_OFF_ void hiccup_end_window(void) {}
HICCUP_OFF_ void hiccup_set_string(const char *k, const char *v) { (void)k, (void)v; }
HICCUP_OFF_ void hiccup_set_int(const char *k, int64_t v) { (void)k, (void)v; }
HICCUP_OFF_ void hiccup_set_number(const char *k, double v) { (void)k, (void)v; }
HICCUP_OFF_ void hiccup_set_bytes(const char *k, uint64_t v) { (void)k, (void)v; }
HICCUP_OFF_ void hiccup_add_bytes(const char *k, uint64_t v) { (void)k, (void)v; }
HICCUP_OFF_ void hiccup_set_user_id(const char *id) { (void)id; }
HICCUP_OFF_ void hiccup_set_anonymous_id(const char *id) { (void)id; }
HICCUP_OFF_ void hiccup_set_consent(int consent) { (void)consent; }
HICCUP_OFF_ void hiccup_set_sample_rate(double rate) { (void)rate; }
HICCUP_OFF_ int hiccup_flush(int timeout_ms) { (void)timeout_ms; return -ENOTCONN; }
/* clang-format on */
HICCUP_OFF_ int hiccup_window(hiccup_window_stats *out, size_t size)
{
    if (out)
        memset(out, 0, size);
    return -ENOTCONN;
}

#endif

#ifdef __cplusplus
}
#endif
#endif
