/*
 * hiccup_wine.dll.so: the client, as a Linux library that Wine loads like a DLL. It uses nothing of
 * Wine's, and so is tied to no version of it.
 */
#include <limits.h>

#include "client/core/client.h"
#include "client/windows/calls.h"
#include "client/windows/vdso.h"

#define WINDOWS_CALL __attribute__((ms_abi))

#define ABORT_EXIT_CODE 3
#define BREAKPOINT_CODE 0x80000003U

static void make_executable(const char *folder, const char *program)
{
    char path[PATH_MAX];
    struct stat status;
    if (strlen(folder) + strlen(program) >= sizeof path)
        return;
    stpcpy(stpcpy(path, folder), program);
    if (stat(path, &status) == 0)
        chmod(path, (status.st_mode & ALLPERMS) | S_IXUSR);
}

/* A game that was packed on Windows has lost its files' permissions. */
static int start_daemon(const char *app_name, const char *folder)
{
    int result = hiccup_start_daemon(app_name, folder);
    if (result != -EACCES)
        return result;
    make_executable(folder, "/bin/hiccupd");
    make_executable(folder, "/bin/hiccup");
    return hiccup_start_daemon(app_name, folder);
}

/* The system's errors start with 0xC, and software's, such as a C++ exception, with 0xE. */
static bool is_exception_code(unsigned code)
{
    return code >> 28 == 0xc || code >> 28 == 0xe || code == BREAKPOINT_CODE;
}

/* On Windows, abort() and many crash handlers leave through ExitProcess(), which is exit() here. */
static void check_exit_code(int code, void *unused)
{
    (void)unused;
    if (code == ABORT_EXIT_CODE || is_exception_code((unsigned)code))
        client_get()->crashed = true;
}

/* The DLL's entry point. It is never unloaded, because hiccup.dll keeps its reference. */
WINDOWS_CALL int hiccup_wine_main(void *module, unsigned reason, void *reserved)
{
    (void)module, (void)reserved;
    const unsigned process_attach = 1;
    if (reason == process_attach)
        on_exit(check_exit_code, NULL);
    return true;
}

__attribute__((visibility("default"))) linux_calls_getter hiccup_wine_calls;
WINDOWS_CALL const struct linux_calls *hiccup_wine_calls(size_t size, const char *wine_version)
{
    static const struct linux_calls calls = {
        .start_daemon = start_daemon,
        .init = hiccup_init,
        .shutdown = hiccup_shutdown,
        .frame_begin = hiccup_frame_begin,
        .frame_wait = hiccup_frame_wait,
        .frame_end = hiccup_frame_end,
        .frame_submit = hiccup_frame_submit,
        .frame_gpu = hiccup_frame_gpu,
        .note_stall = hiccup_note_stall,
        .allow_stacks = hiccup_allow_stacks,
        .set_target_fps = hiccup_set_target_fps,
        .pause = hiccup_pause,
        .resume = hiccup_resume,
        .end_window = hiccup_end_window,
        .set_string = hiccup_set_string,
        .set_int = hiccup_set_int,
        .set_number = hiccup_set_number,
        .set_bytes = hiccup_set_bytes,
        .add_bytes = hiccup_add_bytes,
        .set_user_id = hiccup_set_user_id,
        .set_anonymous_id = hiccup_set_anonymous_id,
        .set_consent = hiccup_set_consent,
        .set_sample_rate = hiccup_set_sample_rate,
        .window = hiccup_window,
        .flush = hiccup_flush,
    };
    vdso_use_if_safe(wine_version);
    return size <= sizeof calls ? &calls : NULL;
}
