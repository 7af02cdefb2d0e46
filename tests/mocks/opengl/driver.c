/* A GLX and EGL library that draws nothing. A surface is a number, which is also its width. */
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define EGL_SUCCESS 0x3000
#define EGL_BAD_SURFACE 0x300D
#define EGL_WIDTH 0x3057
#define GL_RENDERER 0x1F01

int mock_swaps;
int mock_stall_ms; /* of each call into OpenGL */
/* If set, it is built on another driver, as ANGLE is. */
unsigned (*mock_swap_below)(void *display, void *surface);

static void *current;
static int error = EGL_SUCCESS;

unsigned eglSwapBuffers(void *display, void *surface)
{
    error = surface ? EGL_SUCCESS : EGL_BAD_SURFACE;
    if (!surface)
        return 0;
    current = surface;
    mock_swaps++;
    return mock_swap_below ? mock_swap_below(display, surface) : 1;
}

static unsigned swap_with_damage(void *display, void *surface, const int32_t *rects, int32_t count)
{
    return count == 1 && rects[3] == 4 && eglSwapBuffers(display, surface);
}

int eglGetError(void)
{
    int last = error;
    error = EGL_SUCCESS;
    return last;
}

void *eglGetCurrentSurface(void)
{
    error = EGL_SUCCESS;
    return current;
}

unsigned eglQuerySurface(void *display, void *surface, int name, int *out)
{
    (void)display;
    error = EGL_SUCCESS;
    *out = name == EGL_WIDTH ? (int)(uintptr_t)surface : 480;
    return 1;
}

unsigned eglDestroySurface(void)
{
    return 1;
}

unsigned eglTerminate(void)
{
    return 1;
}

int64_t glXSwapBuffersMscOML(void *display, unsigned long drawable, int64_t target, int64_t divisor,
                             int64_t remainder)
{
    (void)display, (void)drawable;
    mock_swaps++;
    return target + divisor + remainder;
}

static const char *get_string(unsigned name)
{
    return name == GL_RENDERER ? "Mock" : "4.6";
}

static void stall(void)
{
    usleep((unsigned)mock_stall_ms * 1000);
}

void *eglGetProcAddress(const char *name)
{
    error = EGL_SUCCESS;
    if (!strcmp(name, "glGetString"))
        return get_string;
    if (!strcmp(name, "eglSwapBuffers"))
        return eglSwapBuffers;
    if (!strcmp(name, "eglSwapBuffersWithDamageKHR") ||
        !strcmp(name, "eglSwapBuffersWithDamageEXT"))
        return swap_with_damage;
    if (strstr("glClientWaitSync glCompileShader glFinish glGetProgramiv glLinkProgram", name))
        return stall;
    return NULL;
}
