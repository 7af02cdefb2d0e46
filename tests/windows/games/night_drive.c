/*
 * night_drive.exe STEP...: a game that ships the bundle, and takes the steps of the table below in
 * order. With no steps it plays until the file "enough" exists. It prints how many frames it made.
 */
#include <hiccup.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define NS_PER_MS UINT64_C(1000000)
#define STALL_MS 300

static uint64_t frames;
static double start_ms; /* that hiccup_start_daemon() took */

static double now_ns(void)
{
    LARGE_INTEGER ticks, per_s;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_s);
    return (double)ticks.QuadPart * 1e9 / (double)per_s.QuadPart;
}

static BOOL is_enough(void)
{
    return GetFileAttributesA("enough") != INVALID_FILE_ATTRIBUTES;
}

__attribute__((noinline)) static void rebuild_navmesh(void)
{
    for (ULONGLONG end_ms = GetTickCount64() + STALL_MS; GetTickCount64() < end_ms;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

static void play_scene(const char *scene, BOOL stalls)
{
    hiccup_set_string(HICCUP_KEY_SCENE, scene);
    for (int i = 0; i < 20; i++) {
        hiccup_frame_begin();
        if (stalls && i == 10)
            rebuild_navmesh();
        frames += hiccup_frame_end() != 0;
        Sleep(10);
    }
}

static void play(void)
{
    do {
        play_scene("garage", FALSE);
        play_scene("harbour", TRUE);
    } while (!is_enough());
}

/* 40 s of frames, at once. */
static void submit(void)
{
    for (int i = 0; i < 1000; i++)
        frames += hiccup_frame_submit(4 * NS_PER_MS, 40 * NS_PER_MS) != 0;
}

/* Prints the ns of a frame in each of many batches, which are too small to wake the daemon. */
static void measure(void)
{
    const int batch = 250;
    for (int round = 0; round < 1500; round++) {
        double start_ns = now_ns();
        for (int i = 0; i < batch; i++) {
            hiccup_frame_begin();
            hiccup_frame_end();
        }
        printf("%f\n", (now_ns() - start_ns) / batch);
        hiccup_flush(-1);
    }
}

static void print_start_time(void)
{
    printf("%f\n", start_ms);
}

/* On a busy machine the daemon may be late. */
static void connect_to_daemon(void)
{
    for (hiccup_window_stats unused; hiccup_window(&unused, sizeof unused) != 0;)
        Sleep(10);
}

static void allow_stacks(void)
{
    if (hiccup_allow_stacks(HICCUP_STACKS_TIMER | HICCUP_STACKS_PTRACER) != 0)
        exit(1);
}

static LONG WINAPI skip_fault(EXCEPTION_POINTERS *exception)
{
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_ILLEGAL_INSTRUCTION)
        return EXCEPTION_CONTINUE_SEARCH;
    exception->ContextRecord->Rip += 2;
    return EXCEPTION_CONTINUE_EXECUTION;
}

static DWORD WINAPI play_between_faults(void *unused)
{
    (void)unused;
    allow_stacks();
    do {
        play_scene("harbour", TRUE);
        hiccup_frame_begin();
        for (ULONGLONG end_ms = GetTickCount64() + STALL_MS / 3; GetTickCount64() < end_ms;)
            __asm__ volatile("ud2");
        frames += hiccup_frame_end() != 0;
    } while (!is_enough());
    return 0;
}

/*
 * Plays on a second thread, which handles faults and is suspended as by a garbage collector. Wine
 * does both with signals.
 */
static void play_under_signals(void)
{
    AddVectoredExceptionHandler(TRUE, skip_fault);
    HANDLE thread = CreateThread(NULL, 0, play_between_faults, NULL, 0, NULL);
    while (WaitForSingleObject(thread, 20) == WAIT_TIMEOUT) {
        CONTEXT context = {.ContextFlags = CONTEXT_FULL};
        SuspendThread(thread);
        GetThreadContext(thread, &context);
        hiccup_set_int("collections", 1);
        ResumeThread(thread);
    }
}

static LONG WINAPI exit_with_exception_code(EXCEPTION_POINTERS *exception)
{
    ExitProcess(exception->ExceptionRecord->ExceptionCode);
}

static void add_crash_handler(void)
{
    SetUnhandledExceptionFilter(exit_with_exception_code);
}

static void crash(void)
{
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    *(volatile int *)NULL = 0; // NOLINT(clang-analyzer-core.NullDereference)
}

static void throw_as_msvc_does(void)
{
    RaiseException(0xe06d7363, 0, 0, NULL);
}

static void fail(void)
{
    exit(-1);
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"play", play},
    {"submit", submit},
    {"measure", measure},
    {"start_time", print_start_time},
    {"connect", connect_to_daemon},
    {"signals", play_under_signals},
    {"handler", add_crash_handler},
    {"crash", crash},
    {"throw", throw_as_msvc_does},
    {"break", DebugBreak},
    {"abort", abort},
    {"fail", fail},
    {"shutdown", hiccup_shutdown},
};

int main(int argc, char **argv)
{
    double before_ns = now_ns();
    hiccup_start_daemon("night-drive", NULL);
    start_ms = (now_ns() - before_ns) / 1e6;
    hiccup_init("night-drive", "1.0");
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    if (argc == 1)
        play();
    for (int i = 1; i < argc; i++)
        for (size_t step = 0; step < ARRAYSIZE(steps); step++)
            if (!strcmp(argv[i], steps[step].name))
                steps[step].take();
    printf("%u frames\n", (unsigned)frames);
    return 0;
}
