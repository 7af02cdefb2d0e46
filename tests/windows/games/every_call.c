/*
 * Makes every call of hiccup.h, and prints those that return something. It needs no C runtime, so
 * that it links for MSVC's ABI without Microsoft's libraries. FOLDER is hiccup_start_daemon()'s.
 */
#include <hiccup.h>

#ifndef FOLDER
#define FOLDER NULL
#endif

#ifdef __cplusplus
extern "C" {
#endif
void *GetStdHandle(unsigned long which);
int WriteFile(void *file, const void *data, unsigned long size, unsigned long *written, void *);
void SetLastError(unsigned long error);
unsigned long GetLastError(void);
void Sleep(unsigned long ms);
void ExitProcess(unsigned code);
void start(void);
int _fltused; /* MSVC's ABI asks for it where there is floating point. */
#ifdef __cplusplus
}
#endif

#define NS_PER_MS UINT64_C(1000000)
#define STDOUT ((unsigned long)-11)
#define LAST_ERROR 1234

static int last_error_changed;

static void print(const char *text)
{
    last_error_changed |= GetLastError() != LAST_ERROR;
    unsigned long written;
    for (; *text; text++)
        WriteFile(GetStdHandle(STDOUT), text, 1, &written, NULL);
    SetLastError(LAST_ERROR);
}

static void show(const char *what, int64_t result)
{
    print(what);
    print(result == 0               ? " 0\n"
          : result > 0              ? " positive\n"
          : result == -EINVAL       ? " EINVAL\n"
          : result == -ENOENT       ? " ENOENT\n"
          : result == -ENAMETOOLONG ? " ENAMETOOLONG\n"
          : result == -EALREADY     ? " EALREADY\n"
          : result == -ENOTCONN     ? " ENOTCONN\n"
                                    : " another error\n");
}

static void set_everything(void)
{
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    hiccup_set_sample_rate(0.999999);
    hiccup_set_user_id("user");
    hiccup_set_anonymous_id("anonymous");
    hiccup_set_target_fps(30);
    hiccup_set_string("scene", "Caf\xC3\xA9");
    hiccup_set_int("coins", INT64_C(-5000000000));
    hiccup_set_number("speed", 2.5);
    hiccup_set_bytes("heap", UINT64_C(5) << 30);
    hiccup_add_bytes("allocated", UINT64_C(3) << 20);
}

static void play(void)
{
    hiccup_pause(HICCUP_LOADING);
    show("paused", (int64_t)hiccup_frame_submit(NS_PER_MS, NS_PER_MS));
    hiccup_resume(HICCUP_LOADING);
    show("begin", (int64_t)hiccup_frame_begin());
    hiccup_frame_wait(NS_PER_MS);
    show("end", (int64_t)hiccup_frame_end());
    hiccup_end_window();
    hiccup_note_stall(HICCUP_CAUSE_SHADER, 19000 * NS_PER_MS);
    hiccup_frame_gpu(hiccup_frame_submit(7 * NS_PER_MS, 20000 * NS_PER_MS), 9 * NS_PER_MS);
}

void start(void)
{
    static char long_name[129];
    static hiccup_window_stats window;
    for (volatile size_t i = 0; i < sizeof long_name - 1; i++)
        long_name[i] = 'x';
    SetLastError(LAST_ERROR);

    window.frames = 1;
    show("early window", hiccup_window(&window, sizeof window));
    show("its frames", (int64_t)window.frames);
    show("early flush", hiccup_flush(0));
    show("no bundle", hiccup_start_daemon("game", "C:\\no\\such\\folder"));
    show("start_daemon", hiccup_start_daemon("game", FOLDER));
    show("long name", hiccup_init(long_name, NULL));
    show("bad flag", hiccup_allow_stacks(4));
    show("init", hiccup_init("game", "1"));
    int again = hiccup_init("game", "1");
    show("again", again);
    /* On a busy machine the daemon may be late. */
    while (again && hiccup_flush(-1) != 0)
        Sleep(10);
    set_everything();
    play();
    show("flush", hiccup_flush(-1));
    show("window", hiccup_window(&window, sizeof window));
    hiccup_shutdown();
    show("last error changed", last_error_changed);
    ExitProcess(0);
}
