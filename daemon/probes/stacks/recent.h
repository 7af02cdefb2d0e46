/* The stacks of a game's newest hiccups, from which `hiccup top` names their culprits. */
#ifndef DAEMON_PROBES_STACKS_RECENT_H
#define DAEMON_PROBES_STACKS_RECENT_H

#include "common/base/json.h"

/* As many as a live object's "recent_hiccups" can hold. */
#define RECENT_STACKS 16U

/* All zero is empty. */
struct recent_stacks {
    struct recent_stack {
        uint64_t frame;
        char *stack;
        char *modules;
    } items[RECENT_STACKS];
    size_t count; /* of all that were ever added */
};

/* Copies the stack from a `hiccup` event's properties, if they have one. */
void recent_stacks_add(struct recent_stacks *recent, uint64_t frame, const cJSON *properties);

/* Adds "stack" and "modules" to each of the game's "recent_hiccups" that has a stack. */
void recent_stacks_add_live(const struct recent_stacks *recent, cJSON *game);

void recent_stacks_free(struct recent_stacks *recent);

#endif
