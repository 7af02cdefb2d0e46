/* Names the culprits of a game's recent hiccups, without ever making the screen wait. */
#ifndef CLI_TOP_CULPRITS_H
#define CLI_TOP_CULPRITS_H

#include "cli/stutters/lookup.h"

/* Start with all zero, and add any folders to `symbols`. */
struct culprits {
    struct local_symbols symbols;
    struct lookup lookup;
    cJSON *asked; /* what the lookup works on */
    cJSON *known; /* each member is a culprit, named after its modules and stack */
};

/*
 * Adds "culprit" to each of the game's "recent_hiccups" that has a stack. That is the module and
 * the function's address until a later call finds that the symbols have been read.
 */
void culprits_name(struct culprits *culprits, const cJSON *game);

void culprits_close(struct culprits *culprits);

#endif
