/* A small render graph, and all that an engine does to have it timed. */
#ifndef RENDERER_H
#define RENDERER_H

#include <hiccup_profile_vulkan.h>

#include "gpu.h"

struct renderer {
    struct gpu gpu;
    hiccup_vk_pool *pool;
    hiccup_profile_gpu profile;
    uint64_t frames;
    hiccup_vk_state particles, target; /* as the last pass left them */
};

struct scene {
    uint32_t layers;
    uint32_t explosion_layers; /* 0 in all but a heavy frame */
};

void renderer_open(struct renderer *renderer);
void renderer_close(struct renderer *renderer);

/* Waits until there is room for another frame in flight. */
void renderer_wait(struct renderer *renderer);

void renderer_draw(struct renderer *renderer, uint64_t frame_id, struct scene scene);

/* Waits for all frames, and reads their results. */
void renderer_finish(struct renderer *renderer);

#endif
