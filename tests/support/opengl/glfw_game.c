/* glfw_game glx|egl */
#include <GLFW/glfw3.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/opengl/script.h"

int main(int argc, char **argv)
{
    if (argc != 2 || !glfwInit())
        return 1;
    if (!strcmp(argv[1], "egl"))
        glfwWindowHint(GLFW_CONTEXT_CREATION_API, GLFW_EGL_CONTEXT_API);
    GLFWwindow *window = glfwCreateWindow(160, 120, "game", NULL, NULL);
    if (!window)
        return 1;
    glfwMakeContextCurrent(window);
    void (*clear)(GLbitfield) = (void (*)(GLbitfield))glfwGetProcAddress("glClear");
    for (int frame = 0; frame < SCRIPT_FRAMES; frame++) {
        glfwPollEvents();
        script_play(frame);
        clear(GL_COLOR_BUFFER_BIT);
        glfwSwapBuffers(window);
    }
    glfwTerminate();
    /* glfwCreateWindow() swaps once too. */
    printf("swaps: %d\n", SCRIPT_FRAMES + 1);
    return 0;
}
