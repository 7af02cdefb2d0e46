#include "tests/support/screen.h"

#include <glob.h>

static void use_lavapipe(void)
{
    glob_t found;
    if (glob("/usr/share/vulkan/icd.d/lvp_icd*.json", 0, NULL, &found) != 0)
        test_skip("needs lavapipe");
    /* Sorted by name, x86_64 comes after i686. */
    setenv("VK_ICD_FILENAMES", found.gl_pathv[found.gl_pathc - 1], 1);
    globfree(&found);
}

/* `glx` is Xvfb's option to turn that extension on or off. */
static void open_server(const char *glx)
{
    use_lavapipe();
    test_needs_program("Xvfb");
    /* With only its abstract socket, it leaves no file behind when it is killed. */
    const char *number = sandbox_path("display");
    process_start(ARGV("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix",
                       "-noreset", "-screen", "0", "800x600x24", glx, "GLX"),
                  number, sandbox_path("Xvfb.log"));
    WAIT_UNTIL(strchr(test_read_file(number), '\n'));
    setenv("DISPLAY", test_printf(":%ld", strtol(test_read_file(number), NULL, 10)), 1);
    unsetenv("WAYLAND_DISPLAY");
}

/* GLX would make the server load a driver, which takes time. */
void screen_open(void)
{
    open_server("-extension");
}

void screen_open_with_glx(void)
{
    open_server("+extension");
    setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
}
