/*
 * hiccup.dll: passes each call of hiccup.h to the Linux half. Without that half, each returns what
 * it does under HICCUP_DISABLE. The DLL has no entry point and no C runtime.
 */
#include <windows.h>

#include "client/windows/dll_loader.h"

/* Linux and Windows agree on the error numbers up to ERANGE. */
static int windows_result(int result)
{
    static const struct {
        int on_linux;
        int on_windows;
    } errors[] = {{36, ENAMETOOLONG}, {107, ENOTCONN}, {110, ETIMEDOUT}, {114, EALREADY}};
    for (size_t i = 0; i < ARRAYSIZE(errors); i++)
        if (result == -errors[i].on_linux)
            return -errors[i].on_windows;
    return result >= -ERANGE ? result : -EIO;
}

/* The three calls that have an effect outside a session load the Linux half. */

int hiccup_start_daemon(const char *app_name, const char *folder)
{
    if (!loader_load(folder))
        return loader_is_under_wine() ? -ENOENT : 0;
    char *path = loader_linux_path(folder);
    int result = path ? windows_result(linux_half->start_daemon(app_name, path)) : -ENOENT;
    loader_free(path);
    return result;
}

int hiccup_init(const char *app_name, const char *app_version)
{
    return loader_load(NULL) ? windows_result(linux_half->init(app_name, app_version)) : 0;
}

int hiccup_allow_stacks(unsigned how)
{
    return loader_load(NULL) ? windows_result(linux_half->allow_stacks(how)) : 0;
}

uint64_t hiccup_frame_begin(void)
{
    return linux_half ? linux_half->frame_begin() : 0;
}

uint64_t hiccup_frame_end(void)
{
    return linux_half ? linux_half->frame_end() : 0;
}

uint64_t hiccup_frame_submit(uint64_t cpu_ns, uint64_t interval_ns)
{
    return linux_half ? linux_half->frame_submit(cpu_ns, interval_ns) : 0;
}

int hiccup_window(hiccup_window_stats *out, size_t size)
{
    if (linux_half)
        return windows_result(linux_half->window(out, size));
    if (out)
        SecureZeroMemory(out, size); /* inline, unlike memset() */
    return -ENOTCONN;
}

int hiccup_flush(int timeout_ms)
{
    return linux_half ? windows_result(linux_half->flush(timeout_ms)) : -ENOTCONN;
}

#define FORWARD(name, parameters, ...)     \
    void hiccup_##name parameters          \
    {                                      \
        if (linux_half)                    \
            linux_half->name(__VA_ARGS__); \
    }

FORWARD(shutdown, (void))
FORWARD(frame_wait, (uint64_t ns), ns)
FORWARD(frame_gpu, (uint64_t frame, uint64_t gpu_ns), frame, gpu_ns)
FORWARD(note_stall, (int cause, uint64_t ns), cause, ns)
FORWARD(set_target_fps, (double fps), fps)
FORWARD(pause, (unsigned reasons), reasons)
FORWARD(resume, (unsigned reasons), reasons)
FORWARD(end_window, (void))
FORWARD(set_string, (const char *key, const char *value), key, value)
FORWARD(set_int, (const char *key, int64_t value), key, value)
FORWARD(set_number, (const char *key, double value), key, value)
FORWARD(set_bytes, (const char *key, uint64_t bytes), key, bytes)
FORWARD(add_bytes, (const char *key, uint64_t bytes), key, bytes)
FORWARD(set_user_id, (const char *id), id)
FORWARD(set_anonymous_id, (const char *id), id)
FORWARD(set_consent, (int consent), consent)
FORWARD(set_sample_rate, (double rate), rate)
