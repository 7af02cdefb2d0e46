/* A list of game names that allows duplicates. All zero is empty. */
#ifndef DAEMON_DELIVER_NAMES_H
#define DAEMON_DELIVER_NAMES_H

#include "common/base/base.h"

struct names {
    char **items; /* NULL, or ending with NULL */
    size_t count;
};

void names_add(struct names *names, const char *name);
void names_remove_one(struct names *names, const char *name);
void names_free(struct names *names);

#endif
