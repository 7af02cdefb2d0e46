#include <SDL.h>
#include <stdio.h>

#include "tests/support/opengl/script.h"

int main(void)
{
    SDL_SetHint(SDL_HINT_RENDER_DRIVER, "opengl");
    SDL_Window *window;
    SDL_Renderer *renderer;
    if (SDL_Init(SDL_INIT_VIDEO) || SDL_CreateWindowAndRenderer(160, 120, 0, &window, &renderer))
        return 1;
    for (int frame = 0; frame < SCRIPT_FRAMES; frame++) {
        SDL_PumpEvents();
        script_play(frame);
        SDL_RenderClear(renderer);
        SDL_RenderPresent(renderer);
    }
    SDL_Quit();
    printf("swaps: %d\n", SCRIPT_FRAMES);
    return 0;
}
