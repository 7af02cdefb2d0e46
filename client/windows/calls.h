/*
 * What hiccup.dll calls in its Linux half, hiccup_wine.dll.so. Windows code cannot make Linux
 * system calls itself, because Proton and newer Wines turn them into Windows ones.
 */
#ifndef CLIENT_WINDOWS_CALLS_H
#define CLIENT_WINDOWS_CALLS_H

#include <hiccup.h>

/* The members have Linux's calling convention and error numbers, and the DLL converts both. */
#define LINUX_CALL __attribute__((sysv_abi))

/* The halves may come from different releases, so add members at the end only. */
struct linux_calls {
    /* `folder` is an absolute Linux path. */
    LINUX_CALL int (*start_daemon)(const char *app_name, const char *folder);
    LINUX_CALL int (*init)(const char *app_name, const char *app_version);
    LINUX_CALL void (*shutdown)(void);
    LINUX_CALL uint64_t (*frame_begin)(void);
    LINUX_CALL void (*frame_wait)(uint64_t ns);
    LINUX_CALL uint64_t (*frame_end)(void);
    LINUX_CALL uint64_t (*frame_submit)(uint64_t cpu_ns, uint64_t interval_ns);
    LINUX_CALL void (*frame_gpu)(uint64_t frame, uint64_t gpu_ns);
    LINUX_CALL void (*note_stall)(int cause, uint64_t ns);
    LINUX_CALL int (*allow_stacks)(unsigned how);
    LINUX_CALL void (*set_target_fps)(double fps);
    LINUX_CALL void (*pause)(unsigned reasons);
    LINUX_CALL void (*resume)(unsigned reasons);
    LINUX_CALL void (*end_window)(void);
    LINUX_CALL void (*set_string)(const char *key, const char *value);
    LINUX_CALL void (*set_int)(const char *key, int64_t value);
    LINUX_CALL void (*set_number)(const char *key, double value);
    LINUX_CALL void (*set_bytes)(const char *key, uint64_t bytes);
    LINUX_CALL void (*add_bytes)(const char *key, uint64_t bytes);
    LINUX_CALL void (*set_user_id)(const char *id);
    LINUX_CALL void (*set_anonymous_id)(const char *id);
    LINUX_CALL void (*set_consent)(int consent);
    LINUX_CALL void (*set_sample_rate)(double rate);
    LINUX_CALL int (*window)(hiccup_window_stats *out, size_t size);
    LINUX_CALL int (*flush)(int timeout_ms);
};

/* The Linux half's one export. It returns NULL if its table is smaller than `size`. */
typedef __attribute__((ms_abi)) const struct linux_calls *
linux_calls_getter(size_t size, const char *wine_version);

#endif
