/*
 * stalls.exe KIND...: stalls in each of those ways in turn, until the file "enough" exists. The
 * scene names the kind, and the function planted_KIND is to blame.
 */
#include <hiccup.h>
#include <stdlib.h>
#include <windows.h>

#define STALL_MS 300
#define PLANTED __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

static ULONGLONG end_ms;
static CRITICAL_SECTION lock;

static PLANTED void planted_spin(void)
{
    while (GetTickCount64() < end_ms)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Wine's Unix side answers each call. */
static PLANTED void planted_clock(void)
{
    for (LARGE_INTEGER now; GetTickCount64() < end_ms;)
        QueryPerformanceCounter(&now);
}

static PLANTED void planted_sleep(void)
{
    Sleep(STALL_MS);
    KEEP_FRAME();
}

static PLANTED void planted_deep(void)
{
    volatile char *buffer = _alloca(100000 + end_ms % 2);
    buffer[0] = 0;
    Sleep(STALL_MS);
    buffer[1] = buffer[0];
}

static PLANTED DWORD WINAPI holds_the_lock(void *taken)
{
    EnterCriticalSection(&lock);
    SetEvent(taken);
    while (GetTickCount64() < end_ms + STALL_MS)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    LeaveCriticalSection(&lock);
    return 0;
}

static PLANTED void planted_lock(void)
{
    HANDLE taken = CreateEventA(NULL, FALSE, FALSE, NULL);
    HANDLE thread = CreateThread(NULL, 0, holds_the_lock, taken, 0, NULL);
    WaitForSingleObject(taken, INFINITE);
    EnterCriticalSection(&lock);
    LeaveCriticalSection(&lock);
    CloseHandle(thread);
    CloseHandle(taken);
    KEEP_FRAME();
}

static DWORD WINAPI write_late(void *pipe)
{
    DWORD written;
    Sleep(STALL_MS);
    return (DWORD)WriteFile(pipe, "", 1, &written, NULL);
}

static PLANTED void planted_read(void)
{
    HANDLE ends[2];
    char byte;
    DWORD length;
    CreatePipe(&ends[0], &ends[1], NULL, 0);
    CloseHandle(CreateThread(NULL, 0, write_late, ends[1], 0, NULL));
    ReadFile(ends[0], &byte, 1, &length, NULL);
    CloseHandle(ends[0]);
    CloseHandle(ends[1]);
}

static PLANTED void planted_callback(void)
{
    Sleep(STALL_MS + 1); /* or GCC merges this with planted_sleep() */
    KEEP_FRAME();
}

static LRESULT CALLBACK handle_message(HWND window, UINT message, WPARAM first, LPARAM second)
{
    if (message == WM_CREATE)
        planted_callback();
    return DefWindowProcA(window, message, first, second);
}

static void make_window(void)
{
    RegisterClassA(&(WNDCLASSA){.lpfnWndProc = handle_message, .lpszClassName = "stalls"});
    DestroyWindow(CreateWindowA("stalls", "", 0, 0, 0, 0, 0, HWND_MESSAGE, NULL, NULL, NULL));
}

/* The test puts two copies of level.dll here, so Wine must move one of them. */
static void call_moved_library(void)
{
    LoadLibraryA("menu.dll");
    HMODULE library = LoadLibraryA("level.dll");
    ((void (*)(ULONGLONG))(void (*)(void))GetProcAddress(library, "planted_library"))(end_ms);
    KEEP_FRAME();
}

static const struct {
    const char *name;
    void (*stall)(void);
} kinds[] = {
    {"spin", planted_spin},    {"clock", planted_clock},        {"sleep", planted_sleep},
    {"deep", planted_deep},    {"lock", planted_lock},          {"read", planted_read},
    {"callback", make_window}, {"library", call_moved_library},
};

static PLANTED void play(const char *name)
{
    for (int i = 0; i < 20; i++) {
        Sleep(5);
        hiccup_frame_end();
    }
    hiccup_set_string(HICCUP_KEY_SCENE, name);
    end_ms = GetTickCount64() + STALL_MS;
    for (size_t i = 0; i < ARRAYSIZE(kinds); i++)
        if (!strcmp(name, kinds[i].name))
            kinds[i].stall();
    hiccup_frame_end();
    hiccup_set_string(HICCUP_KEY_SCENE, "calm");
    hiccup_end_window();
}

int main(int argc, char **argv)
{
    InitializeCriticalSection(&lock);
    hiccup_start_daemon("stalls", NULL);
    hiccup_init("stalls", "1.0");
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    while (GetFileAttributesA("enough") == INVALID_FILE_ATTRIBUTES)
        for (int i = 1; i < argc; i++)
            play(argv[i]);
    return 0;
}
