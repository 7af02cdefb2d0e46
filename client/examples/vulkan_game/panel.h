/* What a debug panel would show, read back from the pool and printed. */
#ifndef PANEL_H
#define PANEL_H

#include <hiccup_vulkan.h>

#define PANEL_ROWS 8

struct panel {
    uint64_t cursor; /* for hiccup_vk_next_result */
    uint64_t frames;
    struct row {
        char name[HICCUP_VK_NAME_SIZE];
        uint64_t runs;
        uint64_t sum_ns;
        uint64_t max_ns;
        bool counted;
        hiccup_vk_statistics statistics; /* of the last run */
    } rows[PANEL_ROWS];
};

/* Takes in the frames that have finished since the last call. */
void panel_update(struct panel *panel, const hiccup_vk_pool *pool);

/* The mean GPU time of that pass, or 0 if it has not run. */
uint64_t panel_mean_ns(const struct panel *panel, const char *name);

void panel_print(const struct panel *panel, const hiccup_vk_pool *pool);

#endif
