/* mesa_game SCENE: a game that links GLX and EGL. A scene ends the program on any surprise. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glx.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SWAPS 11
#define EXPECT(condition) expect(condition, #condition)

static Display *display;
static XVisualInfo *visual;

static void expect(bool condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "expected %s\n", text);
    exit(EXIT_FAILURE);
}

static Window open_window(unsigned width)
{
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {
        .colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, width, 120, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    return window;
}

static GLXContext enter_new_context(Window window)
{
    GLXContext context = glXCreateContext(display, visual, NULL, True);
    EXPECT(context && glXMakeCurrent(display, window, context));
    return context;
}

static void destroy_context(GLXContext context)
{
    glXMakeCurrent(display, None, NULL);
    glXDestroyContext(display, context);
}

static void play(Window window, int count)
{
    for (int i = 0; i < count; i++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glXSwapBuffers(display, window);
    }
}

static void plain(void)
{
    Window window = open_window(160);
    GLXContext context = enter_new_context(window);
    play(window, SWAPS);
    destroy_context(context);
}

static void count_error(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                        const GLchar *message, const void *count)
{
    (void)source, (void)id, (void)severity, (void)length, (void)message;
    *(int *)count += type == GL_DEBUG_TYPE_ERROR;
}

/* Each step would clash with timer queries of an interposer's. */
static void play_with_own_queries(Window window, int swaps)
{
    int errors = 0;
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(count_error, &errors);
    const char pattern[16] = "the game's data";
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_QUERY_BUFFER, sizeof pattern, pattern, GL_DYNAMIC_READ);

    for (GLuint name = 1; name <= (GLuint)swaps; name++) {
        EXPECT(!glIsQuery(name));
        glBeginQuery(GL_SAMPLES_PASSED, name); /* a name that glGenQueries never gave */
        glClear(GL_COLOR_BUFFER_BIT);
        glFlush();
        usleep(10000); /* which two timestamps would count as the GPU's work */
        glEnable(0);   /* an error that must outlast the swap */
        glXSwapBuffers(display, window);
        EXPECT(glGetError() == GL_INVALID_ENUM);
        glEndQuery(GL_SAMPLES_PASSED);
        EXPECT(glGetError() == GL_NO_ERROR);
    }

    char data[sizeof pattern];
    GLint bound;
    glGetBufferSubData(GL_QUERY_BUFFER, 0, sizeof data, data);
    glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
    EXPECT(!memcmp(data, pattern, sizeof data) && (GLuint)bound == buffer && errors == swaps);
    glDebugMessageCallback(NULL, NULL);
}

static void own_queries(void)
{
    Window window = open_window(160);
    for (int half = 0; half < 2; half++) {
        GLXContext context = enter_new_context(window);
        play_with_own_queries(window, SWAPS / 2 + half);
        destroy_context(context);
    }
}

/* Xlib's default handler would end the game if asking about the old window raised an error. */
static void replaced_window(void)
{
    Window large = open_window(320), small = open_window(160);
    GLXContext context = enter_new_context(large);
    play(large, 5);
    glXMakeCurrent(display, small, context);
    play(small, 3);
    XDestroyWindow(display, large);
    play(small, 7);
    XSync(display, False);
    destroy_context(context);
}

static void resized_window(void)
{
    Window window = open_window(320);
    GLXContext context = enter_new_context(window);
    play(window, SWAPS - 2);
    XResizeWindow(display, window, 160, 120);
    usleep(1000000);
    play(window, 2);
    destroy_context(context);
}

static void egl(void)
{
    EGLDisplay egl_display = eglGetDisplay(display);
    EGLConfig config;
    EGLint count;
    EXPECT(eglInitialize(egl_display, NULL, NULL));
    EXPECT(eglChooseConfig(egl_display, (EGLint[]){EGL_RED_SIZE, 8, EGL_NONE}, &config, 1, &count));
    EGLSurface surface = eglCreateWindowSurface(egl_display, config, open_window(160), NULL);
    EGLContext context = eglCreateContext(egl_display, config, EGL_NO_CONTEXT, NULL);
    EXPECT(eglMakeCurrent(egl_display, surface, surface, context));
    for (int i = 0; i < SWAPS; i++) {
        EXPECT(!eglSwapBuffers(egl_display, EGL_NO_SURFACE) && eglGetError() == EGL_BAD_SURFACE);
        glClear(GL_COLOR_BUFFER_BIT);
        EXPECT(eglSwapBuffers(egl_display, surface) && eglGetError() == EGL_SUCCESS);
        EXPECT(glGetError() == GL_NO_ERROR);
    }
    eglMakeCurrent(egl_display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(egl_display);
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(plain), SCENE(own_queries), SCENE(replaced_window), SCENE(resized_window),
                  SCENE(egl)};
    EXPECT(argc == 2 && (display = XOpenDisplay(NULL)));
    EXPECT((visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None})));
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(scenes[i].name, argv[1]))
            scenes[i].play();
    XFree(visual);
    XCloseDisplay(display);
    return EXIT_SUCCESS;
}
