/* The sum of some windows: those of a game, a version, a scene, a session or a chart's column. */
#ifndef CLI_PAGE_GROUP_H
#define CLI_PAGE_GROUP_H

#include "cli/page/window.h"
#include "common/events/histogram.h"

/* All zero is empty. */
struct group {
    char *name;
    char last_seen[TIMESTAMP_SIZE]; /* of a game, a version or a session */
    bool has_all_families;          /* or else `frames` has only FAMILY_PRESENT */
    size_t count;                   /* of its windows */
    struct totals totals;
    struct histogram_range frames[FAMILIES];
};

void group_add(struct group *group, const struct window *window);

/* Over all the group's frames of that family, each within 1.1%. NaN if there are none. */
void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms);

void group_free(struct group *group);

#endif
