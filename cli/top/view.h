/* The whole screen, and what the keys change on it. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "cli/top/culprits.h"
#include "cli/top/feed.h"
#include "cli/top/panels.h"

enum tab {
    TAB_OVERVIEW,
    TAB_PASSES,
    TAB_BARRIERS,
    TABS,
};

/* All zero is the overview of the first game. */
struct view {
    enum tab tab;
    char session_id[PROTO_UUID_SIZE]; /* the choice outlasts a restart of the daemon */
    struct barrier_table barriers;
    struct culprits culprits;
    bool typing; /* into barriers.search */
};

void view_draw(struct view *view, const struct feed *feed);

/* Returns false for a key that ends the program. */
bool view_press(struct view *view, const struct feed *feed, int key);

#endif
