#include "daemon/probes/stacks/recent.h"

#include <stdlib.h>

#include "common/events/fields.h"

static void free_item(struct recent_stack *item)
{
    free(item->stack);
    free(item->modules);
}

void recent_stacks_add(struct recent_stacks *recent, uint64_t frame, const cJSON *properties)
{
    const char *stack = json_get_text(properties, FIELD(hiccup_stack), NULL);
    if (!stack)
        return;
    struct recent_stack *item = &recent->items[recent->count++ % RECENT_STACKS];
    free_item(item);
    item->frame = frame;
    item->stack = xstrdup(stack);
    item->modules = xstrdup(json_get_text(properties, FIELD(hiccup_modules), ""));
}

void recent_stacks_add_live(const struct recent_stacks *recent, cJSON *game)
{
    cJSON *hiccup;
    cJSON_ArrayForEach (hiccup, json_get(game, "recent_hiccups")) {
        uint64_t frame = json_get_count(hiccup, "frame");
        for (size_t i = 0; i < min_u64(recent->count, RECENT_STACKS); i++) {
            if (recent->items[i].frame == frame) {
                json_add_text(hiccup, "stack", recent->items[i].stack);
                json_add_text(hiccup, "modules", recent->items[i].modules);
            }
        }
    }
}

void recent_stacks_free(struct recent_stacks *recent)
{
    for (size_t i = 0; i < RECENT_STACKS; i++)
        free_item(&recent->items[i]);
    *recent = (struct recent_stacks){0};
}
